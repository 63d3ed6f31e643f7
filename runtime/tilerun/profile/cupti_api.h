// The part of CUPTI that the profiler calls, declared here so that building needs no toolkit, and
// because one of CUPTI's headers is not C. tests/driver/cupti_declarations.c compares the two.
//
// Each function takes one structure, which starts with its own size up to the end of its last
// field.
#ifndef RUNTIME_TILERUN_PROFILE_CUPTI_API_H
#define RUNTIME_TILERUN_PROFILE_CUPTI_API_H

#include "runtime/cuda_driver.h"

typedef struct CUpti_Profiler_Host_Object CuptiHost;
typedef struct CUpti_RangeProfiler_Object CuptiRanges;

// clang-format off
#define CUPTI_CONSTANTS(X) /* value, CUPTI's name */                                    \
  X(PROFILER_BUSY, 26, CUPTI_ERROR_HARDWARE_BUSY)                                       \
  X(PROFILER_NOT_SUPPORTED, 27, CUPTI_ERROR_NOT_SUPPORTED)                              \
  X(PROFILER_VIRTUAL, 33, CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED)                 \
  X(PROFILER_FORBIDDEN, 35, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)                        \
  X(PROFILER_TAKEN, 39, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)                 \
  X(PROFILER_VIRTUAL_FORBIDDEN, 40, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES) \
  X(PROFILER_FIRST_SET_UP, 41, CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED)        \
  X(PROFILER_LAST_SET_UP, 45, CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED)                     \
  X(PROFILER_RANGE_FOR_EACH_LAUNCH, 1, CUPTI_AutoRange)                                 \
  X(PROFILER_USER_REPLAY, 3, CUPTI_UserReplay)                                          \
  X(PROFILER_OF_RANGES, 0, CUPTI_PROFILER_TYPE_RANGE_PROFILER)                          \
  X(METRIC_COUNTER, 0, CUPTI_METRIC_TYPE_COUNTER)                                       \
  X(METRIC_RATIO, 1, CUPTI_METRIC_TYPE_RATIO)                                           \
  X(METRIC_THROUGHPUT, 2, CUPTI_METRIC_TYPE_THROUGHPUT)                                 \
  X(METRIC_TYPE_COUNT, 3, CUPTI_METRIC_TYPE__COUNT)

// X takes our name, CUPTI's function, its structure, our last field and the fields. F takes a
// field's type, our name and CUPTI's.
#define CUPTI_FUNCTIONS(X, F)                                                                      \
  X(initialize, cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, reserved, )             \
  X(find_chip, cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, chip,                      \
    F(size_t, device, deviceIndex) F(const char *, chip, pChipName))                               \
  X(find_available, cuptiProfilerGetCounterAvailability,                                           \
    CUpti_Profiler_GetCounterAvailability_Params, image,                                           \
    F(CudaContext, context, ctx) F(size_t, bytes, counterAvailabilityImageSize)                    \
    F(uint8_t *, image, pCounterAvailabilityImage))                                                \
  X(list_chips, cuptiProfilerHostGetSupportedChips, CUpti_Profiler_Host_GetSupportedChips_Params,  \
    chips, F(size_t, count, numChips) F(const char *const *, chips, ppChipNames))                  \
  X(open_host, cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params, host,           \
    F(GpuEnum, type, profilerType) F(const char *, chip, pChipName)                                \
    F(const uint8_t *, available, pCounterAvailabilityImage) F(CuptiHost *, host, pHostObject))    \
  X(close_host, cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params, host,      \
    F(CuptiHost *, host, pHostObject))                                                             \
  X(list_metrics, cuptiProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics_Params,      \
    count, F(CuptiHost *, host, pHostObject) F(GpuEnum, type, metricType)                          \
    F(const char **, names, ppMetricNames) F(size_t, count, numMetrics))                           \
  X(list_suffixes, cuptiProfilerHostGetSubMetrics, CUpti_Profiler_Host_GetSubMetrics_Params,       \
    suffixes, F(CuptiHost *, host, pHostObject) F(GpuEnum, type, metricType)                       \
    F(const char *, name, pMetricName) F(size_t, count, numOfSubmetrics)                           \
    F(const char **, suffixes, ppSubMetrics))                                                      \
  X(describe, cuptiProfilerHostGetMetricProperties,                                                \
    CUpti_Profiler_Host_GetMetricProperties_Params, type,                                          \
    F(CuptiHost *, host, pHostObject) F(const char *, name, pMetricName)                           \
    F(const char *, description, pDescription) F(const char *, part, pHwUnit)                      \
    F(const char *, unit, pDimUnit) F(GpuEnum, type, metricType))                                  \
  X(add_metrics, cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,   \
    count, F(CuptiHost *, host, pHostObject) F(const char **, names, ppMetricNames)                \
    F(size_t, count, numMetrics))                                                                  \
  X(size_schedule, cuptiProfilerHostGetConfigImageSize,                                            \
    CUpti_Profiler_Host_GetConfigImageSize_Params, bytes,                                          \
    F(CuptiHost *, host, pHostObject) F(size_t, bytes, configImageSize))                           \
  X(write_schedule, cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,    \
    image, F(CuptiHost *, host, pHostObject) F(size_t, bytes, configImageSize)                     \
    F(uint8_t *, image, pConfigImage))                                                             \
  X(count_passes, cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,      \
    passes, F(size_t, bytes, configImageSize) F(uint8_t *, image, pConfigImage)                    \
    F(size_t, passes, numOfPasses))                                                                \
  X(evaluate, cuptiProfilerHostEvaluateToGpuValues,                                                \
    CUpti_Profiler_Host_EvaluateToGpuValues_Params, values,                                        \
    F(CuptiHost *, host, pHostObject) F(const uint8_t *, data, pCounterDataImage)                  \
    F(size_t, bytes, counterDataImageSize) F(size_t, range, rangeIndex)                            \
    F(const char **, names, ppMetricNames) F(size_t, count, numMetrics)                            \
    F(double *, values, pMetricValues))                                                            \
  X(enable, cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, ranges,                   \
    F(CudaContext, context, ctx) F(CuptiRanges *, ranges, pRangeProfilerObject))                   \
  X(disable, cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params, ranges,                \
    F(CuptiRanges *, ranges, pRangeProfilerObject))                                                \
  X(size_data, cuptiRangeProfilerGetCounterDataSize,                                               \
    CUpti_RangeProfiler_GetCounterDataSize_Params, bytes,                                          \
    F(CuptiRanges *, ranges, pRangeProfilerObject) F(const char **, names, pMetricNames)           \
    F(size_t, count, numMetrics) F(size_t, most_ranges, maxNumOfRanges)                            \
    F(uint32_t, most_nodes, maxNumRangeTreeNodes) F(size_t, bytes, counterDataSize))               \
  X(clear_data, cuptiRangeProfilerCounterDataImageInitialize,                                      \
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params, data,                                  \
    F(CuptiRanges *, ranges, pRangeProfilerObject) F(size_t, bytes, counterDataSize)               \
    F(uint8_t *, data, pCounterData))                                                              \
  X(configure, cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params, target_level,    \
    F(CuptiRanges *, ranges, pRangeProfilerObject) F(size_t, image_bytes, configSize)              \
    F(const uint8_t *, image, pConfig) F(size_t, bytes, counterDataImageSize)                      \
    F(uint8_t *, data, pCounterDataImage) F(GpuEnum, range, range) F(GpuEnum, replay, replayMode)  \
    F(size_t, most_ranges, maxRangesPerPass) F(uint16_t, levels, numNestingLevels)                 \
    F(uint16_t, first_level, minNestingLevel) F(size_t, pass, passIndex)                           \
    F(uint16_t, target_level, targetNestingLevel))                                                 \
  X(start, cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params, ranges,                      \
    F(CuptiRanges *, ranges, pRangeProfilerObject))                                                \
  X(stop, cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params, was_last,                       \
    F(CuptiRanges *, ranges, pRangeProfilerObject) F(size_t, pass, passIndex)                      \
    F(size_t, target_level, targetNestingLevel) F(uint8_t, was_last, isAllPassSubmitted))          \
  X(decode, cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params, dropped,          \
    F(CuptiRanges *, ranges, pRangeProfilerObject) F(size_t, dropped, numOfRangeDropped))          \
  X(count_ranges, cuptiRangeProfilerGetCounterDataInfo,                                            \
    CUpti_RangeProfiler_GetCounterDataInfo_Params, count,                                          \
    F(const uint8_t *, data, pCounterDataImage) F(size_t, bytes, counterDataImageSize)             \
    F(size_t, count, numTotalRanges))
// clang-format on

enum { CUPTI_CONSTANTS(AS_DRIVER_CONSTANT) };

#define AS_CUPTI_FIELD(type, name, original) type name;
#define AS_CUPTI_STRUCTURE(name, symbol, original, last, fields)                       \
  struct cupti_##name {                                                                \
    size_t size;                                                                       \
    void *reserved;                                                                    \
    fields                                                                             \
  };                                                                                   \
  enum {                                                                               \
    cupti_##name##_size =                                                              \
        offsetof(struct cupti_##name, last) + sizeof(((struct cupti_##name *)0)->last) \
  };
CUPTI_FUNCTIONS(AS_CUPTI_STRUCTURE, AS_CUPTI_FIELD)

#endif

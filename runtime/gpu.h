// One back end drives every GPU, through a table of the driver's functions. A `Vendor` says where
// to find those, and does the few things that NVIDIA's driver and HIP do differently.
#ifndef RUNTIME_GPU_H
#define RUNTIME_GPU_H

#include "runtime/cuda_driver.h"
#include "runtime/hip_driver.h"
#include "runtime/objects.h"

#define AS_OWN_MEMBER(symbol, ...) GpuResult (*symbol)(__VA_ARGS__);
#define AS_SHARED_MEMBER(name, cuda, hip, ...) AS_OWN_MEMBER(name, __VA_ARGS__)
#define AS_OWN_SYMBOL(symbol, ...) #symbol "\0"

typedef struct {
  // The driver's functions come first, each in its slot.
  SHARED_FUNCTIONS(AS_SHARED_MEMBER)
  LATER_FUNCTIONS(AS_SHARED_MEMBER)
  union {
    struct {
      CUDA_FUNCTIONS(AS_OWN_MEMBER)
    };
    struct {
      AMD_FUNCTIONS(AS_OWN_MEMBER)
      AmdErrorText *hipGetErrorString;
      AmdDescription *hipGetDevicePropertiesR0600;
    };
  };
  const Vendor *vendor;
  int handle;
  struct Watcher *watchers;  // of graphs whose end the driver cannot tell
  // NVIDIA's.
  CudaContext context;
  bool holds_primary;
  int capability;  // 90 for sm_90
  GpuModule own_module;
  GpuFunction eviction, comparison;
} Gpu;

#define SLOT_OF(function) ((int)(offsetof(Gpu, function) / sizeof(void *)))

// The state of the calling thread that a call into the driver changes, and puts back.
typedef struct {
  const Gpu *gpu;
  bool switched, relaxed;
  int last_device;
  GpuEnum capture_mode;
} Visit;

// What `device_attribute` takes.
typedef struct {
  uint16_t processors, warp_width, threads, shared_bytes, cache_bytes;
} AttributeNumbers;

struct Vendor {
  char name[8];         // as `--device` and the manifest spell it
  const char *symbols;  // one for each slot, each ended by a zero
  uint64_t optional;    // a bit for each slot that may stay NULL
  const char *too_old;  // what it means that another does
  AttributeNumbers attributes;
  uint64_t most_threads;  // in one launch

  void *(*open_library)(void);  // NULL, with a message, if there is none
  // Adds to the message what a result means.
  void (*explain)(const Gpu *gpu, GpuResult result);
  // The ordinal of the GPU that holds `address`, or -1, and the context if it has one.
  int (*locate)(const void *address, void **context);

  // Sets the handle and the `arch`. `ordinal` is -1 for the vendor's choice, or for `context`'s.
  tilert_status (*open)(tilert_device *device, int ordinal, void *context);
  void (*close)(Gpu *gpu);  // or NULL
  // Makes the device the thread's current one. If that sets `switched`, `leave` undoes it.
  tilert_status (*enter)(const Gpu *gpu, Visit *visit);
  void (*leave)(const Gpu *gpu, const Visit *visit);
  int (*rate)(const tilert_device *device, const tilert_image *image, const Manifest *manifest);
  Comparer *compare;  // or NULL

  // These are called with the device current.
  tilert_status (*load)(const Gpu *gpu, tilert_module *module, Configuration *configuration);
  tilert_status (*copy)(const Gpu *gpu, void *stream, void *to, const void *from, size_t bytes);
  tilert_status (*enable_peer)(const Gpu *gpu, const Gpu *peer);
  tilert_status (*evict)(Gpu *gpu, void *stream, void *memory, size_t bytes);
  // Where these two are NULL, `load` refuses the stages that need them.
  tilert_status (*encode_map)(const Gpu *gpu, const Map *map, const uint64_t *fields, void *bytes);
  tilert_status (*launch_early)(const Gpu *gpu, void *stream, const Stage *stage, unsigned blocks,
                                void **pointers);
};

extern const Vendor tilert_cuda_vendor, tilert_hip_vendor;

// While any thread captures in the global mode, as PyTorch does, a call that allocates, loads or
// waits is an error that ruins the capture, unless its thread is in the relaxed mode. This makes
// the device current, and the mode relaxed.
tilert_status tilert_enter_gpu(const Gpu *gpu, Visit *visit);
// Follows even a failure to enter, and returns `status`.
tilert_status tilert_leave_gpu(Visit *visit, tilert_status status);
tilert_status tilert_explain(const Gpu *gpu, int slot, GpuResult result);
tilert_status tilert_count_gpus(const Vendor *vendor, int *count);
// Gives each of the configuration's stages its `function`.
tilert_status tilert_find_stages(const Gpu *gpu, GpuModule unit, Configuration *configuration);

#define DRIVER(function, ...) tilert_explain(gpu, SLOT_OF(function), gpu->function(__VA_ARGS__))

// The status of `call`, which is made with the device current.
#define ON_DEVICE(call)                                                \
  __extension__({                                                      \
    Visit visit;                                                       \
    tilert_status entered = tilert_enter_gpu(gpu, &visit);             \
    tilert_leave_gpu(&visit, entered == TILERT_OK ? (call) : entered); \
  })

// The same for one function of the driver's. Such calls share their code: it has up to four
// parameters, and on both our ABIs an integer or a pointer takes one register whatever its type.
tilert_status tilert_call_on_device(const Gpu *gpu, int slot, uintptr_t first, uintptr_t second,
                                    uintptr_t third, uintptr_t fourth);
#define FOUR_WORDS(a, b, c, d, ...) (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d)
#define CALL_BY_SLOT(caller, function, ...)       \
  ((void)sizeof(gpu->function(__VA_ARGS__) == 0), \
   caller(gpu, SLOT_OF(function), FOUR_WORDS(__VA_ARGS__, 0, 0, 0, 0)))
#define DRIVER_ON_DEVICE(function, ...) CALL_BY_SLOT(tilert_call_on_device, function, __VA_ARGS__)

// The same for a call that only queues, as those of a warm launch do, and so suits any mode.
#define QUEUEING(call)                                      \
  __extension__({                                           \
    Visit visit;                                            \
    visit.switched = false;                                 \
    tilert_status queued = gpu->vendor->enter(gpu, &visit); \
    if (queued == TILERT_OK) queued = (call);               \
    if (visit.switched) gpu->vendor->leave(gpu, &visit);    \
    queued;                                                 \
  })

// A clean-up has nobody to report to, and must keep the message of the failure that led to it.
void tilert_clean_up(const Gpu *gpu, int slot, uintptr_t first, uintptr_t second, uintptr_t third,
                     uintptr_t fourth);
#define CLEAN_UP(function, ...) CALL_BY_SLOT(tilert_clean_up, function, __VA_ARGS__)

#endif

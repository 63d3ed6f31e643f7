// CUB's peers. With no workspace, a function only sets `*bytes` to how much it needs.
// Counts go to CUB as `int`, which gives it 32-bit offsets.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

extern "C" int histogram(cudaStream_t queue, void *workspace, size_t *bytes, long long count,
                         const int *x, int *bins) {
  return cub::DeviceHistogram::HistogramEven(workspace, *bytes, x, bins, 257, 0, 256, (int)count,
                                             queue);
}

extern "C" int cumsum(cudaStream_t queue, void *workspace, size_t *bytes, long long count,
                      const float *x, float *y) {
  return cub::DeviceScan::InclusiveSum(workspace, *bytes, x, y, (int)count, queue);
}

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

extern "C" int compact(cudaStream_t queue, void *workspace, size_t *bytes, long long count,
                       const float *x, float *kept, long long *kept_count) {
  return cub::DeviceSelect::If(workspace, *bytes, x, kept, kept_count, (int)count, IsPositive(),
                               queue);
}

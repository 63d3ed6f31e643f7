// A Tile kernel between CUDA kernels, on the CUDA runtime's context, stream, memory and graph.
//   tilec ../kernels/axpy.tile -o axpy.h && nvcc -I../../build/include beside_cuda.cu ../../build/lib/libtilert.a
#include <cstdio>
#include <cstdlib>

#include "axpy.h"

constexpr int COUNT = 1 << 16;

static void require(tilert_status status) {
  if (status != TILERT_OK) puts(tilert_message()), exit(EXIT_FAILURE);
}

static void require(cudaError_t error) {
  if (error != cudaSuccess) puts(cudaGetErrorString(error)), exit(EXIT_FAILURE);
}

__global__ void fill(float *values, float value) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

int main() {
  float *x, *y, last;
  cudaStream_t native;
  require(cudaMalloc(&x, COUNT * sizeof *x));
  require(cudaMallocManaged(&y, COUNT * sizeof *y));
  require(cudaStreamCreate(&native));
  fill<<<COUNT / 256, 256>>>(x, 8);
  fill<<<COUNT / 256, 256>>>(y, 0);
  require(axpy(nullptr, 0.125f, x, y, COUNT));  // on the default stream, after both

  tilert_device *device;
  tilert_stream *stream;
  require(tilert_device_open("cuda:0", &device));  // the same context, but a module of its own
  require(tilert_stream_wrap(device, native, &stream));
  require(tilert_prefetch(stream, y, COUNT * sizeof *y, false));
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  require(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  require(axpy(stream, 0.5f, x, y, COUNT));  // its first launch
  require(cudaStreamEndCapture(native, &graph));
  require(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; i++) require(cudaGraphLaunch(executable, native));
  require(tilert_synchronize(stream));
  require(cudaMemcpy(&last, y + COUNT - 1, sizeof last, cudaMemcpyDefault));
  printf("beside the CUDA runtime: %g, which is %s\n", last, last == 9 ? "right" : "WRONG");

  require(cudaGraphExecDestroy(executable));
  require(cudaGraphDestroy(graph));
  tilert_stream_destroy(stream);
  tilert_device_close(device);
  return last != 9;
}

// The floor, and a peer in plain CUDA. Each function queues a launch and returns CUDA's status.

// A block reads and writes its share of the two buffers, in 16-byte units.
__global__ void stream(const uint4 *__restrict__ in, uint4 *__restrict__ out, long long reads,
                       long long writes, long long read_share, long long write_share) {
  uint4 v = {0, 0, 0, 0};
#pragma unroll
  for (int j = 0; j < 4; j++) {
    long long at = j * 256 + threadIdx.x, i = blockIdx.x * read_share + at;
    uint4 u = at < read_share && i < reads ? in[i] : uint4{0, 0, 0, 0};
    v.x ^= u.x, v.y ^= u.y, v.z ^= u.z, v.w ^= u.w;
  }
#pragma unroll
  for (int j = 0; j < 4; j++) {
    long long at = j * 256 + threadIdx.x, i = blockIdx.x * write_share + at;
    if (at < write_share && i < writes) out[i] = v;
  }
  if (v.x == 1 && v.y == 2 && v.z == 3 && v.w == 4) out[0] = v;  // keeps the loads alive
}

extern "C" int stream_bytes(cudaStream_t queue, const uint4 *in, uint4 *out, long long reads,
                            long long writes, long long most_in_a_block) {
  long long blocks = ((reads > writes ? reads : writes) - 1) / most_in_a_block + 1;
  auto share = [&](long long units) { return (units + 8 * blocks - 1) / (8 * blocks) * 8; };
  stream<<<blocks, 256, 0, queue>>>(in, out, reads, writes, share(reads), share(writes));
  return cudaGetLastError();
}

// One thread a row, as Spark users write it with Numba or PyCUDA.
__global__ void dns(const long long *in, long long *out, long long rows) {
  long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i >= rows) return;
  const long long *x = in + i * 6;
  long long *y = out + i * 7;
  bool ok = x[4] > 0 && x[3] == 0;
  y[0] = x[5], y[1] = x[0], y[2] = x[1] > 0, y[3] = x[1] > 0 && x[3] >= 0;
  y[4] = ok, y[5] = x[4] > 0 ? x[4] : 0, y[6] = ok ? x[4] : 0;
}

extern "C" int dns_by_rows(cudaStream_t queue, const long long *in, long long *out,
                           long long rows) {
  dns<<<(rows + 255) / 256, 256, 0, queue>>>(in, out, rows);
  return cudaGetLastError();
}

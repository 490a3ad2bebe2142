// fenceline: --block 64 --arg tiles=7
#include "async.cuh"

constexpr int kStages = 4;

__global__ void wait_count(const int* in, int* out, int tiles) {
  __shared__ int stage[kStages][64];
  const int t = threadIdx.x;
  for (int k = 0; k < kStages - 1; ++k) {
    copy_async(&stage[k][t], &in[64 * k + t]);
    commit_group();
  }
  int sum = 0;
  for (int k = 0; k < tiles; ++k) {
    wait_group<kStages - 1>();
    __syncthreads();
    const int next = k + kStages - 1;
    if (next < tiles) copy_async(&stage[next % kStages][t], &in[64 * next + t]);
    commit_group();
    sum += stage[k % kStages][63 - t];
  }
  out[t] = sum;
}

// fenceline: --block 128
#include "async.cuh"

__global__ void tree_sum(const int* in, int* out) {
  __shared__ int partial[128];
  const int t = threadIdx.x;
  partial[t] = in[t];
  __syncthreads();
#pragma unroll
  for (int half = 64; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
  }
  if (t == 0) *out = partial[0];
}

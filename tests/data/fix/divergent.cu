// fenceline: --block 64 --arg n=40
#include "async.cuh"

__global__ void divergent(const int* in, int* out, int n) {
  __shared__ int tile[64];
  const int t = threadIdx.x;
  if (t < n) {
    tile[t] = in[t];
    __syncthreads();
  }
  out[t] = tile[(t + 32) % n];
}

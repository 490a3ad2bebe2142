// fenceline: --block 128
#include "async.cuh"

__global__ void warp_sync(const int* in, int* out) {
  __shared__ int slot[128];
  const int t = threadIdx.x;
  slot[t] = in[t];
  out[t] = slot[t ^ 1];
}

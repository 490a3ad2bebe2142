// fenceline: --block 64
#include "async.cuh"

__device__ int rotate(int* tile, int value) {
  tile[threadIdx.x] = value;
  return tile[(threadIdx.x + 33) % 64];
}

__global__ void two_barriers(const int* in, int* out) {
  __shared__ int tile[64];
  int value = in[threadIdx.x];
  for (int round = 0; round < 3; ++round) {
    value += rotate(tile, value);
  }
  out[threadIdx.x] = value;
}

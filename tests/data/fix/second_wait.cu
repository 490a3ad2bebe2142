// fenceline: --block 32,4
#include "async.cuh"

__global__ void second_wait(const int* in, int* out) {
  __shared__ int row[32], own[128];
  const int t = threadIdx.y * 32 + threadIdx.x;
  if (threadIdx.y == 0) copy_async(&row[t], &in[t]);
  __syncthreads();
  copy_async(&own[t], &in[128 + t]);
  wait_all();
  out[t] = own[t] + row[threadIdx.x];
}

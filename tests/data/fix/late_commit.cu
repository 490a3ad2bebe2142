// fenceline: --block 64
#include "async.cuh"

__global__ void late_commit(const int* in, int* out) {
  __shared__ int tile[64];
  const int t = threadIdx.x;
  copy_async(&tile[t], &in[t]);
  wait_group<0>();
  commit_group();
  __syncthreads();
  out[t] = tile[63 - t];
}

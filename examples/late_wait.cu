// fenceline: --block 128
#include <cuda_pipeline.h>

extern "C" __global__ void reverse(const int* in, int* out) {
  __shared__ int tile[128];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[127 - threadIdx.x];
}

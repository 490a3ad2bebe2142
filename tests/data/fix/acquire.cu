// fenceline: --grid 2 --block 32
#include "async.cuh"

__global__ void acquire(int* data, unsigned* arrived) {
  data[blockIdx.x * 32 + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    add_release(arrived);
    while (load_relaxed(arrived) < gridDim.x) {}
  }
  __syncthreads();
  data[64 + blockIdx.x * 32 + threadIdx.x] = data[(1 - blockIdx.x) * 32 + threadIdx.x];
}

// fenceline: --block 64
#include "async.cuh"

__global__ void store_unfenced(const int* in, int* out) {
  __shared__ alignas(128) int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    bulk_store(out, tile, sizeof tile);
    bulk_commit();
    bulk_wait<0>();
  }
}

// fenceline: --block 64
#include "async.cuh"

__global__ void mbarrier_lost(const int* in, int* out) {
  __shared__ alignas(128) int stage[2][64];
  __shared__ Mbarrier full[2];
  const int t = threadIdx.x;
  if (t < 2) mbarrier_init(&full[t], 1);
  int sum = 0;
  for (int k = 0; k < 6; ++k) {
    proxy_fence();
    __syncthreads();
    if (t == 0) {
      mbarrier_expect(&full[k % 2], sizeof stage[0]);
      bulk_load(stage[k % 2], &in[64 * k], sizeof stage[0], &full[k % 2]);
    }
    sum += stage[k % 2][t];
  }
  out[t] = sum;
}

// fenceline: --block 16,16 --arg rounds=6
// Moving the one barrier about mends some of the many loads, and only one more barrier mends them all.
#include <cuda_pipeline.h>

extern "C" __global__ void product(const float* a, const float* b, float* out, int rounds) {
  __shared__ alignas(16) float left[2][16][16];
  __shared__ alignas(16) float right[2][16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int round = 0, fetched = 0; round < rounds; ++round) {
    for (; fetched < round + 2; ++fetched) {
      if (x < 4) {
        __pipeline_memcpy_async(&left[fetched % 2][y][4 * x], a + 256 * fetched + 16 * y + 4 * x, 16);
        __pipeline_memcpy_async(&right[fetched % 2][y][4 * x], b + 256 * fetched + 16 * y + 4 * x, 16);
      }
      __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int k = 0; k < 16; ++k) {
      sum += left[round % 2][y][k] * right[round % 2][k][x];
    }
  }
  __pipeline_wait_prior(0);
  out[16 * y + x] = sum;
}

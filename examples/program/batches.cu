// Reverses three batches of numbers. It has two races.
#include <cstdio>

constexpr int kCount = 128;

__global__ void reverse(const int* in, int* out) {
  __shared__ int tile[kCount];
  tile[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = tile[kCount - 1 - threadIdx.x];
}

int main() {
  int *staging, *in, *out;
  cudaMallocHost(&staging, sizeof(int) * kCount);
  cudaMalloc(&in, sizeof(int) * kCount);
  cudaMalloc(&out, sizeof(int) * kCount * 3);
  for (int batch = 0; batch < 3; ++batch) {
    for (int i = 0; i < kCount; ++i) staging[i] = batch + i;
    cudaMemcpyAsync(in, staging, sizeof(int) * kCount, cudaMemcpyHostToDevice);
    reverse<<<1, kCount>>>(in, out + batch * kCount);
  }
  int first = 0;
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("first: %d\n", first);
  return first != kCount - 1;
}

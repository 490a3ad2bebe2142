// What the stand-in makes of programs that go wrong, or beyond it. Each case expects the error that it must be given.
#include <cassert>

#include "cases.h"

__global__ void store(int* data, int index) { data[index] = 1; }
__global__ void insist(int value) { assert(value == 1); }

__global__ void await(volatile int* flag, int* polls) {
  int count = 0;
  while (*flag == 0) count += polls != nullptr;
  if (polls != nullptr) *polls = count;
  flag[1] = 1;
}

__global__ void use_video(unsigned* data) {
  asm("vabsdiff.u32.u32.u32 %0, %1, %2;" : "=r"(data[0]) : "r"(data[1]), "r"(data[2]));
}

__global__ void print(long big, const char* absent) {
  printf("%u|%-4d|%*d|%#x|%hhu|%ld|%c|%s|%s|%6.2f|%e|100%%\n", threadIdx.x, -7, 3, 5, 255, 257, big, 'z', "text",
         absent, 2.5f, 1e9);
}

int* zeros() {
  int* data;
  OK(cudaMalloc(&data, 64));
  OK(cudaMemset(data, 0, 64));
  return data;
}

CASE(prints) {
  print<<<1, 2>>>(-5000000000, nullptr);
  std::puts("launched");
  OK(cudaDeviceSynchronize());
}

CASE(host_releases_a_kernel) {
  volatile int* flags;
  OK(cudaMallocHost((int**)&flags, 8));
  flags[0] = flags[1] = 0;
  await<<<1, 1>>>(flags, zeros());
  EXPECT(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  flags[0] = 1;
  while (flags[1] == 0) continue;
  OK(cudaDeviceSynchronize());
}

CASE(overrun) {
  store<<<1, 1>>>(zeros(), 16);
  OK(cudaGetLastError());
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress && cudaGetLastError() == cudaErrorIllegalAddress);
}

CASE(no_peer_access) {
  int* data = zeros();
  OK(cudaDeviceSynchronize());
  OK(cudaSetDevice(1));
  store<<<1, 1>>>(data, 0);
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

CASE(assertion) {
  insist<<<1, 1>>>(2);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

CASE(hang) {
  await<<<1, 1>>>(zeros(), nullptr);
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
}

CASE(counted_hang) {
  await<<<1, 1>>>(zeros(), zeros());
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
}

CASE(uncomputed_result) {
  use_video<<<1, 1>>>((unsigned*)zeros());
  EXPECT(cudaDeviceSynchronize() == cudaErrorNotSupported);
}

CASE(lacking_call) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaArray_t array;
  EXPECT(cudaMallocArray(&array, &format, 16, 16) == cudaErrorNotSupported);
}

// fenceline: --grid 2 --block 1
#include "async.cuh"

__global__ void both_fences(int* data, volatile int* flag) {
  if (blockIdx.x == 0) {
    data[0] = 42;
    *flag = 1;
  } else {
    while (*flag == 0) {}
    data[1] = data[0];
  }
}

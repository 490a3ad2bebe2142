// fenceline: --grid 2 --block 1
#include "async.cuh"

__global__ void narrow_scope(int* data, int* flag) {
  if (blockIdx.x == 0) {
    data[0] = 42;
    __threadfence_block();
    atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence_block();
    data[1] = data[0];
  }
}

// fenceline: --grid 2 --block 1
#include "async.cuh"

__global__ void published_early(int* data, unsigned* flag) {
  __shared__ alignas(128) int tile[4];
  if (blockIdx.x == 0) {
    for (int& word : tile) word = 7;
    proxy_fence();
    bulk_store(data, tile, sizeof tile);
    bulk_commit();
    bulk_wait_read<0>();
    add_release(flag);
  } else {
    while (load_acquire(flag) == 0) {}
    data[4] = data[0];
  }
}

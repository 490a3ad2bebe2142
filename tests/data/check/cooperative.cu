// fenceline: --kernel 'staged<64>' --grid 2 --block 64 --arg tiles=4
#include <cooperative_groups.h>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

template <int kThreads>
__global__ void staged(const int* in, int* out, int tiles) {
  __shared__ int stage[2][kThreads];
  const cg::thread_block block = cg::this_thread_block();
  const int t = block.thread_rank();
  cuda::pipeline<cuda::thread_scope_thread> pipe = cuda::make_pipeline();
  int sum = 0;
  for (int k = 0; k < tiles; ++k) {
    pipe.producer_acquire();
    cuda::memcpy_async(&stage[k % 2][t], &in[k * kThreads + t], sizeof(int), pipe);
    pipe.producer_commit();
#ifdef LATE
    block.sync();
    pipe.consumer_wait();
#else
    pipe.consumer_wait();
    block.sync();
#endif
    sum += stage[k % 2][kThreads - 1 - t];
    pipe.consumer_release();
  }
  out[blockIdx.x * kThreads + t] = sum;
}

// fenceline: --grid 2 --block 1
#include "async.cuh"

__global__ void __cluster_dims__(2) remote_arrive(int* out) {
  __shared__ int word;
  __shared__ Mbarrier ready;
  mbarrier_init(&ready, 1);
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  if (blockIdx.x == 0) {
    *static_cast<int*>(__cluster_map_shared_rank(&word, 1)) = 7;
    unsigned peer;
    asm("mapa.shared::cluster.u32 %0, %1, 1;" : "=r"(peer) : "r"(shared_address(&ready)));
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer) : "memory");
  } else {
    asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 done, [%0], 0;"
                 "@!done bra AGAIN; }" ::"r"(shared_address(&ready)) : "memory");
    *out = word;
  }
}

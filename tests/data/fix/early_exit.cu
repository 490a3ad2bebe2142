// fenceline: --grid 2 --block 32
__global__ void __cluster_dims__(2) early_exit(int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = blockIdx.x;
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  const int* peer = static_cast<int*>(__cluster_map_shared_rank(tile, 1 - blockIdx.x));
  out[blockIdx.x * 32 + threadIdx.x] = peer[threadIdx.x];
}

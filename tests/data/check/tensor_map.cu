// A tensor map as a parameter. Each half of the block loads one box; they overlap if a box has more than 8 rows.
struct alignas(64) TensorMap {
  char opaque[128];
};

__global__ void two_boxes(const __grid_constant__ TensorMap map, unsigned box_bytes, int* out) {
  __shared__ alignas(1024) int tile[32][32];
  __shared__ unsigned long long full;
  const auto address = [](const void* pointer) { return static_cast<unsigned>(__cvta_generic_to_shared(pointer)); };
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 2;" ::"r"(address(&full)) : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x % 32 == 0) {
    const int row = threadIdx.x / 32 * 8;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address(&full)), "r"(box_bytes) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, %2}], [%3];"
                 ::"r"(address(tile[row])), "l"(&map), "r"(row), "r"(address(&full)) : "memory");
  }
  asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra AGAIN; }"
               ::"r"(address(&full)) : "memory");
  out[threadIdx.x] = tile[threadIdx.x / 4][0];
}

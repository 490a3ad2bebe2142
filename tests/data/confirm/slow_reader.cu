// fenceline: --arch sm_80 --block 64
// Nothing keeps the next copy behind the other warp's read.
#ifdef GATHER
extern "C" __global__ void slow_reader(const int* in, int* out, const int* start) {
  in += *start;
#else
extern "C" __global__ void slow_reader(const int* in, int* out) {
#endif
  __shared__ int stage[64];
  const int t = threadIdx.x;
  const unsigned own_slot = static_cast<unsigned>(__cvta_generic_to_shared(&stage[t]));
  int sum = 0;
  for (int k = 0; k < 3; ++k) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(own_slot), "l"(&in[64 * k + t]) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    sum += stage[63 - t];
#ifdef FIXED
    __syncthreads();
#endif
  }
#if defined(TICKETS)
  out[t] = sum + atomicAdd(&out[64], 1);
#elif defined(UNUSED)
  out[t] = sum == 12345 ? -1 : t;
#else
  out[t] = sum;
#endif
}

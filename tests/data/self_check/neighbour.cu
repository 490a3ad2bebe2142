// fenceline: --block 64 --arg in=iota:256 --errors errors
// Each thread checks the word that a thread of the other warp staged.
extern "C" __global__ void neighbour(const unsigned* in, unsigned* out, unsigned* errors) {
  __shared__ unsigned stage[64];
  const unsigned t = threadIdx.x;
  stage[t] = 0;
  __syncthreads();
  stage[t] = in[t];
#ifndef NO_BARRIER
  __syncthreads();
#endif
#ifndef EXPECTED
#define EXPECTED (64 - t)
#endif
  // `out` must start at zero in every run.
  if (stage[63 - t] != EXPECTED || out[t]++ != 0) atomicAdd(errors, 1);
}

// fenceline: --block 64
__global__ void no_wrappers(const int* in, int* out)
{
	__shared__ int tile[2][64];
	const int t = threadIdx.x;
	for (int k = 0; k < 2; ++k) {
		asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
		             :: "r"(unsigned(__cvta_generic_to_shared(&tile[k][t]))), "l"(in + 64 * k + t) : "memory");
		asm volatile("cp.async.commit_group;");
	}
	__syncthreads();
	out[t] = tile[0][63 - t];
	asm volatile("cp.async.wait_group 0;" ::: "memory");
}

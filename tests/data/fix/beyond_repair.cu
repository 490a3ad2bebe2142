// fenceline: --grid 2 --block 32
__global__ void beyond_repair(int* total) { *total += threadIdx.x; }

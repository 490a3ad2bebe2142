// fenceline: --kernel consume --block 32 --after produce
extern "C" __global__ void produce(int* data) {
  asm volatile("griddepcontrol.launch_dependents;");
  data[threadIdx.x] = 1;
}

extern "C" __global__ void consume(int* data, int* out) {
  out[threadIdx.x] = data[threadIdx.x];
}

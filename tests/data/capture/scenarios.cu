// What a recorder must see. `scenarios NAME` is correct and exits 0, and `scenarios NAME faulty` has one hazard.
#include <cuda.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>

constexpr int kBytes = 1 << 16;
bool faulty;
char *pinned, *device, *self;
cudaStream_t left, right;

__constant__ int stride;
__device__ int table[64];
__managed__ int counter;

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }
__global__ void add_one(int* data) { data[threadIdx.x] += 1; }
__global__ void spread() { table[threadIdx.x * stride] = threadIdx.x; }
__global__ void count() { counter += 1; }
__global__ void through(int** rows) { rows[threadIdx.x][0] = threadIdx.x; }

void require(bool holds) {
  if (!holds) std::exit(9);
}
void upload(int from, int bytes) { cudaMemcpyAsync(device, pinned + from, bytes, cudaMemcpyHostToDevice, left); }
int* numbers() { return reinterpret_cast<int*>(device); }

void wide_store() {
  upload(100, 100);
  *reinterpret_cast<volatile std::uint64_t*>(pinned + (faulty ? 93 : 92)) = 1;
  pinned[200] = pinned[150];
}

void early_read() {
  cudaMemcpyAsync(pinned + 4096, device, 4, cudaMemcpyDeviceToHost, left);
  const std::uint32_t value = *reinterpret_cast<volatile std::uint32_t*>(pinned + (faulty ? 4093 : 4092));
  std::printf("%u\n", value);
}

void long_copy() {
  static char source[kBytes];
  std::memset(source, 5, sizeof source);
  upload(40000, 100);
  volatile size_t bytes = faulty ? 40001 : 40000;
  std::memcpy(pinned, source, bytes);
  require(pinned[39999] == 5);
}

void system_calls() {
  upload(100, 100);
  const int file = open("/dev/zero", O_RDWR);
  int ends[2];
  require(pipe(ends) == 0 && write(ends[1], pinned + 100, 100) == 100);
  require(read(file, pinned + (faulty ? 199 : 200), 8) == 8);
  require(std::fread(pinned + 200, 1, 20000, fdopen(file, "r")) == 20000);
}

void own_handler() {
  static sigjmp_buf back;
  static volatile int faults = 0;
  static char stack[16384];
  const stack_t alternate{stack, 0, sizeof stack};
  sigaltstack(&alternate, nullptr);
  upload(100, 100);
  std::signal(SIGSEGV, [](int) { faults = faults + 1, siglongjmp(back, 1); });
  pinned[faulty ? 100 : 99] = 1;
  void* closed = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (sigsetjmp(back, 1) == 0) *static_cast<volatile char*>(closed) = 1;
  require(faults == 1);
}

void blocked_signals() {
  upload(100, 100);
  std::thread([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    pinned[faulty ? 199 : 200] = 1;
  }).join();
}

void registered() {
  char* own = static_cast<char*>(std::aligned_alloc(4096, 8192));
  cudaHostRegister(own, 8192, 0);
  cudaMemcpyAsync(device, own, 4100, cudaMemcpyHostToDevice, left);
  own[faulty ? 4099 : 4100] = 1;
}

void registered_edge() {
  char own[64] = {};
  cudaHostRegister(own, sizeof own, 0);
  cudaMemcpyAsync(device, own, 32, cudaMemcpyHostToDevice, left);
  own[faulty ? 31 : 32] = 1;
  cudaStreamSynchronize(left);
  cudaHostUnregister(own);
}

void callback() {
  upload(0, 4);
  cudaLaunchHostFunc(faulty ? right : left, [](void*) { pinned[0] = 1; }, nullptr);
}

void managed() {
  int* shared;
  cudaMallocManaged(&shared, 4096);
  fill<<<1, 32, 0, left>>>(shared, 1);
  shared[faulty ? 31 : 32] = 2;
  add_one<<<1, 16, 0, left>>>(shared);
  cudaStreamSynchronize(left);
  require(shared[0] == 2);
}

void managed_variable() {
  count<<<1, 1, 0, left>>>();
  if (!faulty) cudaStreamSynchronize(left);
  std::printf("%d\n", counter);
}

void constant() {
  const int step = faulty ? 0 : 2;
  cudaMemcpyToSymbol(stride, &step, sizeof step);
  spread<<<1, 32>>>();
}

void pointer_table() {
  int* rows[2] = {numbers() + 64, numbers() + (faulty ? 64 : 65)};
  cudaMemcpy(device, rows, sizeof rows, cudaMemcpyHostToDevice);
  through<<<1, 2>>>(reinterpret_cast<int**>(device));
}

void pitched() {
  cudaMemcpy2DAsync(device, 64, pinned, 64, 32, 4, cudaMemcpyHostToDevice, left);
  cudaMemset2DAsync(device + (faulty ? 31 : 32), 64, 0, 32, 4, right);
}

void freed() {
  int* scratch;
  cudaMallocAsync(&scratch, 128, left);
  cudaStreamSynchronize(left);
  fill<<<1, 32, 0, faulty ? right : left>>>(scratch, 1);
  cudaFreeAsync(scratch, left);
}

void captured() {
  cudaEvent_t forked, joined;
  cudaEventCreate(&forked);
  cudaEventCreate(&joined);
  cudaStreamBeginCapture(left, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(device, 0, 128, left);
  if (faulty) cudaEventRecord(forked, left);
  fill<<<1, 32, 0, left>>>(numbers(), 1);
  if (!faulty) cudaEventRecord(forked, left);
  cudaStreamWaitEvent(right, forked);
  cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, right);
  cudaEventRecord(joined, right);
  cudaStreamWaitEvent(left, joined);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  require(cudaStreamEndCapture(left, &graph) == cudaSuccess && cudaGraphInstantiate(&executable, graph) == cudaSuccess);
  cudaGraphLaunch(executable, left);
}

// Correct, but more than the recorder follows.
void busy_neighbour() {
  upload(0, 4);
  for (int turn = 0; turn < 300000; ++turn) static_cast<volatile char*>(pinned)[8 + turn % 2] = 1;
}

__global__ void load_pixels(const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
  asm volatile(R"({
    .reg .pred done;
    .shared .align 128 .b8 tile[64];
    .shared .b64 landed;
    mbarrier.init.shared.b64 [landed], 1;
    fence.proxy.async;
    mbarrier.arrive.expect_tx.shared.b64 _, [landed], 64;
    cp.async.bulk.tensor.4d.im2col.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%0, {0, 0, 0, 0}], [landed], {%1, %1};
    WAIT: mbarrier.try_wait.parity.shared.b64 done, [landed], 0;
    @!done bra WAIT;
  })" ::"l"(&map), "h"(std::uint16_t{1}));
#endif
}

// A filter of 2 by 2 at its last offset reads pixels 4, 5, 7 and 8 of an image of 3 by 3.
void im2col() {
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeIm2col", &encode, 12000, cudaEnableDefault);
  const cuuint64_t sizes[]{4, 3, 3, 1}, strides[]{16, 48, 144};
  const cuuint32_t steps[]{1, 1, 1, 1};
  const int lower[]{0, 0}, upper[]{-1, -1};
  CUtensorMap map;
  require(reinterpret_cast<decltype(&cuTensorMapEncodeIm2col)>(encode)(
              &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 4, device, sizes, strides, lower, upper, 4, 4, steps, {}, {}, {}, {}) == 0);
  load_pixels<<<1, 1, 0, left>>>(map);
  cudaMemsetAsync(device + 16 * (faulty ? 7 : 6), 0, 16, right);
}

void child_process() {
  upload(0, 4);
  if (fork() == 0) _exit(execl(self, self, "wide_store", faulty ? "faulty" : nullptr, nullptr));
  int status = 1;
  require(wait(&status) > 0 && status == 0);
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> scenarios{
      {"wide_store", wide_store}, {"early_read", early_read}, {"long_copy", long_copy}, {"system_calls", system_calls},
      {"own_handler", own_handler}, {"blocked_signals", blocked_signals}, {"registered", registered},
      {"callback", callback}, {"managed", managed}, {"managed_variable", managed_variable}, {"constant", constant},
      {"pointer_table", pointer_table}, {"pitched", pitched}, {"freed", freed}, {"captured", captured},
      {"registered_edge", registered_edge}, {"busy_neighbour", busy_neighbour},
      {"im2col", im2col}, {"child_process", child_process}};
  if (count == 1) {
    for (const auto& [name, run] : scenarios) std::puts(name.c_str());
    return 0;
  }
  self = words[0];
  faulty = count > 2;
  cudaMallocHost(&pinned, kBytes);
  cudaMalloc(&device, kBytes);
  cudaStreamCreateWithFlags(&left, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&right, cudaStreamNonBlocking);
  scenarios.at(words[1])();
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}

#include "generator/cuda/helpers.h"

#include <array>

#include "generator/snippets.h"

namespace fenceline::cuda {
namespace {

constexpr auto kReproducerHelpers = std::to_array<Snippet>({
    {"keep_spinning(", R"cuda(bool keep_spinning(int& spins) {
  std::this_thread::yield();
  return ++spins <= kSpinLimit;
})cuda"},
    {"quotient(", "int quotient(long long left, int right) { return right == 0 ? -1 : int(left / right); }"},
    {"CHECK(", R"cuda([[noreturn]] void stop(const char* what, const char* why) {
  std::fprintf(stderr, "%s: %s\n", what, why);
  std::_Exit(3);
}

template <typename Result>
void check(Result result, const char* call) {
  if (result != 0) stop(call, cudaGetErrorString(cudaError_t(result)));
}
#define CHECK(call) check(call, #call))cuda"},
    {"seconds_now(", R"cuda(double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
})cuda"},
    {"require_gpus(", R"cuda(void require_gpus(int first_arch, int last_arch) {
  int count = 0;
  CHECK(cudaGetDeviceCount(&count));
  if (count < kGpus) stop("cannot run", "the test needs more GPUs");
  for (int gpu = 0; gpu < kGpus; ++gpu) {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, gpu));
    const int found = 10 * device.major + device.minor;
    int driver = 0;
    CHECK(cudaDriverGetVersion(&driver));
    std::printf("%s, sm_%d, driver for CUDA %d.%d\n", device.name, found, driver / 1000, driver % 1000 / 10);
    if (found < first_arch || found > last_arch) stop("cannot run", "this GPU lacks an instruction of the test");
  }
})cuda"},
    {"connect_gpus(", R"cuda(void connect_gpus() {
  for (int gpu = 0; gpu < kGpus; ++gpu) {
    CHECK(cudaSetDevice(gpu));
    for (int peer = 0; peer < kGpus; ++peer) {
      if (peer != gpu) CHECK(cudaDeviceEnablePeerAccess(peer, 0));
    }
  }
})cuda"},
    {"require_host_atomics(", R"cuda(void require_host_atomics() {
  int supported = 0;
  CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrHostNativeAtomicSupported, 0));
  if (!supported) stop("cannot run", "atomics of the host and this GPU are not atomic with each other");
})cuda"},
    {"synchronize_gpus(", R"cuda(void synchronize_gpus() {
  for (int gpu = kGpus - 1; gpu >= 0; --gpu) {
    CHECK(cudaSetDevice(gpu));
    CHECK(cudaDeviceSynchronize());
  }
})cuda"},
    {"set_sync_memops(", R"cuda(void set_sync_memops(int* location) {
  const unsigned on = 1;
  CHECK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUdeviceptr(location)));
})cuda"},
    {"set_location(", R"cuda(void set_location(int* location, long long value, int bytes) {
  std::vector<int> words(kLocationBytes / 4);
  for (int instance = 0; instance < kInstances; ++instance) std::memcpy(&words[instance * kSlotWords], &value, bytes);
  CHECK(cudaMemcpy(location, words.data(), kLocationBytes, cudaMemcpyDefault));
})cuda"},
    {"get_location<", R"cuda(template <typename Value>
void get_location(long long* values, const int* location, int first_word) {
  std::vector<int> words(kLocationBytes / 4);
  CHECK(cudaMemcpy(words.data(), location, kLocationBytes, cudaMemcpyDefault));
  for (int instance = 0; instance < kInstances; ++instance) {
    Value value;
    std::memcpy(&value, &words[instance * kSlotWords + first_word], sizeof value);
    values[instance] = value;
  }
})cuda"},
    {"pool_address(",
     R"cuda(// An allocation writes the location's first value, and a free writes -1, for the memory's next owner.
std::mutex pool_lock;
std::set<int*> allocated;

void malloc_async(int*& location, int value, cudaStream_t stream) {
  const std::lock_guard<std::mutex> lock(pool_lock);
  CHECK(cudaMallocAsync((void**)&location, kLocationBytes, stream));
  CHECK(cuMemsetD32Async(CUdeviceptr(location), value, kLocationBytes / 4, stream));
  allocated.insert(location);
}

bool free_async(int* location, cudaStream_t stream) {
  const std::lock_guard<std::mutex> lock(pool_lock);
  if (allocated.erase(location) == 0) return false;
  CHECK(cuMemsetD32Async(CUdeviceptr(location), ~0u, 1, stream));
  CHECK(cudaFreeAsync(location, stream));
  return true;
}

void free_all() {
  while (!allocated.empty()) free_async(*allocated.begin(), cudaStreamLegacy);
}

// The pool keeps its memory, so a use outside an allocation shows as a wrong value and not as a fault.
int* pool_address() {
  cudaMemPool_t pool;
  unsigned long long everything = ~0ull;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
  int* location;
  malloc_async(location, 0, cudaStreamLegacy);
  free_all();
  return location;
})cuda"},
    {"get_pooled(", R"cuda(void get_pooled(long long* values, int* location) {
  int value = -1;
  if (allocated.count(location) > 0) CHECK(cudaMemcpy(&value, location, 4, cudaMemcpyDefault));
  values[0] = value;
})cuda"},
    {"empty_l2_cache(", R"cuda(// Reads then miss the cache, which keeps a copy in flight for longer.
void empty_l2_cache() {
  static void* ballast = nullptr;
  int bytes = 0;
  CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, 0));
  if (ballast == nullptr) CHECK(cudaMalloc(&ballast, 2 * size_t(bytes)));
  CHECK(cudaMemset(ballast, 0, 2 * size_t(bytes)));
})cuda"},
    {"launch(", R"cuda(void launch(void (*kernel)(Memory), int blocks, int threads, cudaStream_t stream) {
  kernel<<<blocks, threads, 0, stream>>>(memory);
  CHECK(cudaGetLastError());
})cuda"},
    {"launch_dependent(",
     R"cuda(void launch_dependent(void (*kernel)(Memory), int blocks, int threads, cudaStream_t stream) {
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {dim3(blocks), dim3(threads), 0, stream, &overlap, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, memory));
})cuda"},
    {"update<", R"cuda(template <int Order, typename Change>
int update(int* location, Change change) {
  constexpr int kOnFailure = Order == __ATOMIC_ACQUIRE || Order == __ATOMIC_ACQ_REL ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
  int old = __atomic_load_n(location, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(location, &old, change(old), false, Order, kOnFailure)) {}
  return old;
})cuda"},
    {"dawdle(", R"cuda(__global__ void hold(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}

// Changes timing only: now and then the thread pauses, or an idle kernel holds back the stream's next work.
void dawdle(cudaStream_t stream = nullptr) {
  thread_local std::minstd_rand random(std::random_device{}());
  if (stream != nullptr && random() % 3 == 0) hold<<<1, 1, 0, stream>>>(random() % 400000);
  if (random() % 4 != 0) return;
  for (const double end = seconds_now() + random() % 100 * 1e-6; seconds_now() < end;) {}
})cuda"},
    {"run_together(", R"cuda(void run_together(const std::vector<void (*)()>& columns) {
  std::atomic<size_t> ready{0};
  const auto run = [&](void (*column)()) {
    CHECK(cudaSetDevice(0));
    for (++ready; ready < columns.size();) std::this_thread::yield();
    column();
  };
  std::vector<std::thread> others;
  for (size_t other = 1; other < columns.size(); ++other) others.emplace_back(run, columns[other]);
  run(columns[0]);
  for (std::thread& other : others) other.join();
})cuda"},
});

}  // namespace

std::string helpers_for(std::string_view code) { return snippets_for(code, kReproducerHelpers, "\n\n"); }

}  // namespace fenceline::cuda

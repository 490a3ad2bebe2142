// orders NAME [fixed]: small programs, each with one fault and its repair. A repaired one checks its result.
#include <cuda/atomic>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);
static bool fixed;

__constant__ int scale;

__global__ void fill(int* out, int value) { out[threadIdx.x] = value; }
__global__ void add(int* out, const int* in) { out[threadIdx.x] += in[threadIdx.x]; }
__global__ void fill_scaled(int* out) { out[threadIdx.x] = scale; }

__global__ void mirror(int* out) {
  __shared__ int row[kCount];
  row[threadIdx.x] = threadIdx.x + 1;
  out[threadIdx.x] = row[kCount - 1 - threadIdx.x];
}

struct Rank {
  int rounds, arrived, data[kCount], sum[kCount];
};

__device__ void meet(Rank* mine, Rank* theirs, int round) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;
  __syncthreads();
  if (threadIdx.x == 0) {
    Flag(theirs->arrived).store(round, cuda::memory_order_release);
    while (Flag(mine->arrived).load(cuda::memory_order_acquire) < round) continue;
  }
  __syncthreads();
}

__global__ void all_reduce(Rank** ranks, int rank, bool meets_at_end) {
  Rank* mine = ranks[rank];
  Rank* theirs = ranks[1 - rank];
  const int round = mine->rounds;
  meet(mine, theirs, round + 1);
  mine->sum[threadIdx.x] = mine->data[threadIdx.x] + theirs->data[threadIdx.x];
  if (meets_at_end) meet(mine, theirs, round + 2);
  if (threadIdx.x == 0) mine->rounds = round + 2;
}

static int* on_device() {
  int* memory;
  cudaMalloc(&memory, kBytes);
  return memory;
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

static void order(cudaStream_t from, cudaStream_t to) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventRecord(event, from);
  cudaStreamWaitEvent(to, event);
}

static bool holds(const int* memory, int value) {
  int first = 0;
  cudaDeviceSynchronize();
  cudaMemcpy(&first, memory, sizeof first, cudaMemcpyDeviceToHost);
  return first == value;
}

static bool download() {
  int *data = on_device(), *result;
  cudaMallocHost(&result, kBytes);
  const cudaStream_t stream = new_stream();
  fill<<<1, kCount, 0, stream>>>(data, 3);
  cudaMemcpyAsync(result, data, kBytes, cudaMemcpyDeviceToHost, stream);
  if (fixed) cudaStreamSynchronize(stream);
  return result[5] == 3;  // the early read
}

static bool managed() {
  int* data;
  cudaMallocManaged(&data, kBytes);
  fill<<<1, kCount>>>(data, 3);
  if (fixed) cudaDeviceSynchronize();
  return data[5] == 3;
}

static bool pool() {
  int *scratch, *data = on_device();
  const cudaStream_t owner = new_stream(), user = new_stream();
  cudaMallocAsync(&scratch, kBytes, owner);
  fill<<<1, kCount, 0, owner>>>(scratch, 2);
  order(owner, user);
  fill<<<1, kCount, 0, user>>>(data, 1);
  add<<<1, kCount, 0, user>>>(data, scratch);
  if (fixed) order(user, owner);
  cudaFreeAsync(scratch, owner);
  return holds(data, 3);
}

static bool graph() {
  int *left = on_device(), *right = on_device();
  const cudaStream_t trunk = new_stream(), branch = new_stream();
  cudaGraph_t captured;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal);
  order(trunk, branch);
  fill<<<1, kCount, 0, trunk>>>(left, 1);
  fill<<<1, kCount, 0, branch>>>(right, 2);
  if (fixed) order(branch, trunk);
  add<<<1, kCount, 0, trunk>>>(left, right);
  order(branch, trunk);
  cudaStreamEndCapture(trunk, &captured);
  cudaGraphInstantiate(&runnable, captured);
  for (int turn = 0; turn < 2; ++turn) cudaGraphLaunch(runnable, trunk);
  return holds(left, 3);
}

static bool symbol() {
  int* data = on_device();
  const int value = 3;
  const cudaStream_t uploads = new_stream(), kernels = new_stream();
  cudaMemcpyToSymbolAsync(scale, &value, sizeof value, 0, cudaMemcpyHostToDevice, uploads);
  if (fixed) order(uploads, kernels);
  fill_scaled<<<1, kCount, 0, kernels>>>(data);
  return holds(data, 3);
}

// With no meeting at the end, a rank refills its data while the other still reads it.
static bool reduce() {
  Rank *ranks[2], **tables[2];
  for (int rank = 0; rank < 2; ++rank) {
    cudaSetDevice(rank);
    cudaDeviceEnablePeerAccess(1 - rank, 0);
    cudaMalloc(&ranks[rank], sizeof(Rank));
    cudaMalloc(&tables[rank], sizeof ranks);
    cudaMemset(ranks[rank], 0, sizeof(Rank));
  }
  for (int rank = 0; rank < 2; ++rank) {
    cudaSetDevice(rank);
    cudaMemcpy(tables[rank], ranks, sizeof ranks, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  for (int step = 1; step <= 3; ++step) {
    for (int rank = 0; rank < 2; ++rank) {
      cudaSetDevice(rank);
      fill<<<1, kCount>>>(ranks[rank]->data, step + rank);
      all_reduce<<<1, kCount>>>(tables[rank], rank, fixed);
    }
  }
  return holds(ranks[1]->sum, 7);
}

static bool race() {
  mirror<<<1, kCount>>>(on_device());
  return cudaDeviceSynchronize() == cudaSuccess;
}

int main(int count, char** words) {
  fixed = count > 2;
  const std::map<std::string, bool (*)()> programs{
      {"download", download}, {"managed", managed}, {"pool", pool},
      {"graph", graph},       {"symbol", symbol},   {"reduce", reduce},
      {"race", race},         {"crash", [] { return race() && (std::abort(), true); }},
      {"hang", [] { return race() && pause(); }}};
  return !programs.at(words[1])() && fixed;
}

// Correct uses of the runtime, which check their own results.
#include <cooperative_groups.h>

#include <atomic>
#include <cuda/atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "cases.h"

namespace cg = cooperative_groups;
using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;

__global__ void add(int* data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

int* zeros(int count = 32) {
  int* data;
  OK(cudaMalloc(&data, count * sizeof(int)));
  OK(cudaMemset(data, 0, count * sizeof(int)));
  OK(cudaDeviceSynchronize());
  return data;
}

int fetch(const int* address) {
  int value = -1;
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaStream_t new_stream() {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

CASE(properties) {
  struct {
    cudaDeviceProp of;
    char after = 'x';
  } device;
  OK(cudaGetDeviceProperties(&device.of, 1));
  const auto is = [](size_t value, cudaDeviceAttr attribute) {
    int told = 0;
    return cudaDeviceGetAttribute(&told, attribute, 1) == 0 && told != 0 && size_t(told) == value;
  };
  EXPECT(device.after == 'x' && device.of.major == 9 && device.of.minor == 0 && device.of.warpSize == 32);
  EXPECT(is(device.of.maxGridSize[2], cudaDevAttrMaxGridDimZ));
  EXPECT(is(device.of.multiProcessorCount, cudaDevAttrMultiProcessorCount));
  EXPECT(is(device.of.canMapHostMemory, cudaDevAttrCanMapHostMemory));
  EXPECT(is(device.of.pciBusID, cudaDevAttrPciBusId));
  EXPECT(is(device.of.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor));
  EXPECT(is(device.of.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor));
  EXPECT(is(device.of.cooperativeLaunch, cudaDevAttrCooperativeLaunch));
  EXPECT(is(device.of.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin));
  EXPECT(is(device.of.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock));
  EXPECT(is(device.of.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported));
  EXPECT(is(device.of.clusterLaunch, cudaDevAttrClusterLaunch));
}

CASE(refusals) {
  int* data = zeros();
  int host[64];
  add<<<1, 2000>>>(data, 1);
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration && cudaGetLastError() != 0 && cudaGetLastError() == 0);
  add<<<1, 32, 100 << 10>>>(data, 1);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  EXPECT(cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  EXPECT(cudaFree(data + 1) == cudaErrorInvalidValue && cudaSetDevice(2) == cudaErrorInvalidDevice);
  EXPECT(cudaMalloc(&data, size_t(1) << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaGetErrorName(cudaGetLastError()) == std::string("cudaErrorMemoryAllocation"));
  const cudaStream_t stream = new_stream();
  OK(cudaStreamDestroy(stream));
  EXPECT(cudaStreamSynchronize(stream) == cudaErrorInvalidResourceHandle);
  cudaGetLastError();
}

CASE(pitched_copies) {
  std::vector<int> host(2 * 3 * 5), back(host.size());
  std::iota(host.begin(), host.end(), 0);
  const cudaExtent size{5 * sizeof(int), 3, 2};
  cudaMemcpy3DParms box{};
  box.srcPtr = {host.data(), size.width, size.width, 3};
  OK(cudaMalloc3D(&box.dstPtr, size));
  box.extent = size;
  box.kind = cudaMemcpyDefault;
  OK(cudaMemcpy3D(&box));
  OK(cudaMemset2D(box.dstPtr.ptr, box.dstPtr.pitch, 0xFF, sizeof(int), 2));
  OK(cudaMemcpy2D(back.data(), size.width, box.dstPtr.ptr, box.dstPtr.pitch, size.width, 6, cudaMemcpyDefault));
  host[0] = host[5] = -1;
  EXPECT(back == host);
}

__constant__ int factor[2];
__device__ int start = 7, product;
__device__ int* where = &product;
__managed__ int total = 100;

__global__ void multiply() { total += * where = start * factor[1]; }

CASE(symbols) {
  int value = 3;
  OK(cudaMemcpyToSymbol(factor, &value, sizeof value, sizeof value));
  total += 1;
  multiply<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, product, sizeof value));
  OK(cudaDeviceSynchronize());
  EXPECT(value == 21 && total == 122);
  OK(cudaSetDevice(1));
  multiply<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, product, sizeof value));
  OK(cudaDeviceSynchronize());
  EXPECT(value == 0 && total == 122);
  OK(cudaSetDevice(0));
}

CASE(host_memory) {
  int *pinned, *managed;
  std::vector<int> own(4096, 5);
  OK(cudaMallocHost(&pinned, 32 * sizeof(int)));
  OK(cudaMallocManaged(&managed, 32 * sizeof(int)));
  OK(cudaHostRegister(own.data(), own.size() * sizeof(int), cudaHostRegisterMapped));
  for (int* data : {pinned, managed, &own[2000]}) {
    std::fill_n(data, 32, 5);
    add<<<1, 32>>>(data, 2);
    OK(cudaDeviceSynchronize());
    EXPECT(data[31] == 7);
  }
  const auto type = [](void* pointer) {
    cudaPointerAttributes facts;
    OK(cudaPointerGetAttributes(&facts, pointer));
    return facts.type;
  };
  EXPECT(type(pinned + 1) == cudaMemoryTypeHost && type(managed) == cudaMemoryTypeManaged);
  EXPECT(type(zeros()) == cudaMemoryTypeDevice && type(&pinned) == cudaMemoryTypeUnregistered);
  OK(cudaHostUnregister(own.data()) | cudaFreeHost(pinned) | cudaFree(managed));
}

CASE(pools) {
  const cudaStream_t stream = new_stream();
  int *data, value = 0;
  cudaMemPool_t pool;
  uint64_t used = 0;
  OK(cudaMallocAsync(&data, 128, stream));
  OK(cudaMemsetAsync(data, 0, 128, stream));
  add<<<1, 32, 0, stream>>>(data, 4);
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMemcpyAsync(&value, data, 4, cudaMemcpyDefault, stream));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  OK(cudaFreeAsync(data, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(value == 4 && used == 128);
}

CASE(host_function_waits_for_its_caller) {
  static std::atomic<int> stage = 0;
  const cudaStream_t stream = new_stream(), other = new_stream();
  int* data = zeros();
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  const auto hold = [](void*) {
    while (stage == 0) std::this_thread::yield();
    stage = 2;
  };
  OK(cudaLaunchHostFunc(stream, hold, nullptr));
  std::vector<int> pageable(32, 10);
  OK(cudaMemcpyAsync(data, pageable.data(), 128, cudaMemcpyHostToDevice, stream));
  pageable.assign(32, 0);
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(other, event));
  add<<<1, 32, 0, other>>>(data, 1);
  EXPECT(cudaEventQuery(event) == cudaErrorNotReady && cudaStreamQuery(other) == cudaErrorNotReady);
  stage = 1;
  EXPECT(fetch(data) == 11 && stage == 2);
}

__global__ void answer(int* asked, int* told) {
  while (Flag(*asked).load(cuda::memory_order_acquire) == 0) continue;
  Flag(*told).store(1, cuda::memory_order_release);
}

__global__ void ask(int* asked, int* told) {
  Flag(*asked).store(1, cuda::memory_order_release);
  while (Flag(*told).load(cuda::memory_order_acquire) == 0) continue;
}

CASE(kernels_wait_for_each_other) {
  int* flags = zeros();
  answer<<<1, 1, 0, new_stream()>>>(flags, flags + 1);
  ask<<<1, 1, 0, new_stream()>>>(flags, flags + 1);
  EXPECT(fetch(flags + 1) == 1);
}

CASE(peers) {
  int* data = zeros();
  OK(cudaSetDevice(1));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  add<<<1, 32>>>(data, 6);
  int* copy = zeros();
  OK(cudaMemcpyPeer(copy, 1, data, 0, 128));
  EXPECT(fetch(copy + 31) == 6 && cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  cudaGetLastError();
  OK(cudaSetDevice(0));
}

CASE(captured_graph) {
  const cudaStream_t stream = new_stream(), side = new_stream();
  int* data = zeros(64);
  cudaEvent_t event;
  cudaGraph_t graphs[2];
  OK(cudaEventCreate(&event));
  for (int amount : {1, 2}) {
    int* scratch;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 128, stream));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    add<<<1, 32, 0, side>>>(data + 32, 10 * amount);
    OK(cudaMemcpyAsync(scratch, data, 128, cudaMemcpyDefault, stream));
    add<<<1, 32, 0, stream>>>(scratch, amount);
    OK(cudaMemcpyAsync(data, scratch, 128, cudaMemcpyDefault, stream));
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(stream, event));
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graphs[amount - 1]));
  }
  size_t nodes = 0;
  OK(cudaGraphGetNodes(graphs[0], nullptr, &nodes));
  EXPECT(fetch(data) == 0 && nodes == 6);
  cudaGraphExec_t executable;
  cudaGraphExecUpdateResultInfo result;
  OK(cudaGraphInstantiate(&executable, graphs[0]));
  for (const cudaStream_t each : {stream, side}) OK(cudaGraphLaunch(executable, each));
  OK(cudaGraphExecUpdate(executable, graphs[1], &result));
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(fetch(data) == 4 && fetch(data + 32) == 40);
}

CASE(failed_captures) {
  const cudaStream_t stream = new_stream(), side = new_stream();
  int* data = zeros();
  cudaEvent_t event;
  cudaGraph_t graph;
  OK(cudaEventCreate(&event));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  add<<<1, 32, 0, side>>>(data, 1);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
  cudaGetLastError();
}

CASE(built_graph) {
  int *data = zeros(), amount = 3, *result;
  OK(cudaMallocHost(&result, 2 * sizeof(int)));
  cudaGraph_t graph, child;
  cudaGraphNode_t fill, kernel, copy, host, inner;
  OK(cudaGraphCreate(&graph, 0) | cudaGraphCreate(&child, 0));
  void* arguments[]{&data, &amount};
  const cudaKernelNodeParams launch{(void*)add, 1, 32, 0, arguments};
  const cudaMemsetParams words{data, 0, 1000, 4, 32, 1};
  const cudaHostNodeParams twice{[](void* at) { ((int*)at)[1] = 2 * ((int*)at)[0]; }, result};
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &words));
#if CUDART_VERSION < 13000
  OK(cudaGraphAddDependencies(graph, &fill, &kernel, 1));
#else
  OK(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
#endif
  OK(cudaGraphAddMemcpyNode1D(&copy, child, nullptr, 0, result, data, sizeof(int), cudaMemcpyDefault));
  OK(cudaGraphAddChildGraphNode(&inner, graph, &kernel, 1, child));
  OK(cudaGraphAddHostNode(&host, graph, &inner, 1, &twice));
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  for (const int expected : {2006, 2010}) {
    OK(cudaGraphLaunch(executable, cudaStreamPerThread));
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    EXPECT(result[1] == expected);
    amount = 5;
    OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  }
}

__global__ void pass_round_grid(int* data) {
  data[blockIdx.x] = blockIdx.x;
  cg::this_grid().sync();
  data[gridDim.x + blockIdx.x] = data[(blockIdx.x + 1) % gridDim.x];
}

CASE(cooperative) {
  int *data = zeros(), resident = 0;
  void* arguments[]{&data};
  OK(cudaLaunchCooperativeKernel(pass_round_grid, 8, 1, arguments));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, pass_round_grid, 256, 0));
  EXPECT(fetch(data + 8) == 1 && resident == 8);
  EXPECT(cudaLaunchCooperativeKernel(pass_round_grid, 100000, 1, arguments) == cudaErrorCooperativeLaunchTooLarge);
  cudaGetLastError();
}

__global__ void pass_round_cluster(int* data) {
  extern __shared__ int own[];
  const cg::cluster_group cluster = cg::this_cluster();
  own[20000] = blockIdx.x;
  cluster.sync();
  data[blockIdx.x] = *cluster.map_shared_rank(&own[20000], (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

CASE(clusters) {
  int* data = zeros();
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {4, 1, 1};
  const cudaLaunchConfig_t config{8, 1, 100000, nullptr, &attribute, 1};
  cudaFuncAttributes facts;
  OK(cudaFuncSetAttribute(pass_round_cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  OK(cudaFuncGetAttributes(&facts, pass_round_cluster));
  OK(cudaLaunchKernelEx(&config, pass_round_cluster, data));
  EXPECT(fetch(data + 7) == 4 && facts.maxDynamicSharedSizeBytes == 100000 && facts.ptxVersion == 90);
}

__global__ void allocate_in_kernel(int** kept) { *(kept[threadIdx.x] = new int) = threadIdx.x; }

__global__ void free_in_kernel(int** kept, int* out) {
  out[threadIdx.x] = *kept[threadIdx.x];
  delete kept[threadIdx.x];
}

CASE(device_heap) {
  int *out = zeros(), **kept = reinterpret_cast<int**>(zeros(64));
  allocate_in_kernel<<<1, 32>>>(kept);
  free_in_kernel<<<1, 32>>>(kept, out);
  EXPECT(fetch(out + 31) == 31);
}

CASE(reset) {
  int value = 9;
  OK(cudaMemcpyToSymbol(start, &value, sizeof value));
  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&value, start, sizeof value));
  EXPECT(value == 7);
}

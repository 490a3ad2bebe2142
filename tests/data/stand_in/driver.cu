// The driver, found at run time, with a module of PTX text and a tensor map.
#include <cuda.h>
#include <dlfcn.h>

#include <numeric>
#include <vector>

#include "cases.h"

#define DRIVER(name) reinterpret_cast<decltype(&name)>(find(#name))

void* find(const char* name, int version = CUDA_VERSION, int flags = 0) {
  static const auto look_up =
      reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* found = nullptr;
  OK(look_up(name, &found, version, flags, nullptr));
  return found;
}

const char* const kModule = R"(
.version 8.0
.target sm_90
.address_size 64
.global .u32 result;
.entry copy_box(.param .u32 column, .param .align 64 .b8 map[128]) {
  .reg .b32 %column, %value;
  .reg .b64 %map;
  .reg .pred %done;
  .shared .align 128 .b8 tile[128];
  .shared .b64 landed;
  ld.param.u32 %column, [column];
  cvta.param.u64 %map, map;
  mbarrier.init.shared.b64 [landed], 1;
  fence.proxy.async;
  mbarrier.arrive.expect_tx.shared.b64 _, [landed], 128;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%map, {%column, 2}], [landed];
WAIT:
  mbarrier.try_wait.parity.shared.b64 %done, [landed], 0;
  @!%done bra WAIT;
  ld.shared.u32 %value, [tile + 36];
  st.global.u32 [result], %value;
})";

CASE(tensor_map) {
  CUcontext context;
  CUdeviceptr tensor, result;
  OK(DRIVER(cuInit)(0));
  EXPECT(DRIVER(cuMemAlloc)(&tensor, 1024) == CUDA_ERROR_INVALID_CONTEXT);
  OK(DRIVER(cuDevicePrimaryCtxRetain)(&context, 1));
  OK(DRIVER(cuCtxPushCurrent)(context));
  std::vector<int> host(256);
  std::iota(host.begin(), host.end(), 0);
  OK(DRIVER(cuMemAlloc)(&tensor, 1024));
  OK(DRIVER(cuMemcpyHtoD)(tensor, host.data(), 1024));

  struct {
    unsigned column = 4;
    alignas(64) char map[128];
  } arguments;
  const cuuint64_t sizes[]{16, 16}, strides[]{64};
  const cuuint32_t box[]{8, 4}, ones[]{1, 1};
  const auto encode = [&](CUdeviceptr address) {
    return DRIVER(cuTensorMapEncodeTiled)((CUtensorMap*)arguments.map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, (void*)address,
                                          sizes, strides, box, ones, {}, {}, {}, {});
  };
  EXPECT(encode(tensor + 4) == CUDA_ERROR_INVALID_VALUE);
  OK(encode(tensor));

  CUmodule module;
  CUfunction kernel;
  OK(DRIVER(cuModuleLoadData)(&module, kModule));
  EXPECT(DRIVER(cuModuleGetFunction)(&kernel, module, "copy") == CUDA_ERROR_NOT_FOUND);
  OK(DRIVER(cuModuleGetFunction)(&kernel, module, "copy_box"));
  size_t bytes = sizeof arguments;
  void* extra[]{CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  OK(DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  OK(DRIVER(cuModuleGetGlobal)(&result, nullptr, module, "result"));
  OK(DRIVER(cuMemcpyDtoH)(host.data(), result, 4));
  EXPECT(host[0] == 3 * 16 + 5);
  OK(DRIVER(cuModuleUnload)(module));
}

CASE(variants) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  EXPECT(find("cuCtxCreate", 11000) == dlsym(driver, "cuCtxCreate_v2"));
  EXPECT(find("cuCtxCreate", 13000) == dlsym(driver, "cuCtxCreate_v4"));
  EXPECT(find("cuMemcpyHtoD", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) ==
         dlsym(driver, "cuMemcpyHtoD_v2_ptds"));
  EXPECT(find("cuNoSuchCall") == nullptr && find("cuTexObjectCreate") != nullptr);
}

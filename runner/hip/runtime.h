// The part of the HIP runtime that we call, declared here so that the build needs no ROCm.
// Names and numbers are those of hip_runtime_api.h on AMD's platform.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/shared_library.h"

namespace fenceline::runner::hip {

using Result = int;
using Handle = void*;  // a module, function, stream or event
using Pointer = std::uint64_t;

enum class Attribute {
  HostNativeAtomics = 15,
  L2Bytes = 19,
  CapabilityMajor = 23,
  CapabilityMinor = 61,
  Multiprocessors = 63,
  SharedBytesPerBlock = 74,
  WavefrontSize = 87,
  MemoryPools = 88
};

struct Runtime {
  SharedLibrary library;

  Result (*get_version)(int* version);
  const char* (*get_error_string)(Result result);
  Result (*device_count)(int* count);
  Result (*set_device)(int device);
  Result (*device_name)(char* name, int length, int device);
  Result (*device_attribute)(int* value, Attribute attribute, int device);
  Result (*device_properties)(void* properties, int device);
  Result (*device_memory)(std::size_t* bytes, int device);
  Result (*synchronize)();
  Result (*load_module)(Handle* module, const void* image);
  Result (*unload_module)(Handle module);
  Result (*get_function)(Handle* function, Handle module, const char* name);
  Result (*blocks_per_multiprocessor)(int* blocks, Handle function, int threads, std::size_t shared_bytes);
  Result (*launch)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream, void** arguments,
                   void** extra);
  Result (*allocate)(Pointer* address, std::size_t bytes);
  Result (*allocate_with_flags)(Pointer* address, std::size_t bytes, unsigned flags);
  Result (*free)(Pointer address);
  Result (*fill_words)(Pointer to, unsigned word, std::size_t words);
  Result (*upload)(Pointer to, const void* from, std::size_t bytes);
  Result (*download)(void* to, Pointer from, std::size_t bytes);
};

// Where to look for "libNAME.so": at the path in `variable` if it is set, and otherwise under ROCM_PATH and HIP_PATH,
// on the loader's path, and in /opt/rocm.
std::vector<std::string> rocm_library_names(const char* variable, const std::string& name,
                                            const std::vector<std::string>& versions = {"7", "6"});

// Opens libamdhip64, or the library that FENCELINE_HIP_RUNTIME names. Throws Unavailable if there is none.
const Runtime& runtime();

// "hipErrorNoDevice (HIP error 100)".
std::string describe_result(Result result);

// Throws DeviceFault, naming the call, unless `result` is success.
void check(Result result, const char* call);

// Device memory is coarse-grained unless asked.
Result allocate_memory(Pointer* address, std::size_t bytes, bool fine_grained);

}  // namespace fenceline::runner::hip

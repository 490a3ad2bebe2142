#include "runner/compilers/nvrtc.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "support/process.h"
#include "support/shared_library.h"

namespace fenceline::runner {
namespace {

struct NvrtcProgram;

struct NvrtcLibrary {
  using SizeQuery = int(NvrtcProgram*, std::size_t*);
  using TextQuery = int(NvrtcProgram*, char*);

  int (*create)(NvrtcProgram**, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy)(NvrtcProgram**);
  int (*compile)(NvrtcProgram*, int, const char* const*);
  int (*add_name)(NvrtcProgram*, const char*);
  int (*lowered_name)(NvrtcProgram*, const char*, const char**);
  SizeQuery* log_size;
  TextQuery* log;
  SizeQuery* ptx_size;
  TextQuery* ptx;
  int (*version)(int*, int*);
  std::filesystem::path toolkit;
};

// NVRTC has no C library, yet kernels often include these few headers for types and functions that it has built in.
constexpr const char* kIntegerTypes =
    "#pragma once\n"
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;\n"
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
    "typedef unsigned long long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;\n";
constexpr const char* kStdIntegerTypes =
    "#pragma once\n#include <stdint.h>\n"
    "namespace std { using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t,\n"
    "  ::intptr_t, ::uintptr_t, ::size_t; }\n";
constexpr std::array kStandInNames{"stdint.h", "cstdint", "stddef.h", "stdio.h", "cstdio", "assert.h", "cassert"};
constexpr std::array kStandInTexts{kIntegerTypes, kStdIntegerTypes, "", "", "", "", ""};

std::vector<std::filesystem::path> toolkit_roots() {
  std::vector<std::filesystem::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable)) roots.emplace_back(root);
  }
  if (const auto nvcc = find_program("nvcc")) roots.push_back(nvcc->parent_path().parent_path());
  roots.emplace_back("/usr/local/cuda");
  return roots;
}

// FENCELINE_NVRTC names the library to use instead of searching.
std::vector<std::string> nvrtc_names() {
  if (const char* chosen = std::getenv("FENCELINE_NVRTC")) return {chosen};
  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::path& root : toolkit_roots())
    folders.insert(folders.end(), {root / "lib64", root / "lib"});
  folders.emplace_back();
  std::vector<std::string> names;
  for (const std::filesystem::path& folder : folders) {
    for (const char* name : {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}) {
      names.push_back((folder / name).string());
    }
  }
  return names;
}

std::optional<std::filesystem::path> first_with_headers(const std::vector<std::filesystem::path>& roots) {
  for (const std::filesystem::path& root : roots) {
    if (std::error_code ignored; std::filesystem::exists(root / "include/cuda_runtime.h", ignored)) return root;
  }
  return std::nullopt;
}

// Headers beside the library come first, as they are of its version. Conda keeps them in a folder for the platform.
std::filesystem::path toolkit_of(void* function_of_library) {
  std::vector<std::filesystem::path> roots = toolkit_roots();
  if (Dl_info library{}; dladdr(function_of_library, &library) != 0) {
    std::error_code ignored;
    roots.insert(roots.begin(), {std::filesystem::path(library.dli_fname).parent_path().parent_path(),
                                 std::filesystem::canonical(library.dli_fname, ignored).parent_path().parent_path()});
  }
  return first_with_headers(roots).value_or("");
}

std::optional<NvrtcLibrary> load_nvrtc() {
  const std::optional<SharedLibrary> library = SharedLibrary::open(nvrtc_names());
  if (!library) return std::nullopt;
  NvrtcLibrary nvrtc{};
  library->bind(nvrtc.create, "nvrtcCreateProgram");
  library->bind(nvrtc.destroy, "nvrtcDestroyProgram");
  library->bind(nvrtc.compile, "nvrtcCompileProgram");
  library->bind(nvrtc.add_name, "nvrtcAddNameExpression");
  library->bind(nvrtc.lowered_name, "nvrtcGetLoweredName");
  library->bind(nvrtc.log_size, "nvrtcGetProgramLogSize");
  library->bind(nvrtc.log, "nvrtcGetProgramLog");
  library->bind(nvrtc.ptx_size, "nvrtcGetPTXSize");
  library->bind(nvrtc.ptx, "nvrtcGetPTX");
  library->bind(nvrtc.version, "nvrtcVersion");
  nvrtc.toolkit = toolkit_of(reinterpret_cast<void*>(nvrtc.create));
  return nvrtc;
}

const std::optional<NvrtcLibrary>& nvrtc_library() {
  static const std::optional<NvrtcLibrary> library = load_nvrtc();
  return library;
}

// From 12.9 on, NVRTC starts the driver to reach its cache. A worker forked after that could not use the GPU.
bool has_driver_cache(const NvrtcLibrary& nvrtc) {
  int major = 0;
  int minor = 0;
  return nvrtc.version(&major, &minor) == 0 && 100 * major + minor >= 1209;
}

std::string program_text(NvrtcProgram* program, NvrtcLibrary::SizeQuery* size_of, NvrtcLibrary::TextQuery* text_of) {
  std::size_t size = 0;
  if (size_of(program, &size) != 0 || size == 0) return "";
  std::string text(size, '\0');
  if (text_of(program, text.data()) != 0) return "";
  text.pop_back();
  return text;
}

}  // namespace

bool has_nvrtc() { return nvrtc_library().has_value(); }

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  nvrtc_library()->version(&major, &minor);
  return std::to_string(major) + "." + std::to_string(minor);
}

std::filesystem::path nvrtc_toolkit() { return nvrtc_library()->toolkit; }

std::optional<std::filesystem::path> find_toolkit() { return first_with_headers(toolkit_roots()); }

std::optional<CompilerOutput> run_nvrtc(const std::string& text, const std::string& name, const std::string& instance,
                                        std::vector<std::string> flags) {
  if (!has_nvrtc()) return std::nullopt;
  const NvrtcLibrary& nvrtc = *nvrtc_library();
  NvrtcProgram* program = nullptr;
  if (nvrtc.create(&program, text.c_str(), name.c_str(), kStandInNames.size(), kStandInTexts.data(),
                   kStandInNames.data()) != 0) {
    return CompilerOutput{.messages = "NVRTC could not create a program"};
  }
  const std::unique_ptr<NvrtcProgram*, int (*)(NvrtcProgram**)> owner(&program, nvrtc.destroy);

  if (!nvrtc.toolkit.empty()) {
    for (const char* folder : {"include", "include/cccl"}) flags.push_back("-I" + (nvrtc.toolkit / folder).string());
  }
  if (has_driver_cache(nvrtc)) flags.emplace_back("--no-cache");
  std::vector<const char*> words;
  words.reserve(flags.size());
  for (const std::string& flag : flags) words.push_back(flag.c_str());
  if (!instance.empty()) nvrtc.add_name(program, instance.c_str());
  CompilerOutput output;
  output.succeeded = nvrtc.compile(program, static_cast<int>(words.size()), words.data()) == 0;
  output.messages = program_text(program, nvrtc.log_size, nvrtc.log);
  if (output.succeeded) output.ptx = program_text(program, nvrtc.ptx_size, nvrtc.ptx);
  const char* lowered = nullptr;
  if (!instance.empty() && nvrtc.lowered_name(program, instance.c_str(), &lowered) == 0) output.instance = lowered;
  return output;
}

}  // namespace fenceline::runner

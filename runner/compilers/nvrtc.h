// NVRTC, opened at run time.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fenceline::runner {

struct CompilerOutput {
  bool succeeded = false;
  std::string ptx;
  std::string messages;
  std::string instance;  // its mangled name
};

bool has_nvrtc();
// These two need has_nvrtc. The toolkit is the library's own, and empty if it has no headers.
std::string nvrtc_version();
std::filesystem::path nvrtc_toolkit();

// The first CUDA toolkit with headers: by CUDA_HOME, CUDA_PATH, nvcc on PATH, then /usr/local/cuda.
std::optional<std::filesystem::path> find_toolkit();

// `flags` gain the toolkit's include folders. Empty if NVRTC is not installed.
std::optional<CompilerOutput> run_nvrtc(const std::string& text, const std::string& name, const std::string& instance,
                                        std::vector<std::string> flags);

}  // namespace fenceline::runner

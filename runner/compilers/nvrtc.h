// NVRTC, opened at run time.
#pragma once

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

// `flags` gain the toolkit's include folders. Empty if NVRTC is not installed.
std::optional<CompilerOutput> run_nvrtc(const std::string& text, const std::string& name, const std::string& instance,
                                        std::vector<std::string> flags);

}  // namespace fenceline::runner

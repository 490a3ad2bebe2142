#include "runner/hip/hiprtc.h"

#include <cstdlib>
#include <memory>
#include <optional>

#include "runner/hip/runtime.h"
#include "support/error.h"

namespace fenceline::runner::hip {
namespace {

// A runtime that was chosen by path is asked first, since ROCm 6 and the NVIDIA platform have hiprtc within it.
const std::optional<SharedLibrary>& hiprtc_library() {
  static const std::optional<SharedLibrary> library = [] {
    const char* chosen_runtime = std::getenv("FENCELINE_HIP_RUNTIME");
    if (chosen_runtime != nullptr && std::getenv("FENCELINE_HIPRTC") == nullptr) {
      std::optional<SharedLibrary> within = SharedLibrary::open({chosen_runtime});
      if (within && within->has("hiprtcCreateProgram")) return within;
    }
    return SharedLibrary::open(rocm_library_names("FENCELINE_HIPRTC", "hiprtc"));
  }();
  return library;
}

template <typename... Parameters>
Result call_hiprtc(const std::string& name, Parameters... arguments) {
  Result (*function)(Parameters...) = nullptr;
  hiprtc_library()->bind(function, name.c_str());
  return function(arguments...);
}

std::string product_of(Handle program, const std::string& getter) {
  std::size_t size = 0;
  if (call_hiprtc(getter + "Size", program, &size) != 0 || size == 0) return "";
  std::string bytes(size, '\0');
  return call_hiprtc(getter, program, bytes.data()) == 0 ? bytes : "";
}

}  // namespace

bool has_hiprtc() { return hiprtc_library().has_value(); }

std::string compile_with_hiprtc(const std::string& source, const std::string& arch,
                                const std::vector<std::string>& options) {
  if (!has_hiprtc()) throw Unavailable("hiprtc cannot be loaded; install ROCm, or set ROCM_PATH or FENCELINE_HIPRTC");
  Handle program = nullptr;
  if (call_hiprtc("hiprtcCreateProgram", &program, source.c_str(), "litmus.hip", 0, nullptr, nullptr) != 0) {
    throw Unavailable("hiprtc could not create a program");
  }
  const auto destroy = [](Handle* owned) { call_hiprtc("hiprtcDestroyProgram", owned); };
  const std::unique_ptr<Handle, decltype(destroy)> owner(&program);

  const std::string target =
      arch.starts_with("sm_") ? "--gpu-architecture=compute_" + arch.substr(3) : "--offload-arch=" + arch;
  std::vector words{target.c_str(), "-std=c++17"};
  for (const std::string& option : options) words.push_back(option.c_str());
  const Result result = call_hiprtc("hiprtcCompileProgram", program, static_cast<int>(words.size()), words.data());
  std::string code = result == 0 ? product_of(program, "hiprtcGetCode") : "";
  if (code.empty()) {
    const std::string log = product_of(program, "hiprtcGetProgramLog");
    throw InputError("hiprtc failed: " + log.substr(0, log.find('\0')));
  }
  return code;
}

}  // namespace fenceline::runner::hip

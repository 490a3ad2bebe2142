#include "runner/capture/injection.h"

#include <cstdlib>
#include <filesystem>

#include "support/error.h"

namespace fenceline::runner::capture {
namespace {

std::filesystem::path find_injected(const std::string& name) {
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const std::filesystem::path& prefix : {programs, programs.parent_path()}) {
    const std::filesystem::path library = prefix / "lib/fenceline" / name;
    if (std::error_code ignored; !std::filesystem::exists(library, ignored)) continue;
    if (library.string().find_first_of(" :") == std::string::npos) return library;
    throw Unavailable("the system cannot preload " + library.string() +
                      ", whose path has a space or a colon; install fenceline elsewhere");
  }
  throw Unavailable(name + " is not in " + (programs.parent_path() / "lib/fenceline").string() +
                    "; install the whole package, or build it with scripts/build");
}

std::string with_first(const std::string& variable, const std::filesystem::path& first) {
  const char* rest = std::getenv(variable.c_str());
  return variable + "=" + first.string() + (rest != nullptr && *rest != '\0' ? ":" + std::string(rest) : "");
}

}  // namespace

std::vector<std::string> capture_environment(bool is_simulated) {
  const std::filesystem::path library =
      find_injected(is_simulated ? "libfenceline_stand_in.so" : "libfenceline_capture.so");
  return {with_first("LD_PRELOAD", library), is_simulated
                                                 ? with_first("LD_LIBRARY_PATH", library.parent_path() / "stand_in")
                                                 : "CUDA_INJECTION64_PATH=" + library.string()};
}

}  // namespace fenceline::runner::capture

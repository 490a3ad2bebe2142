#include "runner/cuda/assembler.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <limits>
#include <regex>
#include <set>

#include "runner/device.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace fenceline::runner::cuda {
namespace {

constexpr double kMostSecondsForAVersion = 30;
constexpr std::size_t kLongestVersionText = 1000;
constexpr int kOldestArchOfCuda13 = 75;

struct PtxTarget {
  int arch = 0;
  std::string suffix;  // PTX for sm_90a or sm_100f assembles only for a target with that letter
};

std::optional<PtxTarget> target_of(const std::string& ptx) {
  static const std::regex target(R"(^\.target\s+sm_(\d{1,4})([af]?))");
  for (const std::string_view line : split(ptx, '\n')) {
    const std::string_view words = trim(line);
    std::match_results<std::string_view::const_iterator> match;
    if (words.starts_with(".target") && std::regex_search(words.begin(), words.end(), match, target)) {
      return PtxTarget{std::stoi(match.str(1)), match.str(2)};
    }
  }
  return std::nullopt;
}

struct Assembly {
  int status = 0;
  std::string messages;
  std::optional<std::string> cubin;
};

Assembly run_ptxas(std::vector<std::string> words, const std::string& ptx, const PtxTarget& target) {
  const TemporaryFolder folder;
  const std::string source = (folder.path() / "kernel.ptx").string();
  const std::string cubin = (folder.path() / "kernel.cubin").string();
  write_file(source, ptx);
  words.insert(words.end(), {fmt::format("-arch=sm_{}{}", target.arch, target.suffix), source, "-o", cubin});
  const ProcessResult result = run_process(words);
  Assembly assembly{.status = result.status, .messages = boost::replace_all_copy(result.err, source, "PTX")};
  if (result.status == 0 && std::filesystem::exists(cubin)) {
    assembly.cubin = read_bytes(cubin, std::numeric_limits<std::size_t>::max());
  }
  return assembly;
}

}  // namespace

std::string Assembler::build() const {
  std::error_code ignored;
  return fmt::format("{} {}", program, std::filesystem::last_write_time(program, ignored).time_since_epoch().count());
}

std::string Assembler::assemble(const std::string& ptx, int arch) const {
  Assembly assembly = run_ptxas({program, "-lineinfo"}, ptx, {arch, target_of(ptx).value_or(PtxTarget()).suffix});
  if (!assembly.cubin) {
    throw DeviceFault(fmt::format("{} made no code (status {}): {}", name(), assembly.status, trim(assembly.messages)));
  }
  return std::move(*assembly.cubin);
}

std::optional<std::string> assembler_complaint(const std::string& ptx) {
  const auto ptxas = find_program("ptxas");
  const std::optional<PtxTarget> target = target_of(ptx);
  if (!ptxas || !target) return std::nullopt;
  const Assembly assembly =
      run_ptxas({ptxas->string(), "-O0"}, ptx, {std::max(target->arch, kOldestArchOfCuda13), target->suffix});
  if (assembly.status == 0) return std::nullopt;
  return assembly.messages;
}

Assembler find_assembler(const std::string& program) {
  const char* const remedy = "name a CUDA toolkit's assembler, as in /usr/local/cuda-12.9/bin/ptxas";
  if (program.empty()) throw InputError(fmt::format("--ptxas: the value is empty; {}", remedy));
  const bool is_path = program.find('/') != std::string::npos;
  const auto found = find_program(is_path ? std::filesystem::absolute(program).lexically_normal().string() : program);
  if (!found) throw Unavailable(fmt::format("--ptxas {}: there is no such program; {}", program, remedy));
  if (std::filesystem::is_directory(*found)) {
    throw InputError(fmt::format("--ptxas {}: that is a folder; {}", program, remedy));
  }
  const std::string said =
      run_process({found->string(), "--version"}, kMostSecondsForAVersion).out.substr(0, kLongestVersionText);
  std::smatch version;
  // nvcc and its other tools end their answers with the same line.
  if (said.find("Ptx optimizing assembler") == std::string::npos ||
      !std::regex_search(said, version, std::regex(R"(V((\d{1,3})\.(\d{1,3})\.\d+))"))) {
    throw InputError(fmt::format("--ptxas {}: it does not answer --version as ptxas does; {}", program, remedy));
  }
  return {found->string(), version[1], newest_ptx_version(std::stoi(version[2]), std::stoi(version[3]))};
}

std::vector<Assembler> installed_assemblers() {
  std::set<std::string> programs{"ptxas"};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/local", ignored)) {
    if (entry.path().filename().string().starts_with("cuda")) programs.insert(entry.path() / "bin/ptxas");
  }
  std::vector<Assembler> found;
  for (const std::string& program : programs) {
    try {
      Assembler assembler = find_assembler(program);
      if (std::ranges::count(found, assembler.version, &Assembler::version) == 0) found.push_back(std::move(assembler));
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  return found;
}

ProcessResult run_nvdisasm(const std::filesystem::path& nvdisasm, const std::filesystem::path& cubin,
                           double most_seconds) {
  return run_process({nvdisasm.string(), "-c", "-g", "-ndf", cubin.string()}, most_seconds);
}

// CUDA 11.x reads PTX 7.x, and so on, except that 12.6 stayed at 8.5 and the next releases lag by one.
int newest_ptx_version(int cuda_major, int cuda_minor) {
  return (cuda_major - 4) * 10 + cuda_minor - (cuda_major == 12 && cuda_minor >= 6 ? 1 : 0);
}

}  // namespace fenceline::runner::cuda

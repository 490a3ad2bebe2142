#include "workflows/compiler/triton_programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "generator/families/names.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "workflows/confirm/confirm_file.h"

namespace fenceline::workflows {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostProgramsInAProcess = 48;  // its start takes over a second
constexpr std::size_t kMostPtxBytes = std::size_t{64} << 20;

struct TritonCase {
  results::CompiledCase result{.spelling = "triton", .level = 3};
  std::string cause;  // the same for programs that go wrong in one way; empty if it is kept or inconclusive
};

// "cp.async" or "wgmma.mma_async", with no types or shapes.
std::string instruction_of(const checker::Access& access) {
  const std::string& opcode = access.site.opcode;
  return opcode.substr(0, opcode.find('.', opcode.find('.') + 1));
}

std::string cause_of(const checker::Finding& hazard) {
  if (!hazard.second) return fmt::format("{} at {}", to_string(hazard.kind), instruction_of(hazard.first));
  return fmt::format("{} between {} and {}", to_string(hazard.kind), instruction_of(hazard.first),
                     instruction_of(*hazard.second));
}

// With its launch in a comment at its end, which leaves its lines where the compiler put them.
checker::Report check_output(const triton::Program& program, const fs::path& file) {
  const fs::path ptx = fs::path(file).replace_extension(".ptx");
  write_file(ptx, fmt::format("{}\n// fenceline: {}\n", read_text(ptx, kMostPtxBytes), program.launch));
  const KernelSource source = read_kernel_source(ptx);
  return check_kernel(load_kernel(source, launches_for(source, {}).front()));
}

TritonCase judge_program(const triton::Program& program, const fs::path& file, const runner::Compilation& compilation) {
  using results::CompilerVerdict;
  TritonCase judged;
  const auto conclude = [&](CompilerVerdict verdict, const std::string& reason) {
    judged.result.verdict = verdict;
    judged.result.reason = reason;
  };
  if (compilation.status == runner::Compilation::Status::Crashed) {
    judged.cause = "crash: " + compilation.complaint();
    conclude(CompilerVerdict::Crashed, "the compiler crashed: " + compilation.complaint());
  } else if (compilation.status != runner::Compilation::Status::Done) {
    conclude(CompilerVerdict::Inconclusive, "the compiler gave no output: " + compilation.complaint());
  } else {
    try {
      const checker::Report report = check_output(program, file);
      if (!report.doubts.empty()) conclude(CompilerVerdict::Inconclusive, report.doubts.front().message);
      if (report.hazards.empty()) return judged;
      judged.cause = cause_of(report.hazards.front());
      conclude(CompilerVerdict::Lost, judged.cause);
      judged.result.witness = report.hazards.front().message;
    } catch (const InputError& error) {
      conclude(CompilerVerdict::Inconclusive, error.what());
    }
  }
  return judged;
}

std::vector<TritonCase> judge_programs(const runner::Triton& triton, std::span<const triton::Program> programs,
                                       const fs::path& folder) {
  std::vector<fs::path> files;
  for (const triton::Program& program : programs) {
    files.push_back(folder / (programs.size() == 1 ? "program.py" : fmt::format("program{}.py", files.size())));
    write_file(files.back(), program.source);
  }
  const std::vector<runner::Compilation> compilations = triton.compile(files);
  std::vector<TritonCase> cases;
  for (std::size_t at = 0; at < programs.size(); ++at)
    cases.push_back(judge_program(programs[at], files[at], compilations[at]));
  return cases;
}

triton::Program smallest_with(const runner::Triton& triton, const std::string& name, const std::string& cause) {
  std::set<std::string> tried;
  return triton::program_named(generator::shrink_name(name, [&](const std::string& shorter) {
    try {
      const triton::Program program = triton::program_named(shorter);
      const TemporaryFolder folder;
      return tried.insert(shorter).second &&
             judge_programs(triton, {&program, 1}, folder.path()).front().cause == cause;
    } catch (const InputError&) {
      return false;
    }
  }));
}

std::string trial_on_gpu(const fs::path& ptx) try {
  const CheckSettings settings;
  const std::optional<Confirmation> confirmation = confirm_file(check_input(ptx.string(), settings), settings, {});
  return confirmation ? confirmation->sentence : "there was nothing to try";
} catch (const std::runtime_error& obstacle) {
  return fmt::format("not tried: {}", obstacle.what());
}

// Returns the note that points to it.
std::string save_report(const runner::Triton& triton, const std::string& name, const std::string& cause,
                        const fs::path& reports) {
  const triton::Program program = smallest_with(triton, name, cause);
  const std::string& arch = triton.architecture().name;
  const fs::path folder = reports / fmt::format("triton-{}-{:08x}", arch, digest_of({triton.version(), cause}) >> 32);
  for (const char* const old : {"program.ptx", "program.error"}) fs::remove(folder / old);
  const results::CompiledCase judged = judge_programs(triton, {&program, 1}, folder).front().result;
  write_file(folder / triton.driver().filename(), read_text(triton.driver(), kMostPtxBytes));
  const bool has_output = judged.verdict == results::CompilerVerdict::Lost;
  const std::string on_gpu = has_output ? trial_on_gpu(folder / "program.ptx") : "";
  write_file(folder / "README.md",
             fmt::format("# {} for {}: {}\n\n{}\n\n```python\n{}```\n\nTo see it again, with no GPU:\n\n"
                         "    python triton_driver.py {} program.py\n{}",
                         triton.version(), arch, cause, has_output ? judged.witness : judged.reason, program.source,
                         triton.architecture().sm,
                         has_output ? fmt::format("    fenceline check program.ptx {}\n\nOn a GPU: {}\n",
                                                  program.launch, on_gpu)
                                    : ""));
  return fmt::format("{}; the smallest is {}, in {}", cause, program.name, folder.string());
}

}  // namespace

results::CompilerFindings test_triton(const runner::Triton& triton, const std::vector<triton::Program>& programs,
                                      const fs::path& reports, bool in_full,
                                      const std::function<void(std::string_view)>& progress) {
  const std::size_t share = std::clamp<std::size_t>(programs.size() / std::max(std::thread::hardware_concurrency(), 1U),
                                                    1, kMostProgramsInAProcess);
  std::vector<TritonCase> cases;
  in_parallel((programs.size() + share - 1) / share,
              [&](std::size_t batch) {
                const TemporaryFolder folder;
                const std::size_t first = batch * share;
                return judge_programs(triton,
                                      std::span(programs).subspan(first, std::min(share, programs.size() - first)),
                                      folder.path());
              },
              [&](std::size_t /*batch*/, auto& judged) {
                std::ranges::move(judged.get(), std::back_inserter(cases));
                progress(fmt::format("program {} of {}", cases.size(), programs.size()));
              });

  results::CompilerFindings findings{triton.version(), triton.architecture().name, {}, programs.size()};
  std::map<std::string, std::string> notes;  // by cause
  for (std::size_t at = 0; at < programs.size(); ++at) {
    auto& [result, cause] = cases[at];
    if (!cause.empty() && !notes.contains(cause)) {
      progress("shrinking " + programs[at].name);
      notes[cause] = save_report(triton, programs[at].name, cause, reports);
    }
    if (!cause.empty()) result.notes.insert(notes[cause]);
    if (in_full || result.verdict != results::CompilerVerdict::Kept)
      result.threads = {{"the program", programs[at].source}};
    findings.tests.push_back({programs[at].name, {std::move(result)}});
  }
  return findings;
}

}  // namespace fenceline::workflows

#include "runner/compilers/triton.h"

#include <fmt/core.h>

#include <utility>

#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

constexpr std::size_t kMostErrorBytes = std::size_t{64} << 20;

constexpr std::pair<std::string_view, std::string_view> kTritonDriver[] = {
// NOLINT(*-avoid-c-arrays)
#include "triton_driver.inc"
};

std::filesystem::path beside(std::filesystem::path program, const char* extension) {
  return program.replace_extension(extension);
}

// The front end refuses a program with an error of its own. Any other comes from a pass or from the assembler.
Compilation compilation_from(const std::string& error) {
  const bool is_refusal = contains(error.substr(0, error.find(':')), "Compil") || contains(error, "out of resource");
  const std::string_view text = trim(error);
  return {is_refusal ? Compilation::Status::Rejected : Compilation::Status::Crashed, "",
          std::string(text.substr(is_refusal ? text.rfind('\n') + 1 : 0))};
}

}  // namespace

Triton::Triton(std::string python, const CompilerChoice& choice, bool assembles)
    : python_(std::move(python)),
      architecture_(lifting::architecture_named(choice.arch.empty() ? "sm_90" : choice.arch)),
      timeout_seconds_(choice.timeout_seconds),
      driver_(folder_.path() / "triton_driver.py") {
  if (architecture_.sm < 80) throw InputError(fmt::format("--arch {}: --via triton takes sm_80 or later", choice.arch));
  write_file(driver_, kTritonDriver[0].second);
  const ProcessResult result = run_process({python_, driver_.string()}, timeout_seconds_);
  if (result.status != 0) {
    const std::string_view complaint = trim(result.err);
    throw Unavailable(fmt::format("{} cannot run Triton ({}); install it there, or name another with --python", python_,
                                  complaint.substr(complaint.rfind('\n') + 1)));
  }
  version_ = trim(result.out);
  if (!assembles) environment_.emplace_back("FENCELINE_NO_SASS=1");
  Compilation trial = compile_empty_program();
  // Some packages of Triton leave out the assembler for Blackwell.
  if (const auto ptxas = find_program("ptxas"); ptxas && contains(trial.messages, "ptxas-blackwell")) {
    environment_.push_back("TRITON_PTXAS_BLACKWELL_PATH=" + ptxas->string());
    trial = compile_empty_program();
  }
  if (trial.status != Compilation::Status::Done) {
    throw Unavailable(fmt::format("{} cannot compile even an empty program for {}: {}", version_, architecture_.name,
                                  trial.complaint()));
  }
}

Compilation Triton::compile_empty_program() const {
  const TemporaryFolder folder;
  write_file(folder.path() / "empty.py",
             "import triton\nSIGNATURE = OPTIONS = {}\n@triton.jit\ndef generated():\n    pass\n");
  return compile({folder.path() / "empty.py"}).front();
}

std::vector<Compilation> Triton::compile(const std::vector<std::filesystem::path>& programs) const {
  std::vector<Compilation> results;
  // A crash ends the process, and the programs after it get another.
  while (results.size() < programs.size()) {
    std::vector<std::string> words{python_, "-B", driver_.string(), std::to_string(architecture_.sm)};
    words.insert(words.end(), programs.begin() + std::ssize(results), programs.end());
    const TemporaryFolder cache;
    std::vector<std::string> environment = environment_;
    environment.push_back("TRITON_CACHE_DIR=" + cache.path().string());
    const ProcessResult process = run_process(words, timeout_seconds_, environment);
    const std::size_t first = results.size();
    while (results.size() < programs.size()) {
      const std::filesystem::path& program = programs[results.size()];
      if (std::filesystem::exists(beside(program, ".ptx"))) {
        results.emplace_back();
      } else if (std::filesystem::exists(beside(program, ".error"))) {
        results.push_back(compilation_from(read_text(beside(program, ".error"), kMostErrorBytes)));
      } else {
        break;
      }
    }
    // One that ran out of the time that others had used gets the whole of it.
    if (results.size() < programs.size() && (!process.timed_out || results.size() == first))
      results.push_back({process.timed_out ? Compilation::Status::TimedOut : Compilation::Status::Crashed, "",
                         process.timed_out ? "it did not finish; raise --timeout" : process.err});
  }
  return results;
}

}  // namespace fenceline::runner

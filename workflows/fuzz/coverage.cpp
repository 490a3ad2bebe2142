#include "workflows/fuzz/coverage.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/stopwatch.h"
#include "workflows/fuzz/pool.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr double kSecondsToLoadAndEnd = 900;
constexpr std::size_t kMostProgramBytes = 8192;
constexpr std::string_view kRunsLabel = "stat::number_of_executed_units:";

}  // namespace

Totals run_by_coverage(const std::filesystem::path& fuzzer, Options options, const Listener& listener) {
  const Stopwatch watch;
  const TemporaryFolder scratch;
  const std::filesystem::path seeds = scratch.path() / "seeds";
  const std::filesystem::path stopper = scratch.path() / "stopper";
  const Pool pool(options);
  const std::filesystem::path kept = pool.folder() / "coverage";
  int number = 0;
  for (const std::string& text : pool.subject().kept()) write_file(seeds / std::to_string(number++), text);
  std::filesystem::create_directories(kept);
  const ProcessResult result = run_process(
      {std::filesystem::absolute(fuzzer).string(), kept.string(), seeds.string(),
       fmt::format("-max_len={}", kMostProgramBytes), "-len_control=0", "-cross_over=0", "-print_final_stats=1",
       fmt::format("-seed={}", options.seed), fmt::format("-max_total_time={:.0f}", std::ceil(options.seconds)),
       "-exact_artifact_path=" + stopper.string()},
      options.seconds + kSecondsToLoadAndEnd);
  const std::size_t runs = result.err.rfind(kRunsLabel);
  Totals totals;
  if (std::filesystem::exists(stopper)) {
    options.given = {read_text(stopper, kMostProgramBytes)};
    totals = run(options, listener);
  }
  if (runs == std::string::npos || (result.status != 0 && totals.findings == 0)) {
    throw Unavailable(fmt::format("{} ended with status {}, on nothing that fails here:\n{}", fuzzer.string(),
                                  result.status,
                                  result.err.substr(result.err.size() - std::min<size_t>(result.err.size(), 2000))));
  }
  const std::filesystem::directory_iterator files(kept);
  return {.programs = std::strtoull(result.err.c_str() + runs + kRunsLabel.size(), nullptr, 10),
          .findings = totals.findings,
          .corpus = static_cast<std::size_t>(std::distance(begin(files), end(files))),
          .seconds = watch.seconds()};
}

}  // namespace fenceline::workflows::fuzz

#include "workflows/fuzz/fuzz.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "generator/kernels/grammar.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "runner/device.h"
#include "runner/isolation.h"
#include "support/error.h"
#include "support/process.h"
#include "workflows/fuzz/coverage.h"

namespace fenceline::cli {
namespace {

namespace fuzz = workflows::fuzz;

void add_fuzz_options(po::options_description& options) {
  auto add = options.add_options();
  add("seconds", po::value<double>()->value_name("S"), "how long to search (default 60)");
  add("programs", po::value<double>()->value_name("N"), "instead, judge N distinct programs");
  add("seed", po::value<std::uint64_t>()->default_value(1)->value_name("N"), "which programs");
  add("family", po::value<std::string>()->value_name("F"),
      "only programs of cycles, async, hopper, host, tearing, accesses or blackwell; or kernels, in place of litmus "
      "tests");
  add("corpus", po::value<std::string>()->default_value("fenceline-fuzz")->value_name("DIR"),
      "where the corpus and the findings are kept, and resumed from");
  add("device", po::value<int>()->value_name("N"), "the GPU that also judges (default: the first, if there is one)");
  add("no-gpu", "use no GPU, even if there is one");
  add("max-findings", po::value<double>()->default_value(20)->value_name("N"), "stop at this many");
  add("libfuzzer", po::value<std::string>()->value_name("PATH"), "search by code coverage, with this judges_fuzzer");
}

std::optional<int> gpu_for_fuzzing(const Invocation& invocation) try {
  if (invocation.has("no-gpu") && invocation.has("device")) throw InputError("give --device or --no-gpu, not both");
  if (invocation.has("no-gpu")) return std::nullopt;
  const int index = invocation.has("device") ? invocation.get<int>("device") : 0;
  runner::run_isolated([&] { return runner::describe_device({.index = index}).name; }, 60);
  return index;
} catch (const Unavailable&) {
  if (invocation.has("device")) throw;
  return std::nullopt;
}

fuzz::Options fuzz_options_of(const Invocation& invocation) {
  if (invocation.has("programs") && (invocation.has("seconds") || invocation.has("libfuzzer"))) {
    throw InputError("--programs goes with neither --seconds nor --libfuzzer; drop one");
  }
  fuzz::Options options{.seed = invocation.get<std::uint64_t>("seed"),
                        .folder = invocation.get<std::string>("corpus"),
                        .gpu = gpu_for_fuzzing(invocation),
                        .most_findings = static_cast<std::size_t>(positive_option(invocation, "max-findings", 1e6))};
  if (invocation.has("seconds")) options.seconds = positive_option(invocation, "seconds", 1e8);
  if (invocation.has("programs")) options.programs = std::ceil(positive_option(invocation, "programs", 1e12));
  if (invocation.has("family")) {
    const auto& name = invocation.get<std::string>("family");
    options.family = generator::family_named(name);
    options.of_kernels = name == "kernels";
    if (!options.family && !options.of_kernels)
      throw InputError(
          fmt::format("--family {}: use cycles, async, hopper, host, tearing, accesses, blackwell or kernels", name));
  }
  return options;
}

void print_fuzz_finding(const fuzz::Finding& finding, bool json) {
  const std::string replay = "fenceline fuzz " + shell_quoted(finding.replayed_as);
  if (json) {
    return print_record({{"kind", finding.kind},
                         {"detail", finding.detail},
                         {"instructions", finding.instructions},
                         {"file", finding.file.string()},
                         {"text", finding.text},
                         {"replay", replay}});
  }
  show_progress("");
  print_text(fmt::format("{}: {}\n{}replay: {}\n\n", finding.kind, finding.detail, finding.text, replay));
}

void print_fuzz_totals(const fuzz::Totals& totals, bool on_gpu, bool json) {
  if (json) {
    return print_record({{"programs", totals.programs},
                         {"findings", totals.findings},
                         {"seconds", totals.seconds},
                         {"corpus", totals.corpus},
                         {"hardware", on_gpu},
                         {"tallies", totals.tallies}});
  }
  show_progress("");
  fmt::print("{} programs in {:.0f} s, {}: {} findings\n", totals.programs, totals.seconds,
             on_gpu ? "with a GPU" : "with no GPU", totals.findings);
  for (const auto& [name, count] : totals.tallies) fmt::print("{:>10}  {}\n", count, name);
}

Status add_given_programs(const std::vector<std::string>& inputs, fuzz::Options& options) {
  if (inputs.empty()) return Status::Fine;
  const auto is_kernel = [](const std::string& input) { return input.starts_with(kernels::kKernelNameStart); };
  options.of_kernels = std::ranges::any_of(inputs, is_kernel);
  if (!options.of_kernels) {
    return for_each_test(inputs, [&](const std::string& name) {
      options.given.push_back(litmus::print(litmus::load_test(name)));
      return Status::Fine;
    });
  }
  if (!std::ranges::all_of(inputs, is_kernel)) throw InputError("give litmus tests or the names of kernels, not both");
  for (const std::string& name : inputs) options.given.push_back(kernels::kernel_named(name).name);
  return Status::Fine;
}

Status run_fuzz(const Invocation& invocation) {
  fuzz::Options options = fuzz_options_of(invocation);
  const Status status = add_given_programs(invocation.inputs, options);
  if (!invocation.inputs.empty() && options.given.empty()) return status;
  const auto progress = [](const fuzz::Totals& totals) {
    show_progress(
        fmt::format("{} programs, {} in the corpus, {} findings", totals.programs, totals.corpus, totals.findings));
  };
  const fuzz::Listener listener{[&](const fuzz::Finding& finding) { print_fuzz_finding(finding, invocation.json); },
                                progress};
  const fuzz::Totals totals = invocation.has("libfuzzer") && options.given.empty()
                                  ? fuzz::run_by_coverage(invocation.get<std::string>("libfuzzer"), options, listener)
                                  : fuzz::run(options, listener);
  print_fuzz_totals(totals, options.gpu.has_value() && !invocation.has("libfuzzer"), invocation.json);
  return worse(status, totals.findings > 0 ? Status::Finding : Status::Fine);
}

const Registration kFuzzCommand({"fuzz", "[TEST...]",
                                 "Set the judges against each other, on mutants or the tests given", add_fuzz_options,
                                 run_fuzz});

}  // namespace
}  // namespace fenceline::cli

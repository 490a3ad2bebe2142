#include "cli/check_options.h"

#include <fmt/core.h>

#include "cli/launch_options.h"

namespace fenceline::cli {

void add_check_options(po::options_description& options) {
  const checker::Options usual;
  const auto count = [](std::uint64_t value) {
    return po::value<std::string>()->value_name("N")->default_value(std::to_string(value));
  };
  add_launch_options(options);
  auto add = options.add_options();
  add("launches", po::value<std::string>()->value_name("FILE"), "many kernels and shapes, as JSON Lines");
  add("strict", po::bool_switch(), "count notes as hazards");
  add("max-steps", count(usual.most_steps), "warp instructions in one schedule; beyond any limit there is no verdict");
  add("max-threads", count(usual.most_threads), "threads in a launch");
  add("max-memory", count(usual.most_memory_bytes >> 20), "MiB for the memory of a launch and its history");
  add("schedules", po::value<std::string>()->value_name("N"), "schedules to try where the order of threads can matter");
  add("seed", count(usual.seed), "chooses those schedules");
}

workflows::CheckSettings check_settings_of(const Invocation& invocation) {
  const auto count = [&](const char* name, std::uint64_t least, std::uint64_t most) {
    return runner::parse_count(invocation.get<std::string>(name), fmt::format("--{}", name), least, most);
  };
  workflows::CheckSettings settings;
  settings.launches.command_line = launch_options_of(invocation);
  if (invocation.has("launches")) {
    settings.launches.entries = runner::LaunchIndex(runner::read_launch_file(invocation.get<std::string>("launches")));
  }
  settings.checker.on_progress = [](const std::string& text) { show_progress(text); };
  settings.checker.strict = invocation.get<bool>("strict");
  settings.checker.most_steps = count("max-steps", 1, std::uint64_t{1} << 48);
  settings.checker.most_threads = count("max-threads", 1, 1 << 30);
  settings.checker.most_memory_bytes = count("max-memory", 1, 1 << 24) << 20;
  settings.checker.seed = count("seed", 0, ~std::uint64_t{0});
  if (invocation.has("schedules")) settings.checker.schedules = count("schedules", 1, 1'000'000);
  return settings;
}

double seconds_of(const Invocation& invocation) {
  const double seconds = invocation.get<double>("seconds");
  if (seconds > 0 && seconds <= 1e6) return seconds;
  throw InputError(fmt::format("--seconds must be above 0 and at most 1000000, not {}", seconds));
}

void tell_of_unused_entries(const std::string& baseline, std::size_t count) {
  if (count > 0)
    fmt::print(stderr, "{}: {} of its findings did not occur; --write-baseline drops them\n", baseline, count);
}

Status status_of(checker::Verdict verdict) {
  if (verdict == checker::Verdict::Clean) return Status::Fine;
  return verdict == checker::Verdict::Hazard ? Status::Finding : Status::NoVerdict;
}

}  // namespace fenceline::cli

#include "cli/confirm_options.h"

#include <fmt/core.h>

#include "cli/check_options.h"
#include "cli/run_options.h"

namespace fenceline::cli {

void add_confirm_options(po::options_description& options) {
  auto add = options.add_options();
  add("confirm", "run a kernel with a hazard on a GPU, and compare its output with the repaired kernel's");
  add("against", po::value<std::string>()->value_name("FILE"), "with --confirm: compare with this kernel instead");
  add("seconds", po::value<double>()->value_name("S"), "with --confirm: time on the GPU (default 1)");
  add("device", po::value<int>()->value_name("N"), "with --confirm: which GPU (default 0)");
  add("backend", po::value<std::string>()->value_name("B"),
      "for a program or --confirm: cuda, or sim for the simulator");
}

std::optional<workflows::ConfirmSettings> confirm_settings_of(const Invocation& invocation) {
  if (!invocation.has("confirm")) {
    for (const char* option : {"against", "seconds", "device", "backend"}) {
      const bool is_for_program = !invocation.program.empty() && std::string_view(option) == "backend";
      if (invocation.has(option) && !is_for_program)
        throw InputError(fmt::format("--{} goes with --confirm; add that", option));
    }
    return std::nullopt;
  }
  workflows::ConfirmSettings settings;
  if (invocation.has("seconds")) settings.seconds = seconds_of(invocation);
  if (invocation.has("device")) settings.device.index = checked_device_number(invocation.get<int>("device"));
  if (invocation.has("backend")) settings.device.backend = backend_named(invocation.get<std::string>("backend"));
  if (settings.device.backend == runner::Backend::Hip)
    throw InputError("--confirm runs PTX; use --backend cuda or sim");
  if (invocation.has("against"))
    settings.against = workflows::read_kernel_source(invocation.get<std::string>("against"));
  return settings;
}

}  // namespace fenceline::cli

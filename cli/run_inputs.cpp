#include "cli/run_inputs.h"

#include <fmt/core.h>

#include "cli/launch_options.h"
#include "support/parallel.h"
#include "support/process.h"

namespace fenceline::cli {

workflows::GivenLaunch given_launch_of(const Invocation& invocation) {
  workflows::GivenLaunch given{launch_options_of(invocation)};
  for (const runner::LaunchOptionInfo& option : runner::launch_option_table()) {
    if (!invocation.has(option.name)) continue;
    for (const std::string& value : invocation.get<std::vector<std::string>>(option.name)) {
      given.words += fmt::format(" --{} {}", option.name, shell_quoted(value));
    }
  }
  return given;
}

Status for_each_run_input(const std::vector<std::string>& arguments, const Invocation& invocation,
                          const std::function<void(const std::string& test)>& take_litmus,
                          const std::function<void(workflows::SelfCheck check)>& take_kernel) {
  const workflows::GivenLaunch given = given_launch_of(invocation);
  Status status = Status::Fine;
  const auto attempt = [&](const auto& work) {
    status = worse(status, reporting_errors([&] { return work(), Status::Fine; }));
  };
  std::vector<std::string> inputs;
  for (const std::string& argument : arguments) {
    attempt([&] { std::ranges::move(workflows::expand_run_input(argument, given), std::back_inserter(inputs)); });
  }

  using Checks = std::vector<workflows::SelfCheck>;
  const auto prepare = [&](std::size_t index) {
    if (!workflows::names_kernel(inputs[index])) return Checks();
    if (invocation.has("settings")) throw InputError({inputs[index]}, "a kernel has no settings; drop --settings");
    return workflows::prepare_self_checks(inputs[index], given);
  };
  in_parallel(inputs.size(), prepare, [&](std::size_t index, std::future<Checks>& checks) {
    if (!workflows::names_kernel(inputs[index])) return attempt([&] { take_litmus(inputs[index]); });
    show_progress(fmt::format("[{}/{}] checking {}", index + 1, inputs.size(), inputs[index]));
    checks.wait();
    show_progress("");
    attempt([&] {
      std::ranges::for_each(checks.get(), [&](workflows::SelfCheck& check) { take_kernel(std::move(check)); });
    });
  });
  return status;
}

}  // namespace fenceline::cli

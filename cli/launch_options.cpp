#include "cli/launch_options.h"

namespace fenceline::cli {

void add_launch_options(po::options_description& options) {
  for (const runner::LaunchOptionInfo& option : runner::launch_option_table()) {
    const std::string names = option.letter == 0 ? option.name : std::string(option.name) + "," + option.letter;
    options.add_options()(names.c_str(), po::value<std::vector<std::string>>()->value_name(option.value), option.help);
  }
}

runner::LaunchOptions launch_options_of(const Invocation& invocation) {
  runner::LaunchOptions options;
  for (const runner::LaunchOptionInfo& option : runner::launch_option_table()) {
    if (!invocation.has(option.name)) continue;
    for (const std::string& value : invocation.get<std::vector<std::string>>(option.name)) {
      runner::apply_launch_option(options, option.name, value, {});
    }
  }
  return options;
}

}  // namespace fenceline::cli

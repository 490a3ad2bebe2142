#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/command.h"
#include "support/error.h"

namespace fenceline::cli {

// --format, which must be one of `choices`, or "json" under --json.
inline std::string output_format_of(const Invocation& invocation, const std::vector<std::string>& choices) {
  const std::string& format = invocation.get<std::string>("format");
  if (std::ranges::count(choices, format) == 0) {
    throw InputError(fmt::format("--format is {} or {}, not '{}'", fmt::join(choices.begin(), choices.end() - 1, ", "),
                                 choices.back(), format));
  }
  if (invocation.json && format != "json" && !invocation.options["format"].defaulted()) {
    throw InputError(fmt::format("--json and --format {} both claim standard output; give one", format));
  }
  return invocation.json ? "json" : format;
}

}  // namespace fenceline::cli

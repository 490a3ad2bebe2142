#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <string_view>

#include "cli/command.h"
#include "support/error.h"

namespace fenceline::cli {

// Throws InputError if one of the options was given. `why` reads on from its name.
inline void refuse_options(const Invocation& invocation, std::initializer_list<const char*> names,
                           std::string_view why) {
  for (const char* name : names) {
    if (invocation.has(name)) throw InputError(fmt::format("--{} {}", name, why));
  }
}

}  // namespace fenceline::cli

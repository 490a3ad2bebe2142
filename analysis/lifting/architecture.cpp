#include "analysis/lifting/architecture.h"

#include <fmt/core.h>

#include <charconv>

#include "support/error.h"

namespace fenceline::lifting {

Architecture architecture_named(const std::string& name) {
  const std::string processor = name.substr(0, name.find(':'));
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789:+-") == std::string::npos) {
    if (processor == "gfx90a") return {name, Isa::Gfx90a};
    // LLVM gives each of these groups one table of code sequences.
    if (processor == "gfx942" || processor == "gfx950") return {name, Isa::Gfx942};
    const auto is_of = [&](std::string_view family) { return processor.size() == 7 && processor.starts_with(family); };
    if (is_of("gfx101") || is_of("gfx103")) return {name, Isa::Gfx10};
    if (is_of("gfx110") || is_of("gfx115")) return {name, Isa::Gfx11};
    if (is_of("gfx120")) return {name, Isa::Gfx12};
  }
  if (int sm = 0; name.starts_with("sm_")) {
    const std::string_view suffix = std::from_chars(name.data() + 3, name.data() + name.size(), sm).ptr;
    if (sm >= 70 && sm < 1000 && (suffix.empty() || suffix == "a" || suffix == "f")) return {name, Isa::Ptx, sm};
  }
  throw InputError(fmt::format(
      "--arch {}: no memory model is known for it; use sm_70 or later, gfx90a, gfx942, gfx950, or gfx1010 to gfx1201",
      name));
}

}  // namespace fenceline::lifting

#include "analysis/ptx/mangling.h"

#include <charconv>
#include <cstddef>

namespace fenceline::ptx {

std::string plain_name_of(std::string_view mangled) {
  if (!mangled.starts_with("_Z")) return std::string(mangled);
  const bool is_nested = mangled.starts_with("_ZN");
  mangled.remove_prefix(is_nested ? 3 : 2);
  std::string plain;
  do {
    if (mangled.starts_with('L')) mangled.remove_prefix(1);
    std::size_t length = 0;
    const std::size_t digits =
        std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr - mangled.data();
    if (length == 0 || length > mangled.size() - digits) break;
    if (!plain.empty()) plain += "::";
    plain += mangled.substr(digits, length);
    mangled.remove_prefix(digits + length);
  } while (is_nested);
  return plain;
}

}  // namespace fenceline::ptx

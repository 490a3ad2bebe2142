#include "analysis/ptx/module.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>

namespace fenceline::ptx {
namespace {

// "ns::add" for _ZN2ns3addIiEEvPi: the names that open an Itanium mangling.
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

std::string list_of(const std::vector<const Function*>& kernels) {
  constexpr std::size_t kMostListed = 12;
  std::string list;
  for (std::size_t at = 0; at < std::min(kernels.size(), kMostListed); ++at) {
    list += (at == 0 ? "" : ", ") + kernels[at]->name;
  }
  return kernels.size() > kMostListed ? fmt::format("{} and {} more", list, kernels.size() - kMostListed) : list;
}

}  // namespace

std::vector<const Function*> Module::kernels() const {
  std::vector<const Function*> found;
  for (const Function& function : functions) {
    if (function.is_kernel && function.has_body) found.push_back(&function);
  }
  return found;
}

const Function& Module::kernel(std::string_view name) const {
  const std::vector<const Function*> all = kernels();
  if (all.empty()) throw InputError({file}, "there is no kernel (.entry) here; is the file cut short?");
  std::vector<const Function*> fitting;
  for (const Function* candidate : all) {
    if (candidate->name == name) return *candidate;
    const std::string plain = plain_name_of(candidate->name);
    if (name.empty() || plain == name || plain.ends_with("::" + std::string(name))) fitting.push_back(candidate);
  }
  if (fitting.size() == 1) return *fitting.front();
  if (fitting.empty()) {
    throw InputError({file}, fmt::format("there is no kernel '{}'; give --kernel one of: {}", name, list_of(all)));
  }
  throw InputError({file}, fmt::format("several kernels fit; give --kernel one of: {}", list_of(fitting)));
}

SourcePosition Module::position_of(const Instruction& instruction) const {
  return {file, instruction.line, instruction.column};
}

std::vector<SourcePosition> Module::source_chain(const Instruction& instruction) const {
  std::vector<SourcePosition> chain;
  for (int at = instruction.location; at != kNone; at = locations[at].inlined_at) {
    const Location& location = locations[at];
    const auto name = files.find(location.file);
    if (name != files.end() && location.line > 0) chain.push_back({name->second, location.line, location.column});
  }
  return chain;
}

}  // namespace fenceline::ptx

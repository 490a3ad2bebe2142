#include "analysis/ptx/module.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "analysis/ptx/mangling.h"

namespace fenceline::ptx {
namespace {

std::string list_of(const std::vector<const Function*>& kernels) {
  constexpr std::size_t kMostListed = 12;
  constexpr std::size_t kLongestName = 80;
  std::string list;
  for (std::size_t at = 0; at < std::min(kernels.size(), kMostListed); ++at) {
    const std::string& name = kernels[at]->name;
    const std::string plain = plain_name_of(name);
    const auto is_namesake = [&](const Function* other) { return plain_name_of(other->name) == plain; };
    const bool may_shorten = name.size() > kLongestName && std::ranges::count_if(kernels, is_namesake) == 1;
    list += (at == 0 ? "" : ", ") + (may_shorten ? plain : name);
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

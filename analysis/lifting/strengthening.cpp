#include "analysis/lifting/strengthening.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/lifting/amd_rules.h"
#include "litmus/traits.h"

namespace fenceline::lifting {

std::set<std::string> needless_strength(const litmus::Thread& source, const LiftedKernel& kernel, Isa isa) {
  using litmus::Op;
  using litmus::Order;
  using litmus::Scope;
  Scope widest = Scope::None;
  Scope widest_ordering = Scope::None;
  bool has_seq_cst = false;
  for (const litmus::Instruction& instruction : source.code) {
    widest = std::max(widest, instruction.scope);
    if (synchronizes(instruction.order)) widest_ordering = std::max(widest_ordering, instruction.scope);
    if (instruction.op == Op::BarrierSync && isa != Isa::Ptx) widest_ordering = std::max(widest_ordering, Scope::Cta);
    has_seq_cst |= instruction.order == Order::Sc;
  }
  const auto beyond = [](Scope scope, const char* thing) {
    constexpr std::array kNames{"", "block", "cluster", "device", "system"};
    return scope == Scope::None
               ? fmt::format("the source has no {}", thing)
               : fmt::format("the source's widest {} has {} scope", thing, kNames.at(static_cast<std::size_t>(scope)));
  };
  std::set<std::string> notes;
  for (std::size_t index = 0; index < kernel.code.size(); ++index) {
    const litmus::Instruction& lifted = kernel.code[index];
    const AmdEffect& effect = kernel.origins[index].effect;
    const std::string& text = kernel.origins[index].text;
    if (!litmus::is_access_or_fence(lifted.op)) continue;
    const std::string name = lifted.op == Op::Fence ? text : text.substr(0, text.find(' '));
    const bool flushes_too_much =
        (effect.invalidates & ~caches_to_invalidate(isa, kernel.splits_workgroups, widest_ordering)) != 0 ||
        effect.writes_back > widest_ordering;
    // Only gfx942 and gfx12 tell every scope apart. On the first no access is narrower than the workgroup, nor an
    // atomic than the agent.
    const Scope least = isa == Isa::Ptx                                   ? Scope::None
                        : isa == Isa::Gfx12                               ? Scope::Cta
                        : isa != Isa::Gfx942                              ? Scope::Sys
                        : lifted.op == Op::Load || lifted.op == Op::Store ? Scope::Cta
                                                                          : Scope::Gpu;
    if (flushes_too_much || (synchronizes(lifted.order) && lifted.scope > widest_ordering)) {
      notes.insert(fmt::format("'{}' is stronger than needed: {}", name, beyond(widest_ordering, "ordering")));
    } else if (lifted.order == Order::Sc && !has_seq_cst) {
      notes.insert(fmt::format("'{}' is stronger than needed: the source has nothing seq_cst", name));
    } else if (lifted.scope > std::max(widest, least) && lifted.location < kernel.globals) {
      notes.insert(fmt::format("'{}' is wider than needed: {}", name, beyond(widest, "atomic")));
    }
  }
  return notes;
}

}  // namespace fenceline::lifting

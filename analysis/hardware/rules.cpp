#include "analysis/hardware/rules.h"

#include <array>

namespace fenceline::hardware {

RuleText text_of(Rule rule) {
  switch (rule) {
    case Rule::WholeWord: return {"whole-word", "an aligned access of up to 16 bytes takes effect all at once"};
    case Rule::Coherent: return {"coherent", "weak accesses to one location keep one order, as strong ones do"};
    case Rule::OneMultiprocessor:
      return {
          "one-multiprocessor",
          "a block's threads see each other's accesses in order, save those that shared memory or a cache can delay"};
    case Rule::SamePath: return {"same-path", "a block's accesses to one location reach it in the order of issue"};
    case Rule::LoadWaits:
      return {"load-waits", "nothing after an acquire or a dependency starts before the load has returned"};
    case Rule::FullFence:
      return {"full-fence", "a release or a fence of GPU scope waits until all earlier accesses have taken effect"};
    case Rule::CumulativeFence:
      return {"cumulative-fence", "such a fence also waits until everyone can see the writes that it has read"};
    case Rule::UnscopedAccess:
      return {"unscoped-access", "stores, atomics and loads that miss L1 meet in L2, however narrow their scope"};
    case Rule::CompletedAccess:
      return {"completed-access", "an access that is known to be done is so for every proxy, with no proxy fence"};
    case Rule::BulkInOrder:
      return {"bulk-in-order",
              "a block's bulk copies read their sources, and reach global memory, in the order of issue"};
    case Rule::WidenedScope: return {"widened-scope", "the assembler turns .cluster scope into .gpu"};
    case Rule::ExtraWait: break;
  }
  return {"extra-wait", "the assembler waits for a load where PTX does not ask it to, as CUDA 13 does at a .cta fence"};
}

std::string_view meaning_of(std::string_view name) {
  for (int rule = 0; rule <= static_cast<int>(Rule::ExtraWait); ++rule) {
    if (const RuleText text = text_of(static_cast<Rule>(rule)); text.name == name) return text.meaning;
  }
  return "";
}

std::span<const Rule> rules_of(int arch) {
  using enum Rule;
  static constexpr std::array kHopper{WholeWord,       Coherent,    OneMultiprocessor, SamePath,
                                      LoadWaits,       FullFence,   CumulativeFence,   UnscopedAccess,
                                      CompletedAccess, BulkInOrder, WidenedScope,      ExtraWait};
  return arch == 90 ? std::span<const Rule>(kHopper) : std::span<const Rule>();
}

}  // namespace fenceline::hardware

// What an assembler and a GPU do beyond what PTX promises. These are observations and no guarantees: each was drawn up
// from runs on that architecture, and an outcome that shows against one refutes it.
#pragma once

#include <span>
#include <string_view>

namespace fenceline::hardware {

// An outcome is credited to the first rule with which, and with those before it, it cannot happen.
enum class Rule {
  WholeWord,
  Coherent,
  OneMultiprocessor,
  SamePath,
  LoadWaits,
  FullFence,
  CumulativeFence,
  UnscopedAccess,
  CompletedAccess,
  BulkInOrder,
  WidenedScope,
  ExtraWait,
};

struct RuleText {
  std::string_view name;
  std::string_view meaning;
};

RuleText text_of(Rule rule);

// Empty for a name that no rule has, as in the store of a later release.
std::string_view meaning_of(std::string_view name);

// In order. Empty for an architecture that has not been measured; 90 stands for sm_90.
std::span<const Rule> rules_of(int arch);

// Whether it is the assembler's choice, so that another release might not hide the outcome.
constexpr bool is_of_assembler(Rule rule) { return rule >= Rule::WidenedScope; }

}  // namespace fenceline::hardware

#include "workflows/fuzz/known_differences.h"

#include <algorithm>

namespace fenceline::workflows::fuzz {
namespace {

using litmus::Op;

// The other access only reads the location, so the two race only if the compare-and-swap writes.
bool needs_swap_to_write(const litmus::Test& test, const model::Site& swap, const model::Site& other, int location) {
  const litmus::Instruction& atomic = test.threads[swap.thread].code[swap.index];
  const litmus::Instruction& access = test.threads[other.thread].code[other.index];
  const auto is_swap = [](const litmus::Instruction& each) {
    return each.op == Op::Atomic && each.operation == litmus::Operator::Cas;
  };
  return is_swap(atomic) &&
         (access.op == Op::Load || access.op == Op::Wgmma || access.source == location || is_swap(access));
}

// PTX has no red that acquires, so the checker's kernel has an atom there, whose read can be part of a pattern.
bool is_mended_by_atoms(litmus::Test test) {
  constexpr int kUnusedRegister = 9999;
  bool changed = false;
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      const bool acquires = instruction.order == litmus::Order::Acquire || instruction.order == litmus::Order::AcqRel;
      if (instruction.op != Op::Reduction || !acquires) continue;
      instruction.op = Op::Atomic;
      instruction.result = kUnusedRegister;
      changed = true;
    }
  }
  return changed && !model::judge_until(test, {.race = true}).racy;
}

}  // namespace

std::string known_difference(const litmus::Test& test, const model::Judgement& judgement,
                             const checker::Report& report) {
  if (const std::optional<model::Race>& race = judgement.race;
      race && (needs_swap_to_write(test, race->first, race->second, race->location) ||
               needs_swap_to_write(test, race->second, race->first, race->location))) {
    return "a failed compare-and-swap writes";
  }
  if (judgement.racy && is_mended_by_atoms(test)) return "a red that acquires becomes an atom";
  if (report.hazards.empty()) {
    const model::Judgement in_order =
        model::judge_until(test, {.race = true, .hang = true, .only_interleavings = true});
    if (!in_order.racy && !in_order.stuck_at) return "the fault needs a reordering";
  }
  const auto is_miscount = [](const checker::Finding& hazard) {
    return hazard.kind == checker::Kind::WrongExpectedBytes;
  };
  if (!report.hazards.empty() && std::ranges::all_of(report.hazards, is_miscount)) {
    return "a wrong byte count that does no harm";
  }
  return "";
}

}  // namespace fenceline::workflows::fuzz

#include "generator/harness/flipping.h"

#include <algorithm>
#include <cstdint>
#include <set>

#include "litmus/sizes.h"

namespace fenceline::harness {

bool can_flip_values(const litmus::Test& test) {
  std::set<int> stored;
  std::set<litmus::Variable> loaded;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    for (const litmus::Instruction& each : test.threads[thread].code) {
      const bool fits = each.op == litmus::Op::Store
                            ? !each.operands[0].is_register() && stored.insert(each.location).second
                            : each.op == litmus::Op::Fence ||
                                  (each.op == litmus::Op::Load && loaded.insert({thread, each.result}).second);
      if (!fits) return false;
    }
  }
  return litmus::is_word_sized(test) && !has_alias(test) &&
         std::ranges::all_of(litmus::observed_variables(test),
                             [&](litmus::Variable variable) { return loaded.contains(variable); });
}

std::string write_flipped(emit::PtxText& text, const litmus::Test& test, int location, const std::string& value) {
  for (const litmus::Thread& thread : test.threads) {
    for (const litmus::Instruction& each : thread.code) {
      if (each.op != litmus::Op::Store || each.location != location) continue;
      const auto difference = static_cast<std::uint32_t>(each.operands[0].constant ^ test.locations[location].initial);
      return text.word("xor.b32", text.word("mul.lo.u32", text.parameter("flip"), difference), value);
    }
  }
  return value;
}

int source_of(const litmus::Test& test, litmus::Variable reg) {
  return std::ranges::find(test.threads[reg.thread].code, reg.index, &litmus::Instruction::result)->location;
}

}  // namespace fenceline::harness

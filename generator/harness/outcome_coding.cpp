#include "generator/harness/outcome_coding.h"

#include <algorithm>

#include "generator/harness/warpgroup.h"
#include "litmus/flow.h"
#include "litmus/sizes.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Value;
using ValueSet = std::set<Value>;

constexpr std::uint64_t kMostBins = 1 << 20;
constexpr std::uint32_t kMostCodesInAByte = 255;
constexpr std::uint32_t kMostBinsInRegisters = 16;

// The constants that can reach each location through stores and copies.
std::vector<ValueSet> constants_by_location(const litmus::Test& test) {
  std::vector<ValueSet> constants;
  for (const litmus::Location& location : test.locations) constants.push_back({location.initial});
  const auto at = [&](int location) -> ValueSet& { return constants[litmus::physical_location(test, location)]; };
  for (std::size_t pass = 0; pass < test.locations.size(); ++pass) {
    for (const litmus::Thread& thread : test.threads) {
      for (const Instruction& instruction : thread.code) {
        if (instruction.source != kNone) {
          at(instruction.location).merge(ValueSet(at(instruction.source)));
        } else if ((instruction.op == litmus::Op::Store || instruction.op == litmus::Op::TmemStore) &&
                   !instruction.operands[0].is_register()) {
          at(instruction.location).insert(instruction.operands[0].constant);
        }
      }
    }
  }
  for (int location = 0; location < std::ssize(test.locations); ++location)
    constants[location] = ValueSet(at(location));
  return constants;
}

void add_compared_constants(const litmus::Predicate& predicate, litmus::Variable variable, ValueSet& values) {
  if (predicate.left.variable == variable && !predicate.right.variable) values.insert(predicate.right.constant);
  if (predicate.right.variable == variable && !predicate.left.variable) values.insert(predicate.left.constant);
  for (const litmus::Predicate& part : predicate.parts) add_compared_constants(part, variable, values);
}

ValueSet likely_values(const litmus::Test& test, const std::vector<ValueSet>& constants, litmus::Variable variable) {
  ValueSet values = variable.is_register() ? ValueSet() : constants[variable.index];
  add_compared_constants(test.predicate, variable, values);
  if (!variable.is_register()) return values;
  for (const Instruction& instruction : test.threads[variable.thread].code) {
    if (instruction.result == variable.index && instruction.location != kNone) {
      values.merge(ValueSet(constants[instruction.location]));
    }
  }
  return values;
}

void require_byte_values(const std::vector<ValueSet>& constants, const OutcomeCoding& coding) {
  const auto fits = [](const auto& values) { return *values.begin() >= 0 && *values.rbegin() <= kLargestWgmmaValue; };
  if (!std::ranges::all_of(constants, fits) ||
      !std::ranges::all_of(coding.digits, fits, &OutcomeCoding::Digit::values)) {
    throw Unsupported("the harness's wgmma and mma read one byte, so the test's values must lie between 0 and 255");
  }
}

void add_part(OutcomeCoding& coding, int thread, bool may_give_up) {
  OutcomeCoding::Part part{.thread = thread, .weight = coding.bins, .offset = coding.result_bytes};
  for (OutcomeCoding::Digit& digit : coding.digits) {
    if (digit.thread != thread) continue;
    const std::uint64_t radix = digit.values.size() + 1;
    if (coding.bins * radix > kMostBins) {
      throw Unsupported("its outcomes need more than 2^20 histogram bins; name fewer variables in the condition");
    }
    digit.weight = part.codes;
    part.codes *= radix;
    coding.bins *= radix;
  }
  if (part.codes == 1 && !may_give_up) return;
  part.bytes = thread == kNone ? 0 : part.codes <= kMostCodesInAByte ? 1 : 4;
  coding.result_bytes += part.bytes;
  coding.parts.push_back(part);
}

}  // namespace

const OutcomeCoding::Part* OutcomeCoding::part_of(int thread) const {
  const auto part = std::ranges::find(parts, thread, &Part::thread);
  return part == parts.end() ? nullptr : &*part;
}

litmus::Outcome OutcomeCoding::decode(std::uint32_t bin, std::span<const Value> strays) const {
  litmus::Outcome outcome;
  for (const Digit& digit : digits) {
    const std::size_t index = bin / part_of(digit.thread)->weight / digit.weight % (digit.values.size() + 1);
    outcome.push_back(index < digit.values.size() ? digit.values[index]
                                                  : litmus::truncated(strays[outcome.size()], digit.bytes));
  }
  return outcome;
}

bool OutcomeCoding::has_stray(const litmus::Outcome& outcome) const {
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (!std::ranges::binary_search(digits[i].values, outcome[i])) return true;
  }
  return false;
}

OutcomeCoding choose_coding(const litmus::Test& test, const Layout& layout, const std::set<litmus::Outcome>& allowed) {
  OutcomeCoding coding;
  const std::vector<ValueSet> constants = constants_by_location(test);
  for (const litmus::Variable variable : litmus::observed_variables(test)) {
    ValueSet values = likely_values(test, constants, variable);
    const int bytes = std::max(litmus::bytes_of(test, variable), 4);
    std::erase_if(values, [&](Value value) { return value != litmus::truncated(value, bytes); });
    for (const litmus::Outcome& outcome : allowed) values.insert(outcome[coding.digits.size()]);
    if (values.empty()) values.insert(0);
    coding.digits.push_back(
        {.variable = variable,
         .values = {values.begin(), values.end()},
         .bytes = bytes,
         .thread = variable.is_register() ? variable.thread : layout.storage[variable.index].owner});
  }
  if (layout.has_warpgroups() || layout.target.parts == Parts::IntegerMma) require_byte_values(constants, coding);
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    const auto drains = [&](const Storage& storage) { return storage.owner == thread && storage.drained; };
    add_part(coding, thread, litmus::may_spin(test.threads[thread]) || std::ranges::any_of(layout.storage, drains));
  }
  add_part(coding, kNone, false);
  if (coding.parts.size() == 1 && coding.parts[0].thread != kNone && coding.bins <= kMostBinsInRegisters) {
    coding.count_words = static_cast<int>(coding.bins + 3) / 4;
  }
  return coding;
}

std::string write_digit(PtxText& text, const OutcomeCoding& coding, int digit, const std::string& value,
                        const std::string& code) {
  const std::vector<Value>& values = coding.digits[digit].values;
  const auto count = std::ssize(values);
  std::string index = std::to_string(count);
  const int bits = text.is_wide(value) ? 64 : 32;
  if (bits == 32 && values.back() - values.front() + 1 == count) {
    index = text.word("min.u32", text.word("sub.s32", value, values.front()), count);
  } else {
    for (int i = 0; i < count; ++i) {
      index = text.word("selp.b32", i, index, text.flag(fmt::format("setp.eq.s{}", bits), value, values[i]));
    }
  }
  const std::string is_stray = text.flag("setp.eq.u32", index, count);
  text.op("@{} st.global.u{} [{}+{}], {}", is_stray, bits, text.pointer("strays"), digit * sizeof(Value), value);
  return text.word("mad.lo.u32", index, coding.digits[digit].weight, code);
}

}  // namespace fenceline::harness

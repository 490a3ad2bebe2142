// Each multimem instruction is an ordinary one, done to every copy that its address stands for (PTX ISA 9.7.9.14).
#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/step.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

constexpr int kCombinationShift = 8;  // of ld_reduce's flags, which hold its Reduction there

// A buffer that has no copies is its own only one.
std::size_t copies_behind(const Step& step, int lane) {
  const std::vector<Region>& regions = step.machine.memory.regions();
  const std::size_t region = region_of(step.machine.memory.place_of(step.address(0, lane).bits));
  return region < regions.size() ? std::max<std::size_t>(regions[region].copies.size(), 1) : 1;
}

void run_on_copies(Step& step, Mask lanes, std::size_t copies) {
  const Op& op = step.op;
  const Slot base = op.addresses[0].base;
  PerLane<Word> addresses;
  for (const int lane : Lanes{lanes}) addresses[lane] = step.word(base, lane);
  std::vector<PerLane<Word>> sums(op.out.size());
  const Mask others = step.lanes & ~lanes;
  step.lanes = lanes;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    step.multimem_copy = copy;
    op.on_each_copy(step);
    for (const int lane : Lanes{op.out.empty() ? 0 : step.lanes}) {
      for (std::size_t at = 0; at < op.out.size(); ++at) {
        const Word word = step.word(op.out[at], lane);
        const auto reduction = static_cast<Reduction>(op.flags >> kCombinationShift);
        sums[at][lane] = copy == 0 ? word : reduce(reduction, op.type, sums[at][lane], word);
        step.set(op.out[at], lane, op.out[at] == base && copy + 1 < copies ? addresses[lane] : sums[at][lane]);
      }
    }
  }
  step.lanes |= others;
}

void run_multimem(Step& step) {
  for_each_group(
      step.lanes, [&](int lane) { return copies_behind(step, lane); },
      [&](Mask group) { run_on_copies(step, group, copies_behind(step, first_lane(group))); });
}

void decode_as(Decoder& decoder, std::string_view ordinary) {
  find_opcode(ordinary)->decode(decoder);
  decoder.op.on_each_copy = decoder.op.run;
  decoder.op.run = run_multimem;
}

void decode_multimem_load(Decoder& decoder) {
  decoder.op.flags = static_cast<int>(need_reduction(decoder)) << kCombinationShift;
  decoder.take_starting_with("acc::");
  decode_as(decoder, "ld");
}

void decode_multimem_reduction(Decoder& decoder) {
  decode_as(decoder, "red");
  if (decoder.op.scope == Scope::Gpu && !contains(decoder.opcode(), ".gpu")) decoder.op.scope = Scope::Sys;
}

void decode_multimem_bulk_reduction(Decoder& decoder) {
  decode_as(decoder, "cp.reduce.async.bulk");
  decoder.op.scope = Scope::Sys;
}

}  // namespace

OpcodeFamily multimem_opcodes() {
  constexpr std::string_view kCopies = "A buffer that is not known to have copies on other GPUs is the only one.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"multimem.ld_reduce", decode_multimem_load, Category::Access, Fidelity::Exact, kCopies},
      {"multimem.st", [](Decoder& decoder) { decode_as(decoder, "st"); }, Category::Access, Fidelity::Exact, kCopies},
      {"multimem.red", decode_multimem_reduction, Category::Access, Fidelity::Exact, kCopies},
      {"multimem.cp.async.bulk", [](Decoder& decoder) { decode_as(decoder, "cp.async.bulk"); }, Category::Access,
       Fidelity::Exact, kCopies},
      {"multimem.cp.reduce.async.bulk", decode_multimem_bulk_reduction, Category::Access, Fidelity::Exact, kCopies},
  });
  return {"Multimem", kOpcodes};
}

}  // namespace fenceline::interpreter

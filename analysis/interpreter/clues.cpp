// What a kernel's own instructions give away about the contents that it expects.
#include <algorithm>
#include <iterator>
#include <string_view>

#include "analysis/interpreter/guessing.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint8_t kComparisonsNotedPerOp = 2;
constexpr std::size_t kMostThresholds = 64;
constexpr std::size_t kMostVisitsPerOp = 256;

}  // namespace

Guesses Guesses::without_clues() const {
  Guesses copy = *this;
  copy.thresholds.clear();
  copy.visits.clear();
  return copy;
}

void Guesses::learn_from(const Guesses& run) {
  wants_tracing |= run.wants_tracing;
  wants_fills |= run.wants_fills;
  zero_words.insert(run.zero_words.begin(), run.zero_words.end());
  regions_with_zero_words.insert(run.regions_with_zero_words.begin(), run.regions_with_zero_words.end());
  zeroed = run.zeroed;
  for (const auto& [tag, found] : run.thresholds) {
    std::set<Threshold>& known = thresholds[tag];
    for (auto each = found.begin(); each != found.end() && known.size() < kMostThresholds; ++each) known.insert(*each);
  }
  for (const auto& [op, found] : run.visits) {
    std::vector<Visit>& known = visits[op];
    std::copy_n(found.begin(), std::min(found.size(), kMostVisitsPerOp - known.size()), std::back_inserter(known));
  }
  for (const int bit : Lanes{Mask{unformatted} & ~Mask{run.unformatted}}) formats[bit] = run.formats[bit];
  unformatted &= run.unformatted;
}

void note_comparison(const Step& step) {
  std::uint8_t& noted = step.machine.outcome.coverage[step.index].comparisons_noted;
  if (step.machine.guesses == nullptr || noted == kComparisonsNotedPerOp) return;
  const Type type = step.op.source_type;
  for (const int side : {0, 1}) {
    const Taint taint = step.taint(step.op.in[side]);
    const Taint other = step.taint(step.op.in[1 - side]);
    const Mask guessed = (other.buffers & kGuessedContents) != 0 ? other.loaded : 0;
    const Mask lanes = step.lanes & taint.loaded & ~guessed & ~other.unknown;
    if (lanes == 0 || (taint.buffers & kGuessedContents) == 0) continue;
    ++noted;
    std::set<Threshold>& known = step.machine.guesses->thresholds[taint.buffers & kGuessedContents];
    if (known.size() >= kMostThresholds) continue;
    const std::uint64_t bound = step.in(1 - side)[last_lane(lanes)];
    const Type as_signed{type.bits, true};
    known.insert({type.format, as_signed.extend(bound)});
    // While the contents are zeros, this finds the bound of `x + c` too, which is how a range is tested.
    if (!type.is_float() && step.machine.memory.holds_only_zeros())
      known.insert({type.format, as_signed.extend(bound - step.in(side)[last_lane(lanes)])});
  }
}

void note_format(const Step& step, Tag contents) {
  if (step.op.category == Category::Move) return;
  const std::string_view opcode = step.machine.program.instruction_of(step.index)->opcode;
  const Type type = opcode.starts_with("cvt") || opcode.starts_with("set") ? step.op.source_type : step.op.type;
  Guesses& guesses = *step.machine.guesses;
  for (const int bit : Lanes{Mask{contents} & guesses.unformatted}) guesses.formats[bit] = type.format;
  guesses.unformatted &= ~contents;
}

void note_input(Step& step, int lane, const Input& input) {
  if (!is_global(input.place) || step.machine.memory.regions()[region_of(input.place)].tag == 0) return;
  step.warp.inputs.resize(kWarpSize);
  Inputs& inputs = step.warp.inputs[lane];
  if (inputs.size() == Inputs::static_capacity) inputs.erase(inputs.begin());
  inputs.push_back(input);
}

void note_visit(const Step& step, int lane, Place place, bool writes) {
  Guesses& guesses = *step.machine.guesses;
  std::vector<Visit>& visits = guesses.visits[step.index];
  if (visits.size() == kMostVisitsPerOp) return;
  visits.push_back({place, std::uint64_t{step.warp.number} * kWarpSize + lane, guesses.fill, writes,
                    step.warp.inputs.empty() ? Inputs() : step.warp.inputs[lane]});
}

void start_at_zero(Step& step, Place place, std::uint32_t bytes) {
  Memory& memory = step.machine.memory;
  Guesses* guesses = step.machine.guesses;
  const Tag tag = is_global(place) ? memory.regions()[region_of(place)].tag : 0;
  if (guesses == nullptr || tag == 0) return;
  guesses->regions_with_zero_words.insert(region_of(place));
  // A word that contents chose means nothing to the next fill.
  if (!is_direct(step.other_address_tag)) {
    if (!guesses->zero_words.emplace(place, bytes).second) return;
    guesses->zeroed |= tag;
  }
  if (memory.is_untouched(place, bytes)) memory.zero(place, bytes, 0);
}

}  // namespace fenceline::interpreter

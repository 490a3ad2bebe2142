// Instructions whose result in a lane depends only on that lane's inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

using Bits = std::uint64_t;

template <typename Function, std::size_t... kInputs>
void map_inputs(Step& step, Function function, std::index_sequence<kInputs...> /*inputs*/) {
  const std::array<const Bits*, sizeof...(kInputs)> inputs{step.in(kInputs).data()...};
  Bits* const result = step.out(0).data();
  for_each_lane(step.lanes, [&](int lane) { result[lane] = function(inputs[kInputs][lane]...); });
  step.derive_results();
}

// Sets the first result to `function` of the first `kInputs` inputs.
template <std::size_t kInputs, typename Function>
void map_inputs(Step& step, Function function) {
  map_inputs(step, function, std::make_index_sequence<kInputs>{});
}

// `kFunction` takes the op's type, then the inputs.
template <std::size_t kInputs, auto kFunction>
void run_elementwise(Step& step) {
  map_inputs<kInputs>(step, [type = step.op.type](auto... inputs) -> Bits { return kFunction(type, inputs...); });
}

template <std::size_t kInputs, auto kFunction>
void use_elementwise(Decoder& decoder) {
  if (decoder.op.type.elements != 1) throw Unmodelled{};
  decoder.plain_operands(kInputs, decoder.op.type);
  decoder.op.run = run_elementwise<kInputs, kFunction>;
}

template <std::size_t kInputs, auto kFunction>
void decode_elementwise(Decoder& decoder) {
  decoder.op.type = decoder.need_type();
  use_elementwise<kInputs, kFunction>(decoder);
}

// The results are unknown in `lanes`, unless they already are for another reason. The simulator takes them as they are.
inline void distrust_results(Step& step, Mask lanes) {
  if (lanes == 0 || step.machine.schedule.simulates) return;
  const Tag tag = step.unknown_here();
  for (const Slot slot : step.op.out) step.warp.taints[slot].add(tag, lanes & ~step.warp.taints[slot].unknown);
}

}  // namespace fenceline::interpreter

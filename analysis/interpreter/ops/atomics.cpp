// atom and red.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/ops/floating_point.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

std::uint64_t reduce_floats(Reduction reduction, Type type, std::uint64_t old, std::uint64_t operand) {
  std::uint64_t result = 0;
  for (int shift = 0; shift < type.bits * type.elements; shift += type.bits) {
    const double left = decode_float(old >> shift, type.format);
    const double right = decode_float(operand >> shift, type.format);
    const double sum = type.bits == 64 ? left + right : sum_for_narrowing(left, right);
    const double value = reduction == Reduction::Minimum   ? std::fmin(left, right)
                         : reduction == Reduction::Maximum ? std::fmax(left, right)
                                                           : sum;
    result |= encode_float(value, type.format) << shift;
  }
  return result;
}

std::uint64_t reduce_integers(Reduction reduction, Type type, std::uint64_t old, std::uint64_t operand) {
  switch (reduction) {
    case Reduction::And: return old & operand;
    case Reduction::Or: return old | operand;
    case Reduction::Xor: return old ^ operand;
    case Reduction::Increment: return type.less(old, operand) ? old + 1 : 0;
    case Reduction::Decrement: return type.extend(old) == 0 || type.less(operand, old) ? operand : old - 1;
    case Reduction::Minimum: return type.less(old, operand) ? old : operand;
    case Reduction::Maximum: return type.less(old, operand) ? operand : old;
    default: return old + operand;
  }
}

constexpr std::size_t kMostAtomicWords = 8;

// Kernels load by atomicAdd(p, 0) and its like. That can come before the latest write, as a stale load does.
bool look_at_stale_value(Step& step, int lane, Place place) {
  const Op& op = step.op;
  if (!step.may_be_stale() || op.out.empty() || op.type.is_float() || releases(op.order)) return false;
  const auto reduction = static_cast<Reduction>(op.variant);
  const std::size_t words = op.out.size();
  const bool changes_nothing =
      reduction == Reduction::CompareAndSwap
          ? step.in(0)[lane] == step.in(words)[lane] && step.in(words - 1)[lane] == step.in(2 * words - 1)[lane]
          : step.in(0)[lane] == 0 && (reduction == Reduction::Add || reduction == Reduction::Or);
  if (!changes_nothing) return false;
  const MemoryAccess access{.reads = true,
                            .order = op.order,
                            .scope = op.scope,
                            .element_bytes = static_cast<std::uint8_t>(op.number),
                            .is_atomic = true};
  const std::optional<Halves> stale = step.machine.observer->stale_value(step.actor(bit_of(lane)), access, place);
  if (!stale) return false;
  step.observe(bit_of(lane), access, place, op.number);
  for (std::size_t half = 0; half < words; ++half) step.set(op.out[half], lane, (*stale)[half]);
  // The next look will end differently, so this is no spin.
  ++step.machine.progress;
  return true;
}

// The inputs are the operand's words, and for cas then those of the new value. `number` is the size of the access.
void update_atomically(Step& step, int lane, Place place) {
  const Op& op = step.op;
  Memory& memory = step.machine.memory;
  const auto reduction = static_cast<Reduction>(op.variant);
  const bool compares = reduction == Reduction::CompareAndSwap;
  const int bytes = std::min(op.type.bytes(), 8);
  const std::size_t words = op.number / bytes;
  start_at_zero(step, place, op.number);
  std::array<Word, kMostAtomicWords> olds{};
  bool writes = true;
  Tag decided_by = 0;
  for (std::size_t at = 0; at < words; ++at) {
    olds[at] = memory.load(place + at * bytes, bytes);
    if (!compares) continue;
    const Word expected = step.word(op.in[at], lane);
    writes &= olds[at].bits == (expected.bits & low_bits(bytes * 8));
    decided_by = merge(decided_by, merge(olds[at].tag, expected.tag));
  }
  writes |= is_unknown(decided_by);
  bool changes = false;
  for (std::size_t at = 0; at < words && writes; ++at) {
    Word next = compares ? step.word(op.in[words + at], lane)
                         : reduce(reduction, op.type, olds[at], step.word(op.in[at], lane));
    next.tag = merge(next.tag, decided_by);
    memory.store(place + at * bytes, bytes, next);
    changes |= (next.bits & low_bits(bytes * 8)) != olds[at].bits;
  }
  if (writes && static_cast<int>(op.number) == op.type.bytes() && step.may_be_stale())
    step.machine.observer->replaced({olds[0], olds[1]});
  step.observe(bit_of(lane),
               {.reads = !op.out.empty(),
                .writes = writes,
                .order = op.order,
                .scope = op.scope,
                .element_bytes = static_cast<std::uint8_t>(op.type.bytes()),
                .is_atomic = true,
                .is_packed = op.type.bits == 16 && op.type.elements == 2},
               place, op.number);
  for (std::size_t at = 0; at < op.out.size(); ++at) step.set(op.out[at], lane, olds[at]);
  if (changes) {
    ++step.machine.progress;
  } else if (!op.out.empty()) {
    step.note_poll(lane, place);
  }
}

// Lanes go in the order of the schedule, since a ticket may choose their paths.
void run_atomic(Step& step) {
  const PerLane<Place> places = step.locate(0, step.op.number, step.op.number, true);
  const bool is_vector = static_cast<int>(step.op.number) > step.op.type.bytes();
  const Mask stray = lanes_where(
      step.lanes, [&](int lane) { return !is_global(places[lane]) && (is_vector || !is_shared(places[lane])); });
  if (stray != 0) {
    step.halt(stray, Fault::Kind::InvalidAccess,
              is_vector ? "is a vector atomic, which needs global memory" : "has an address in local memory");
  }
  const Schedule::Turns turns = step.machine.schedule.turns;
  const int start = turns == Schedule::Turns::Random ? static_cast<int>(step.machine.random.below(kWarpSize)) : 0;
  for (int count = 0; count < kWarpSize; ++count) {
    const int lane = turns == Schedule::Turns::Backward ? kWarpSize - 1 - count : (start + count) % kWarpSize;
    if (has_lane(step.lanes, lane) && !look_at_stale_value(step, lane, places[lane]))
      update_atomically(step, lane, places[lane]);
  }
}

template <bool kReturns>
void decode_atomic(Decoder& decoder) {
  Op& op = decoder.op;
  decoder.take_ordering(Order::Relaxed, Scope::Gpu);
  decoder.take_cache_hints();
  decoder.take("noftz");
  const Reduction reduction = need_reduction(decoder);
  const int vector = decoder.take_vector();
  const Space space = decoder.take_space();
  op.variant = static_cast<std::uint8_t>(reduction);
  op.type = decoder.need_type();
  op.number = op.type.bytes() * vector;
  if (decoder.has_qualifiers_left() || op.number == 0 || op.number > 16) throw Unmodelled{};
  const std::size_t words = op.number / std::min(op.type.bytes(), 8);
  std::size_t next = 0;
  if (kReturns) decoder.results(next++, words);
  decoder.address(next++, space);
  decoder.sources(next++, words, op.type);
  if (reduction == Reduction::CompareAndSwap) decoder.sources(next, words, op.type);
  op.run = run_atomic;
}

}  // namespace

Reduction need_reduction(Decoder& decoder) {
  return static_cast<Reduction>(
      decoder.need_one_of({"and", "or", "xor", "add", "inc", "dec", "min", "max", "exch", "cas"}));
}

Word reduce(Reduction reduction, Type type, Word old, Word operand) {
  if (reduction == Reduction::Exchange) return operand;
  return {(type.is_float() ? reduce_floats : reduce_integers)(reduction, type, old.bits, operand.bits),
          merge(old.tag, operand.tag)};
}

void take_extreme_qualifiers(Decoder& decoder) {
  if (decoder.take("abs")) decoder.op.flags |= kFoldsMagnitudes;
  if (decoder.take("NaN")) decoder.op.flags |= kFoldsToNan;
}

Word fold(const Op& op, Reduction reduction, std::optional<Word> so_far, Word next) {
  if (op.has(kFoldsMagnitudes)) next.bits &= low_bits(31);
  if (!so_far) return next;
  Word total = reduce(reduction, op.type, *so_far, next);
  const auto is_nan = [](Word word) { return std::isnan(decode_float(word.bits & low_bits(32), FloatFormat::F32)); };
  if (op.has(kFoldsToNan) && (is_nan(*so_far) || is_nan(next))) total.bits = low_bits(31);
  return total;
}

OpcodeFamily atomic_opcodes() {
  constexpr std::string_view kForms = "Vector and 128-bit forms too. Subnormal f32 values are not flushed.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"atom", decode_atomic<true>, Category::Access, Fidelity::Exact, kForms},
      {"red", decode_atomic<false>, Category::Access, Fidelity::Exact, kForms},
  });
  return {"Atomics", kOpcodes};
}

}  // namespace fenceline::interpreter

// ld and st.
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kNonCoherent = 1;

// What one register takes.
int word_bytes(const Op& op) { return std::min(op.type.bytes(), 8); }

MemoryAccess plain_access(const Op& op, bool writes) {
  return {.reads = !writes,
          .writes = writes,
          .order = op.order,
          .scope = op.scope,
          .element_bytes = static_cast<std::uint8_t>(op.type.bytes()),
          .non_coherent = op.has(kNonCoherent)};
}

// `variant` has a bit for each element of a vector that is the sink, and so is not accessed.
void observe_elements(const Step& step, int lane, const MemoryAccess& access, Place place) {
  const Op& op = step.op;
  if (op.variant == 0) return step.observe(bit_of(lane), access, place, op.number);
  const std::uint32_t bytes = word_bytes(op);
  for (std::uint32_t at = 0; at < op.number / bytes; ++at) {
    if ((op.variant >> at & 1) == 0) step.observe(bit_of(lane), access, place + std::uint64_t{at} * bytes, bytes);
  }
}

void take_sinks(Decoder& decoder, std::size_t operand) {
  const std::vector<ptx::Operand>& elements = decoder.operand(operand).parts;
  for (std::size_t at = 0; at < elements.size(); ++at) {
    if (elements[at].kind == ptx::Operand::Kind::Sink) decoder.op.variant |= 1U << at;
  }
}

// How many words each element has, if the access is strong and a load may see an older value of one. Else 0.
std::size_t words_that_may_be_stale(const Step& step, const MemoryAccess& access) {
  return step.may_be_stale() && (access.element_bytes == word_bytes(step.op) || access.element_bytes == 16)
             ? access.element_bytes / word_bytes(step.op)
             : 0;
}

// A strong load of one element, which the observer may answer with a value that has since been replaced.
void load_perhaps_stale(Step& step, const MemoryAccess& access, int lane, std::size_t output, Place place) {
  const Op& op = step.op;
  const int bytes = word_bytes(op);
  const std::optional<Halves> stale = step.machine.observer->stale_value(step.actor(bit_of(lane)), access, place);
  step.observe(bit_of(lane), access, place, access.element_bytes);
  if (place < kLocalPlaces && output == 0) step.note_poll(lane, place);
  // The next look will end differently, so this is no spin.
  if (stale) {
    ++step.machine.progress;
    step.warp.watched_place = 0;
  }
  for (std::size_t half = 0; half * bytes < access.element_bytes; ++half) {
    Word word = stale ? (*stale)[half] : step.load(place + half * bytes, bytes);
    if (access.element_bytes == bytes) word.bits = op.type.extend(word.bits);
    step.set(op.out[output + half], lane, word);
  }
}

// A kernel's parameter is the same for all lanes.
void run_parameter_load(Step& step) {
  const Op& op = step.op;
  const int bytes = word_bytes(op);
  Place place = op.addresses[0].offset;
  for (std::size_t output = 0; output < op.out.size(); ++output, place += bytes) {
    const Word word = step.load(place, bytes);
    const std::uint64_t bits = op.type.is_signed ? op.type.extend(word.bits) : word.bits;
    Row& row = step.out(output);
    for_each_lane(step.lanes, [&](int lane) { row[lane] = bits; });
    Taint taint;
    taint.add(word.tag, step.lanes);
    step.set_taint(op.out[output], taint);
  }
}

// The simulator spends most of its time here. Addresses that lie close together are valid if the outermost two are.
PerLane<Place> locate_words(Step& step, bool writes) {
  constexpr std::uint64_t kClose = 1 << 20;  // less than lies between the shared memories of two blocks
  const Op& op = step.op;
  const AddressOperand& operand = op.addresses[0];
  if (!step.machine.schedule.simulates || step.taint(operand.base).unknown != 0 || step.lanes != kAllLanes)
    return step.locate(0, op.number, op.number, writes);
  const Row& bases = step.row(operand.base);
  const auto [lowest, highest] = std::ranges::minmax_element(bases);
  std::uint64_t differing = 0;
  for (const std::uint64_t base : bases) differing |= base - *lowest;
  const auto place_for = [&](const auto base) {
    const int lane = static_cast<int>(base - bases.begin());
    return step.locate(lane, operand.space, {*base + operand.offset}, op.number, op.number, writes);
  };
  const Place first = *highest - *lowest < kClose && differing % op.number == 0 ? place_for(lowest) : 0;
  if (first == 0 || first >= kLocalPlaces || place_for(highest) != first + (*highest - *lowest))
    return step.locate(0, op.number, op.number, writes);
  PerLane<Place> places;
  for (int lane = 0; lane < kWarpSize; ++lane) places[lane] = first + (bases[lane] - *lowest);
  return places;
}

// `number` is the size of the whole access.
void run_load(Step& step) {
  const Op& op = step.op;
  const PerLane<Place> places = locate_words(step, false);
  const MemoryAccess access = plain_access(op, false);
  const int bytes = word_bytes(op);
  if (const std::size_t words = words_that_may_be_stale(step, access)) {
    for (const int lane : Lanes{step.lanes}) {
      for (std::size_t output = 0; output < op.out.size(); output += words) {
        if ((op.variant >> output & 1) == 0)
          load_perhaps_stale(step, access, lane, output, places[lane] + output * bytes);
      }
    }
    return;
  }
  for (const int lane : Lanes{step.machine.observer != nullptr || op.order != Order::Weak ? step.lanes : 0}) {
    observe_elements(step, lane, access, places[lane]);
    if (op.order != Order::Weak && places[lane] < kLocalPlaces) step.note_poll(lane, places[lane]);
  }
  const bool notes_inputs = step.machine.guesses != nullptr && step.machine.guesses->fill != 0;
  for (std::size_t output = 0; output < op.out.size(); ++output) {
    Row& row = step.out(output);
    Taint taint;
    Word word;
    Place loaded_from = 0;
    for (const int lane : Lanes{step.lanes}) {
      if (places[lane] != loaded_from) word = step.load((loaded_from = places[lane]) + output * bytes, bytes);
      row[lane] = op.type.is_signed ? op.type.extend(word.bits) : word.bits;
      if (word.tag != 0) taint.add(word.tag, bit_of(lane));
      step.set_symbol(op.out[output], lane, word.symbol);
      if (notes_inputs && is_direct(word.tag))
        note_input(step, lane, {places[lane] + output * bytes, word.bits, bytes});
    }
    step.set_taint(op.out[output], taint);
  }
}

void run_store(Step& step) {
  const Op& op = step.op;
  const PerLane<Place> places = locate_words(step, true);
  MemoryAccess access = plain_access(op, true);
  if (op.number > access.element_bytes) access.vector_began = step.machine.time;
  const std::size_t words = words_that_may_be_stale(step, access);
  const int bytes = word_bytes(op);
  for (const int lane : Lanes{step.lanes}) {
    bool changes = false;
    bool repeats = true;
    Halves olds{};
    for (std::size_t input = 0; input < op.in.size(); ++input) {
      if ((op.variant >> input & 1) != 0) continue;
      const Word word = step.word(op.in[input], lane);
      const Word old = step.machine.memory.store(places[lane] + input * bytes, bytes, word);
      const bool differs = old.bits != (word.bits & low_bits(bytes * 8));
      changes |= differs;
      repeats &= old.symbol == word.symbol && (!differs || is_unknown(word.tag));
      if (words == 0) continue;
      olds[input % words] = old;
      if ((input + 1) % words != 0) continue;
      access.repeats_value = repeats;
      step.machine.observer->replaced(olds);
      step.observe(bit_of(lane), access, places[lane] + (input + 1 - words) * bytes, access.element_bytes);
    }
    if (changes) ++step.machine.progress;
    access.repeats_value = repeats;
    if (words == 0) observe_elements(step, lane, access, places[lane]);
    step.note_store(lane, places[lane]);
  }
}

// Returns how many registers the access takes.
std::size_t decode_plain_access(Decoder& decoder, std::size_t address_operand) {
  Op& op = decoder.op;
  decoder.take("mmio");
  const bool is_volatile = decoder.take("volatile");
  decoder.take_ordering(is_volatile ? Order::Relaxed : Order::Weak, is_volatile ? Scope::Sys : Scope::None);
  decoder.take_cache_hints();
  const int vector = decoder.take_vector();
  const Space space = decoder.take_space();
  op.type = decoder.need_type();
  if (decoder.has_qualifiers_left()) throw Unmodelled{};
  if (op.type.bytes() == 0) decoder.malformed("cannot move a predicate");
  decoder.need_operands(2, 3);
  decoder.address(address_operand, space);
  op.number = op.type.bytes() * vector;
  return op.number / word_bytes(op);
}

bool reads_own_parameter(Decoder& decoder) {
  const AddressOperand& address = decoder.op.addresses[0];
  const std::vector<NamedBytes>& parameters = decoder.layout().program().parameters;
  return address.base == kZero && address.space == Space::Param && !parameters.empty() &&
         address.offset % decoder.op.number == 0 &&
         address.offset - region_base(kParameterRegion) < parameters.back().offset + parameters.back().bytes;
}

void decode_load(Decoder& decoder) {
  if (decoder.take("nc")) decoder.op.flags |= kNonCoherent;
  decoder.results(0, decode_plain_access(decoder, 1));
  take_sinks(decoder, 0);
  decoder.op.run = reads_own_parameter(decoder) ? run_parameter_load : run_load;
}

void decode_store(Decoder& decoder) {
  const std::size_t registers = decode_plain_access(decoder, 0);
  decoder.sources(1, registers, decoder.op.type);
  take_sinks(decoder, 1);
  decoder.op.run = run_store;
}

void run_bulk_zeroing(Step& step) {
  constexpr std::uint32_t kUnit = 8;
  step.need_known_inputs("how much is stored");
  Memory& memory = step.machine.memory;
  for (const int lane : Lanes{step.lanes}) {
    const auto bytes = static_cast<std::uint32_t>(step.in(0)[lane]);
    const Place place = step.locate(0, bytes, kUnit, true, bit_of(lane))[lane];
    if (place == 0) continue;
    if (!is_shared(place) || bytes % kUnit != 0) {
      step.halt(bit_of(lane), Fault::Kind::InvalidAccess, "needs a multiple of 8 bytes in shared memory");
      continue;
    }
    bool repeats = true;
    for (Place word = place; word < place + bytes; word += kUnit) {
      const Word old = memory.store(word, kUnit, {});
      repeats &= old.bits == 0 && old.symbol == 0;
    }
    step.charge_for(bytes);
    step.observe(bit_of(lane), {.writes = true, .repeats_value = repeats}, place, bytes);
  }
  ++step.machine.progress;
}

void decode_bulk_zeroing(Decoder& decoder) {
  decoder.take("weak");
  decoder.need_operands(3, 3);
  decoder.address(0, decoder.take_space());
  decoder.source(1);
  if (decoder.immediate(2) != 0) decoder.malformed("can store only 0");
  decoder.op.run = run_bulk_zeroing;
}

constexpr std::uint32_t kDiscardedBytes = 128;

void run_discard(Step& step) {
  const PerLane<Place> places = step.locate(0, kDiscardedBytes, kDiscardedBytes, true);
  if (const Mask stray = lanes_where(step.lanes, [&](int lane) { return !is_global(places[lane]); }))
    step.halt(stray, Fault::Kind::InvalidAccess, "has an address outside global memory");
  for (const int lane : Lanes{step.lanes}) {
    step.observe(bit_of(lane), {.writes = true}, places[lane], kDiscardedBytes);
    step.machine.memory.zero(places[lane], kDiscardedBytes, step.unknown_here());
  }
}

void decode_discard(Decoder& decoder) {
  decoder.need_one_of({"L2"});
  decoder.need_operands(2, 2);
  decoder.address(0, decoder.take_space());
  if (decoder.immediate(1) != kDiscardedBytes) decoder.malformed("takes 128 bytes");
  decoder.op.run = run_discard;
}

}  // namespace

OpcodeFamily memory_opcodes() {
  constexpr std::string_view kSpaces =
      "All state spaces, generic addresses and vectors, with `_` for an element that is left out. `.volatile` is "
      "`.relaxed.sys` [where it serves as a flag](checker.md#volatile).";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"ld", decode_load, Category::Access, Fidelity::Exact, kSpaces},
      {"ldu", decode_load, Category::Access, Fidelity::Exact, kSpaces},
      {"st", decode_store, Category::Access, Fidelity::Exact, kSpaces},
      {"st.bulk", decode_bulk_zeroing, Category::Access},
      {"discard", decode_discard, Category::Access, Fidelity::Exact, "A weak store of unknown values."},
      {"prefetch", decode_nothing, Category::Compute, Fidelity::NoEffect},
      {"prefetchu", decode_nothing, Category::Compute, Fidelity::NoEffect},
      {"applypriority", decode_nothing, Category::Compute, Fidelity::NoEffect},
  });
  return {"Loads and stores", kOpcodes};
}

}  // namespace fenceline::interpreter

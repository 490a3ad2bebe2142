// cp.async, plain bulk copies, st.async and red.async.
#include <fmt/core.h>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/mbarrier.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint32_t kBulkAlignment = 16;
constexpr std::uint8_t kIgnoresSource = 1;
constexpr std::uint16_t kMasksBytes = 0x100;

// `number` is the size of the copy; the input is src-size, or the ignore-src predicate.
void run_async_copy(Step& step) {
  const std::uint32_t size = step.op.number;
  step.need_known_inputs("how much is copied");
  const Mask ignoring = step.op.variant == kIgnoresSource ? step.truth(0) : 0;
  const auto source_bytes = [&](int lane) {
    return step.op.variant != kIgnoresSource ? static_cast<std::uint32_t>(step.in(0)[lane])
           : has_lane(ignoring, lane)        ? 0
                                             : size;
  };
  if (const Mask oversized = lanes_where(step.lanes, [&](int lane) { return source_bytes(lane) > size; });
      oversized != 0) {
    step.halt(oversized, Fault::Kind::InvalidAccess, "has a src-size above its cp-size");
  }
  const PerLane<Place> targets = step.locate(0, size, size, true);
  Memory& memory = step.machine.memory;
  for_each_group(step.lanes, source_bytes, [&](Mask group) {
    const std::uint32_t bytes = source_bytes(first_lane(group));
    const PerLane<Place> sources = bytes == 0 ? PerLane<Place>{} : step.locate(1, bytes, size, false, group);
    for (const int lane : Lanes{group & step.lanes}) {
      step.observe(bit_of(lane), {.reads = true, .agent = Agent::Copy}, sources[lane], bytes);
      step.observe(bit_of(lane), {.writes = true, .agent = Agent::Copy}, targets[lane], size);
      if (!step.machine.schedule.simulates) {
        memory.copy(targets[lane], sources[lane], bytes);
        memory.zero(targets[lane] + bytes, size - bytes, 0);
        continue;
      }
      Transfer transfer{.issuer = step.actor(bit_of(lane))};
      defer_pieces(transfer, memory, {{targets[lane], sources[lane], bytes}, {targets[lane] + bytes, 0, size - bytes}});
      start_transfer(step.machine, step.warp, std::move(transfer));
    }
  });
  ++step.machine.progress;
}

void decode_async_copy(Decoder& decoder) {
  Op& op = decoder.op;
  const std::size_t policies = decoder.take("L2::cache_hint") ? 1 : 0;
  decoder.take_cache_hints();
  if (decoder.take_space() != Space::Shared || decoder.take_space() != Space::Global) throw Unmodelled{};
  decoder.need_operands(3, 5);
  decoder.address(0, Space::Shared);
  decoder.address(1, Space::Global);
  const std::uint64_t size = decoder.immediate(2);
  if (size != 4 && size != 8 && size != 16) decoder.malformed("copies 4, 8 or 16 bytes");
  op.number = size;
  op.run = run_async_copy;
  if (decoder.operand_count() <= 3 + policies) return decoder.source(2);
  const ptx::Operand& limit = decoder.operand(3);
  if (limit.kind == ptx::Operand::Kind::Register && decoder.function().register_bits[limit.index] == 1)
    op.variant = kIgnoresSource;
  decoder.source(3);
}

template <Agent kAgent>
void run_commit(Step& step) {
  Warp& warp = step.warp;
  (kAgent == Agent::Copy ? warp.copy_groups : warp.bulk_groups).commit(step.lanes, step.machine.time);
  if (kAgent == Agent::BulkWrite) warp.bulk_read_groups.commit(step.lanes, step.machine.time);
  if (step.machine.observer != nullptr) step.machine.observer->committed(step.actor(), kAgent);
}

void run_copy_wait(Step& step) { wait_for_groups(step, step.warp.copy_groups, Agent::Copy); }

void run_copy_wait_all(Step& step) {
  run_commit<Agent::Copy>(step);
  run_copy_wait(step);
}

void run_bulk_read_wait(Step& step) { wait_for_groups(step, step.warp.bulk_read_groups, Agent::BulkRead); }

void run_bulk_wait(Step& step) {
  run_bulk_read_wait(step);
  wait_for_groups(step, step.warp.bulk_groups, Agent::BulkWrite);
}

// .cp_mask: the second input has a bit for each byte of 16 that is copied.
std::vector<Piece> pieces_of_bulk_copy(const Step& step, int lane, Piece whole) {
  if (!step.op.has(kMasksBytes)) return {whole};
  std::vector<Piece> pieces;
  for (std::uint32_t at = 0; at < whole.bytes; ++at) {
    if ((step.in(1)[lane] >> at % kBulkAlignment & 1) != 0) pieces.push_back({whole.to + at, whole.from + at, 1});
  }
  return pieces;
}

void run_bulk_copy(Step& step) {
  step.need_known_inputs("how much is copied");
  for (const int lane : Lanes{step.lanes}) {
    if (first_lane(lanes_sharing_copy(step, lane)) != lane) continue;
    const auto bytes = static_cast<std::uint32_t>(step.in(0)[lane]);
    if (bytes % kBulkAlignment != 0) {
      step.halt(bit_of(lane), Fault::Kind::InvalidAccess,
                fmt::format("copies {} bytes, which is not a multiple of 16", bytes));
    }
    const Place to = step.locate(0, bytes, kBulkAlignment, true, bit_of(lane))[lane];
    const Place from = step.locate(1, bytes, kBulkAlignment, false, bit_of(lane))[lane];
    if (!has_lane(step.lanes, lane)) continue;
    if (is_shared(to) && is_shared(from) && owner_of(to) == owner_of(from))
      step.raise(bit_of(lane), Fault::Kind::InvalidAccess,
                 "copies from shared memory, so it must copy to another block");
    start_bulk_copy(step, lane, {pieces_of_bulk_copy(step, lane, {to, from, bytes}), step.op.type});
  }
}

template <bool kIsReduction>
void decode_bulk_copy(Decoder& decoder) {
  const Space to = decoder.take_space();
  const Space from = decoder.take_space();
  take_bulk_qualifiers(decoder, kIsReduction);
  if (kIsReduction) decoder.op.type = decoder.need_type();
  if (to == Space::Global && decoder.take("cp_mask")) decoder.op.flags |= kMasksBytes;
  const int element_bytes = decoder.op.type.bytes();
  if (decoder.has_qualifiers_left() || (from != Space::Shared && (from != Space::Global || to == Space::Global)) ||
      element_bytes == 0 || element_bytes > 8)
    throw Unmodelled{};
  decoder.address(0, to);
  decoder.address(1, from);
  decoder.source(2);
  if (decoder.op.has(kMasksBytes)) decoder.source(decoder.operand_count() - 1);
  decode_bulk_completion(decoder, 3, to);
  decoder.op.run = run_bulk_copy;
}

// It accesses nothing, so operands that are not known for sure are let pass.
void run_bulk_prefetch(Step& step) {
  const Mask misaligned = lanes_where(step.lanes, [&](int lane) {
    const auto is_odd = [](Word word) { return word.tag == 0 && word.bits % kBulkAlignment != 0; };
    return is_odd(step.address(0, lane)) || is_odd(step.word(step.op.in[0], lane));
  });
  if (misaligned != 0)
    step.raise(misaligned, Fault::Kind::InvalidAccess, "needs an address and a size that are multiples of 16");
}

void decode_bulk_prefetch(Decoder& decoder) {
  if (decoder.take("tensor")) return decode_nothing(decoder);
  decoder.drop_qualifiers();
  decoder.need_operands(2, 3);
  decoder.address(0, Space::Global);
  decoder.source(1);
  decoder.op.run = run_bulk_prefetch;
}

// PTX ISA, st.async and red.async, Conditions.
std::optional<std::string_view> flaw_of_async_store(const Step& step, Place place, Place mbarrier) {
  if (!is_shared(place)) return "has an address outside shared memory";
  if (step.machine.shape.cluster.count() == 1) return "needs a cluster of more than one block; is --cluster right?";
  if (owner_of(place) != owner_of(mbarrier)) return "signals an mbarrier that is not in the block that it writes to";
  if (step.op.has(kReduces) && owner_of(place) == step.warp.block->number) return "must write to another block";
  return std::nullopt;
}

// A store is an exchange whose result nobody takes. `number` is its size.
void run_async_store(Step& step) {
  const Op& op = step.op;
  const PerLane<Place> places = step.locate(0, op.number, op.number, true);
  const PerLane<Place> mbarriers = step.locate(1, kMbarrierBytes, kMbarrierBytes, true);
  for (const int lane : Lanes{step.lanes}) {
    if (find_mbarrier(step, bit_of(lane), mbarriers[lane]) == nullptr) continue;
    if (const std::optional<std::string_view> flaw = flaw_of_async_store(step, places[lane], mbarriers[lane]))
      step.raise(bit_of(lane), Fault::Kind::InvalidAccess, std::string(*flaw));
    tell_mbarrier_use(step, bit_of(lane), MbarrierEvent::Touched, mbarriers[lane]);
    step.observe(bit_of(lane),
                 {.writes = true,
                  .order = op.order,
                  .scope = op.scope,
                  .element_bytes = static_cast<std::uint8_t>(op.type.bytes()),
                  .agent = Agent::Mbarrier,
                  .is_atomic = op.has(kReduces),
                  .mbarrier = mbarriers[lane]},
                 places[lane], op.number);
    std::vector<Word> words;
    for (const Slot slot : op.in) words.push_back(step.word(slot, lane));
    const auto write = [&memory = step.machine.memory, &op, words, start = places[lane]] {
      const int bytes = op.type.bytes();
      for (std::size_t at = 0; at < words.size(); ++at) {
        const Place place = start + at * bytes;
        memory.store(place, bytes,
                     reduce(static_cast<Reduction>(op.variant), op.type, memory.load(place, bytes), words[at]));
      }
    };
    start_transfer(step.machine, step.warp,
                   {step.actor(bit_of(lane)), Agent::Mbarrier, nullptr, write, mbarriers[lane], op.number});
  }
}

template <bool kIsReduction>
void decode_async_store(Decoder& decoder) {
  Op& op = decoder.op;
  decoder.need_one_of({"mbarrier::complete_tx::bytes"});
  decoder.take_ordering(kIsReduction ? Order::Relaxed : Order::Weak, Scope::Cluster);
  op.flags = kIsReduction ? kReduces : 0;
  op.variant = static_cast<std::uint8_t>(kIsReduction ? need_reduction(decoder) : Reduction::Exchange);
  const Space space = decoder.take_space();
  const int vector = decoder.take_vector();
  op.type = decoder.need_type();
  if (op.type.bytes() != 4 && op.type.bytes() != 8) throw Unmodelled{};
  op.number = op.type.bytes() * vector;
  decoder.need_operands(3, 3);
  decoder.address(0, space);
  decoder.sources(1, vector, op.type);
  decoder.address(2, space);
  op.run = run_async_store;
}

}  // namespace

OpcodeFamily copy_opcodes() {
  constexpr Category kSynchronizes = Category::Synchronization;
  constexpr std::string_view kDirections =
      "Between global, shared and distributed shared memory, with `.multicast::cluster` and `.cp_mask`.";
  constexpr std::string_view kSignalling = "The forms that complete on an mbarrier.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"cp.async", decode_async_copy, Category::Access, Fidelity::Exact,
       "With `src-size` and `ignore-src`. A copy that reads nothing needs no valid source."},
      {"cp.async.commit_group", decode_group_operation<0, run_commit<Agent::Copy>>, kSynchronizes},
      {"cp.async.wait_group", decode_group_operation<1, run_copy_wait>, kSynchronizes},
      {"cp.async.wait_all", decode_group_operation<0, run_copy_wait_all>, kSynchronizes},
      {"cp.async.bulk.commit_group", decode_group_operation<0, run_commit<Agent::BulkWrite>>, kSynchronizes},
      {"cp.async.bulk.wait_group", decode_group_operation<1, run_bulk_wait>, kSynchronizes},
      {"cp.async.bulk.wait_group.read", decode_group_operation<1, run_bulk_read_wait>, kSynchronizes},
      {"cp.async.bulk", decode_bulk_copy<false>, Category::Access, Fidelity::Exact, kDirections},
      {"cp.reduce.async.bulk", decode_bulk_copy<true>, Category::Access, Fidelity::Exact, kDirections},
      {"st.async", decode_async_store<false>, Category::Access, Fidelity::Exact, kSignalling},
      {"red.async", decode_async_store<true>, Category::Access, Fidelity::Exact, kSignalling},
      {"cp.async.bulk.prefetch", decode_bulk_prefetch, Category::Compute, Fidelity::NoEffect},
  });
  return {"Asynchronous copies", kOpcodes};
}

}  // namespace fenceline::interpreter

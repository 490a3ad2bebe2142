#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/mbarrier.h"
#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {
namespace {

void reduce_into(Memory& memory, Place place, Reduction reduction, Type element, Word operand) {
  memory.store(place, element.bytes(), reduce(reduction, element, memory.load(place, element.bytes()), operand));
}

void move_pieces(Memory& memory, const BulkCopy& copy, std::optional<Reduction> reduction) {
  const Type element = copy.element;
  for (const Piece& piece : copy.pieces) {
    if (piece.from == 0) {
      memory.zero(piece.to, piece.bytes, copy.fill);
    } else if (!reduction) {
      memory.copy(piece.to, piece.from, piece.bytes);
    } else {
      for (std::uint32_t at = 0; at < piece.bytes; at += element.bytes()) {
        reduce_into(memory, piece.to + at, *reduction, element, memory.load(piece.from + at, element.bytes()));
      }
    }
  }
}

void observe_side(const Step& step, int lane, const MemoryAccess& access, const std::vector<Piece>& pieces,
                  Place Piece::* side) {
  if (step.machine.observer == nullptr) return;
  std::vector<ByteRange> ranges;
  ranges.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    if (piece.*side != 0) ranges.push_back({piece.*side, piece.bytes});
  }
  observe_ranges(step, lanes_sharing_copy(step, lane), access, ranges);
}

// One copy to one place. `mbarrier` is 0 if a bulk group completes it.
void send_bulk_copy(Step& step, int lane, const BulkCopy& copy, Place mbarrier) {
  const Op& op = step.op;
  Transfer transfer{.issuer = step.actor(bit_of(lane)),
                    .agent = mbarrier != 0 ? Agent::Mbarrier : Agent::BulkWrite,
                    .mbarrier = mbarrier};
  std::uint32_t bytes = 0;
  for (const Piece& piece : copy.pieces) bytes += piece.bytes;
  step.charge_for(bytes);
  if (mbarrier != 0) {
    if (find_mbarrier(step, bit_of(lane), mbarrier) == nullptr) return;
    tell_mbarrier_use(step, bit_of(lane), MbarrierEvent::Touched, mbarrier);
    transfer.bytes = bytes;
  }
  MemoryAccess read{.reads = true,
                    .agent = mbarrier != 0 ? Agent::Mbarrier : Agent::BulkRead,
                    .proxy = Proxy::TensorMap,
                    .mbarrier = mbarrier};
  if (copy.tensor_map != 0) step.observe(lanes_sharing_copy(step, lane), read, copy.tensor_map, sizeof(TensorMap));
  read.proxy = Proxy::Async;
  observe_side(step, lane, read, copy.pieces, &Piece::from);
  MemoryAccess write{.writes = true, .agent = transfer.agent, .proxy = Proxy::Async, .mbarrier = mbarrier};
  std::optional<Reduction> reduction;
  if (op.has(kReduces)) {
    reduction = static_cast<Reduction>(op.variant);
    write.order = Order::Relaxed;
    write.scope = std::max(op.scope, Scope::Gpu);
    write.element_bytes = copy.element.bytes();
    write.is_atomic = true;
  }
  observe_side(step, lane, write, copy.pieces, &Piece::to);
  if (step.machine.schedule.simulates) {
    defer_pieces(transfer, step.machine.memory, copy.pieces, reduction, copy.element);
  } else {
    move_pieces(step.machine.memory, copy, reduction);
  }
  start_transfer(step.machine, step.warp, std::move(transfer));
}

std::uint32_t rank_of_owner(const Step& step, Place place) {
  return owner_of(place) - step.warp.block->cluster->blocks[0].number;
}

void multicast_bulk_copy(Step& step, int lane, BulkCopy& copy, Place mbarrier) {
  const std::vector<Block>& blocks = step.warp.block->cluster->blocks;
  // Our reading: nothing says that the source is read only once, so it is in use until every receiver has its data.
  for (const int rank : Lanes{multicast_ranks(step, lane)}) {
    for (Piece& piece : copy.pieces) piece.to = shared_place(blocks[rank].number, offset_of(piece.to));
    const std::size_t signalled =
        step.op.has(kMaySignalPeer) ? (rank & ~1) | (rank_of_owner(step, mbarrier) & 1) : rank;
    send_bulk_copy(step, lane, copy,
                   shared_place(blocks[std::min(signalled, blocks.size() - 1)].number, offset_of(mbarrier)));
  }
}

}  // namespace

Mask multicast_ranks(Step& step, int lane) {
  const auto ranks = static_cast<Mask>(step.in(step.op.in.size() - 1)[lane] & low_bits(16));
  if (ranks >> step.warp.block->cluster->blocks.size() == 0) return ranks;
  step.halt(bit_of(lane), Fault::Kind::InvalidAccess,
            "has a mask that names a block outside the cluster; is --cluster right?");
  return 0;
}

void observe_ranges(const Step& step, Mask lanes, const MemoryAccess& access, std::vector<ByteRange>& ranges) {
  if (!std::ranges::is_sorted(ranges, {}, &ByteRange::start)) std::ranges::sort(ranges, {}, &ByteRange::start);
  for (std::size_t at = 0; at < ranges.size();) {
    const Place start = ranges[at].start;
    Place end = start;
    for (; at < ranges.size() && ranges[at].start <= end; ++at)
      end = std::max(end, ranges[at].start + ranges[at].bytes);
    step.observe(lanes, access, start, end - start);
  }
}

void take_bulk_qualifiers(Decoder& decoder, bool reduces) {
  Op& op = decoder.op;
  if (decoder.need_one_of({"bulk_group", "mbarrier::complete_tx::bytes"}) == 1) op.flags |= kSignalsMbarrier;
  if (decoder.take("multicast::cluster")) op.flags |= kMulticasts;
  if (decoder.take_one_of({"cta_group::1", "cta_group::2"}) == 1) op.flags |= kMaySignalPeer;
  decoder.take_cache_hints();
  if (!reduces) return;
  op.flags |= kReduces;
  op.variant = static_cast<std::uint8_t>(need_reduction(decoder));
  decoder.take("noftz");
}

void decode_bulk_completion(Decoder& decoder, std::size_t first_operand, Space destination, std::size_t between) {
  const bool to_shared = destination == Space::Shared || destination == Space::SharedCluster;
  if (to_shared != decoder.op.has(kSignalsMbarrier) || (decoder.op.has(kMulticasts) && !to_shared)) {
    decoder.malformed("must complete on an mbarrier if it writes shared memory, and otherwise in a bulk group");
  }
  if (to_shared) decoder.address(first_operand, decoder.op.has(kMaySignalPeer) ? Space::SharedCluster : destination);
  if (decoder.op.has(kMulticasts)) decoder.source(first_operand + 1 + between);
}

Mask lanes_sharing_copy(const Step& step, int lane) {
  const Op& op = step.op;
  if (op.has(kSignalsMbarrier | kReduces) || step.machine.schedule.simulates) return bit_of(lane);
  return bit_of(lane) | lanes_where(step.lanes, [&](int other) {
           const auto agrees = [&](Slot slot) { return step.row(slot)[other] == step.row(slot)[lane]; };
           return std::ranges::all_of(op.in, agrees) &&
                  std::ranges::all_of(op.addresses, agrees, &AddressOperand::base);
         });
}

void start_bulk_copy(Step& step, int lane, BulkCopy copy) {
  if (!step.op.has(kSignalsMbarrier)) return send_bulk_copy(step, lane, copy, 0);
  const Place mbarrier =
      step.locate(step.op.addresses.size() - 1, kMbarrierBytes, kMbarrierBytes, true, bit_of(lane))[lane];
  if (mbarrier == 0) return;
  if (step.op.has(kMulticasts)) return multicast_bulk_copy(step, lane, copy, mbarrier);
  const std::uint32_t most_apart = step.op.has(kMaySignalPeer) ? 1 : 0;
  if (!copy.pieces.empty() && (rank_of_owner(step, copy.pieces[0].to) ^ rank_of_owner(step, mbarrier)) > most_apart) {
    return step.halt(bit_of(lane), Fault::Kind::MbarrierMisuse,
                     "signals an mbarrier that is not in the block that it writes to", mbarrier);
  }
  send_bulk_copy(step, lane, copy, mbarrier);
}

void defer_pieces(Transfer& transfer, Memory& memory, std::vector<Piece> pieces, std::optional<Reduction> reduction,
                  Type element) {
  struct Cargo {
    std::vector<Piece> pieces;
    std::vector<std::byte> bytes;
    std::vector<Symbol> symbols;
    Tag tag = 0;
  };
  const auto cargo = std::make_shared<Cargo>(Cargo{std::move(pieces)});
  transfer.read = [cargo, &memory] {
    for (const Piece& piece : cargo->pieces) {
      cargo->bytes.resize(cargo->bytes.size() + piece.bytes);
      if (piece.from != 0)
        cargo->tag = merge(cargo->tag, memory.read(piece.from, std::span(cargo->bytes).last(piece.bytes)));
      if (!memory.traces()) continue;
      cargo->symbols.resize(cargo->bytes.size());
      if (piece.from != 0) memory.read_symbols(piece.from, std::span(cargo->symbols).last(piece.bytes));
    }
  };
  transfer.write = [cargo, &memory, reduction, element] {
    std::span<const std::byte> left = cargo->bytes;
    for (const Piece& piece : cargo->pieces) {
      if (!reduction) memory.write(piece.to, left.first(piece.bytes), cargo->tag);
      if (!reduction && memory.traces())
        memory.write_symbols(piece.to, std::span(cargo->symbols).last(left.size()).first(piece.bytes));
      for (std::uint32_t at = 0; reduction && at < piece.bytes; at += element.bytes()) {
        Word operand{0, cargo->tag};
        std::memcpy(&operand.bits, &left[at], element.bytes());
        reduce_into(memory, piece.to + at, *reduction, element, operand);
      }
      left = left.subspan(piece.bytes);
    }
  };
}

Time wait_for_groups(Step& step, CommitGroups& groups, Agent agent) {
  const PerLane<Time> through = groups.wait(step.lanes, step.op.number);
  for_each_group(
      step.lanes, [&](int lane) { return through[lane]; },
      [&](Mask group) {
        land_transfers(step.machine, step.warp, agent, group, through[first_lane(group)]);
        if (step.machine.observer != nullptr)
          step.machine.observer->waited(step.actor(group), agent, through[first_lane(group)]);
      });
  return through[first_lane(step.lanes)];
}

}  // namespace fenceline::interpreter

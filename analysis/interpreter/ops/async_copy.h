// What all asynchronous copies share: the bytes that they move, how they complete, and commit groups.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

struct ByteRange {
  Place start = 0;
  std::uint32_t bytes = 0;
};

// Joins neighbours first.
void observe_ranges(const Step& step, Mask lanes, const MemoryAccess& access, std::vector<ByteRange>& ranges);

struct Piece {
  Place to = 0;
  Place from = 0;  // 0 for zeros
  std::uint32_t bytes = 0;
};

// Flags of a bulk op, whose variant is its Reduction.
inline constexpr std::uint16_t kSignalsMbarrier = 1;  // the last address
inline constexpr std::uint16_t kMulticasts = 2;       // to the blocks that the last input names
inline constexpr std::uint16_t kReduces = 4;
inline constexpr std::uint16_t kMaySignalPeer = 8;  // .cta_group::2

struct BulkCopy {
  std::vector<Piece> pieces;
  Type element;  // of a reduction
  Place tensor_map = 0;
  Tag fill = 0;  // of the pieces that have no source
};

// Takes the completion mechanism, .multicast, cache hints and, if it `reduces`, the operation.
void take_bulk_qualifiers(Decoder& decoder, bool reduces);
// Decodes the mbarrier and the block mask, which follow the operands of the copy itself and have so many between them.
void decode_bulk_completion(Decoder& decoder, std::size_t first_operand, Space destination, std::size_t between = 0);
// The ranks that the last input names. None, with the lane halted, if one lies outside the cluster.
Mask multicast_ranks(Step& step, int lane);

// The lanes that ask for the very same bulk store as `lane`, as a whole warp does in CUTLASS. The first makes it for
// all.
Mask lanes_sharing_copy(const Step& step, int lane);
void start_bulk_copy(Step& step, int lane, BulkCopy copy);

// For the simulator: the pieces are read, and later written, when the transfer lands.
void defer_pieces(Transfer& transfer, Memory& memory, std::vector<Piece> pieces,
                  std::optional<Reduction> reduction = {}, Type element = {});

// A commit, or a wait with its count.
template <std::size_t kOperands, Handler kHandler>
void decode_group_operation(Decoder& decoder) {
  decoder.need_operands(kOperands, kOperands);
  if (kOperands == 1) decoder.op.number = decoder.immediate(0);
  decoder.op.run = kHandler;
}

// Retires all but the newest op.number groups, and returns the time of the last one retired in the first lane.
Time wait_for_groups(Step& step, CommitGroups& groups, Agent agent);

}  // namespace fenceline::interpreter

// Tensor maps, and the bulk copies that go through them (PTX ISA, Tensors).
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "analysis/interpreter/alike/exemplar.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint32_t kChunkBytes = 16;
constexpr std::uint32_t kLargestBoxSide = 256;
constexpr std::uint32_t kTensorMapAlignment = 64;
constexpr std::uint32_t kTileAlignment = 128;

// Flags of a tensor copy. Its inputs start with the coordinates, which for im2col the offsets follow.
constexpr std::uint16_t kTakesFourRows = 0x100;  // gather4 or scatter4
constexpr std::uint16_t kIsIm2col = 0x200;
constexpr std::uint16_t kIsWide = 0x400;  // im2col::w, whose offsets are wHalo and wOffset
constexpr std::uint16_t kTakes128Pixels = 0x800;
constexpr std::uint32_t kMostPixels = 1024;
constexpr std::uint32_t kPixelsBeforeAHalo = 32;  // of those 128

// The least that a copy moves: one element, or several of under a byte.
struct ElementUnit {
  std::string_view type;
  std::uint8_t elements = 1;
  std::uint8_t packed_bytes = 0;  // in the tensor, if the tile pads them to 16
};

// As tensormap.replace numbers them.
constexpr auto kElementUnits = std::to_array<ElementUnit>({{"u8"},
                                                           {"u16"},
                                                           {"u32"},
                                                           {"s32"},
                                                           {"u64"},
                                                           {"s64"},
                                                           {"f16"},
                                                           {"f32"},
                                                           {"f32"},
                                                           {"f64"},
                                                           {"bf16"},
                                                           {"f32"},
                                                           {"f32"},
                                                           {"u8", 2},
                                                           {"b128", 16, 8},
                                                           {"b128", 16, 12}});

const ElementUnit& unit_of(const TensorMap& map) { return kElementUnits[map.element_type]; }
Type element_of(const TensorMap& map) { return *type_named(unit_of(map).type); }
std::uint32_t tile_row_bytes(const TensorMap& map) {
  return map.box[0] / unit_of(map).elements * element_of(map).bytes();
}
std::uint32_t swizzle_span(const TensorMap& map) { return kChunkBytes << map.swizzle; }
std::uint32_t swizzle_atom(const TensorMap& map) { return std::array{16, 32, 32, 64}[map.swizzle_atomicity]; }

// How many elements the box takes along a dimension. Without interleaving, the innermost has no stride.
std::uint32_t box_side(const TensorMap& map, int dimension) {
  return dimension == 0 ? map.box[0]
                        : (map.box[dimension] + map.element_strides[dimension] - 1) / map.element_strides[dimension];
}

std::uint32_t im2col_offset(const Step& step, int lane, std::size_t index) {
  return static_cast<std::uint16_t>(step.in(step.op.number + index)[lane]);
}

std::uint64_t box_rows(const TensorMap& map, const Step& step, int lane) {
  const Op& op = step.op;
  if (op.has(kTakesFourRows)) return 4;
  const std::uint64_t halo = op.has(kIsWide) ? im2col_offset(step, lane, 0) : 0;
  if (op.has(kTakes128Pixels)) return 4 * (kPixelsBeforeAHalo + halo);
  if (op.has(kIsIm2col)) return map.box[1] + halo;
  std::uint64_t rows = 1;
  for (int dimension = 1; dimension <= map.rank_less_one; ++dimension) rows *= box_side(map, dimension);
  return rows;
}

std::optional<std::string_view> flaw_of_box(const TensorMap& map, const Op& op) {
  if (map.corner_dimensions != (op.has(kIsWide) ? 1 : op.has(kIsIm2col) ? op.number - 2 : 0))
    return map.corner_dimensions == 0 ? "is not for im2col"
           : op.has(kIsIm2col)        ? "is for another im2col mode"
                                      : "is for im2col";
  if (op.has(kIsIm2col) && !op.has(kTakes128Pixels) && map.box[1] - 1 >= kMostPixels)
    return "has a number of pixels outside 1 to 1024";
  for (std::uint32_t dimension = 0; dimension < (op.has(kIsIm2col) ? 1 : op.number); ++dimension) {
    if (map.box[dimension] - 1 >= kLargestBoxSide) return "has a box side outside 1 to 256";
  }
  if (op.has(kTakesFourRows) && map.box[1] != 1) return "has a box of more than one row";
  if (map.element_type < kElementUnits.size() && map.interleave == 0 &&
      (tile_row_bytes(map) % kChunkBytes != 0 || map.box[0] % unit_of(map).elements != 0))
    return "has a box whose rows are not a multiple of 16 bytes";
  return std::nullopt;
}

std::optional<std::string_view> flaw_of(const TensorMap& map, const Op& op) {
  if (map.address == 0) return "is empty";
  if (map.rank_less_one + 1U != op.number) return "has another number of dimensions";
  for (std::uint32_t dimension = 1; dimension < op.number; ++dimension) {
    if (map.element_strides[dimension] - 1 >= 8) return "has an element stride outside 1 to 8";
    if (map.strides[dimension - 1] % kChunkBytes != 0) return "has a stride that is not a multiple of 16 bytes";
  }
  if (map.address % kChunkBytes != 0) return "has an address that is not a multiple of 16";
  return flaw_of_box(map, op);
}

std::optional<std::string_view> unmodelled_feature_of(const TensorMap& map, bool simulates) {
  if (map.element_type >= kElementUnits.size()) return "such elements";
  if (map.interleave != 0) return "an interleaved layout";
  if (map.swizzle > 3 || map.swizzle_atomicity > 3) return "a swizzle of 96 bytes";
  if (map.swizzle_atomicity != 0 && (map.swizzle != 3 || map.swizzle_atomicity == 2)) return "such a swizzle atomicity";
  if (map.swizzle != 0 && tile_row_bytes(map) != swizzle_span(map))
    return "a box whose rows are not as wide as its swizzle";
  if (map.fill != 0 && simulates) return "NaN fill";
  return std::nullopt;
}

// Halts the lane unless it gives a map.
std::optional<TensorMap> read_tensor_map(Step& step, int lane, Place place) {
  if (!is_global(place)) {
    step.halt(
        bit_of(lane), Fault::Kind::InvalidAccess,
        is_shared(place)
            ? "has a tensor map in shared memory; copy it out with tensormap.cp_fenceproxy"
            : "has a tensor map in local memory; a parameter needs const __grid_constant__, and must not be copied");
    return std::nullopt;
  }
  TensorMap map;
  Tag tag = step.machine.memory.read(place, std::as_writable_bytes(std::span(&map, 1)));
  if (tag == kMissingArgument && region_of(place) == kParameterRegion) {
    tag = step.machine.unknown_from({0, static_cast<std::uint32_t>(offset_of(place)), sizeof(TensorMap)});
  }
  Taint taint;
  taint.add(is_unknown(tag) ? tag : Tag{0}, bit_of(lane));
  step.need_known(taint, "what a tensor copy moves");
  if (!has_lane(step.lanes, lane)) return std::nullopt;
  if (const std::optional<std::string_view> flaw = flaw_of(map, step.op)) {
    if (tag != 0 && !step.machine.schedule.simulates) {
      step.halt(bit_of(lane), Halt::Cause::UnknownValue,
                fmt::format("the tensor map in {} {}; if it is a parameter, describe it with --arg",
                            step.machine.memory.regions()[region_of(place)].name, *flaw));
    } else {
      step.halt(bit_of(lane), Fault::Kind::InvalidAccess, fmt::format("has a tensor map that {}", *flaw), place);
    }
  } else if (const std::optional<std::string_view> feature =
                 unmodelled_feature_of(map, step.machine.schedule.simulates)) {
    step.halt(bit_of(lane), Halt::Cause::UnknownInstruction,
              fmt::format("a tensor map with {} is not modelled", *feature));
  }
  return has_lane(step.lanes, lane) ? std::optional(map) : std::nullopt;
}

// Cuts a box into pieces that go from the tensor to the tile.
class BoxCutter {
 public:
  BoxCutter(Step& step, int lane, const TensorMap& map, Place tile)
      : step_(step),
        lane_(lane),
        map_(map),
        tile_(tile),
        unit_(unit_of(map)),
        element_bytes_(unit_.packed_bytes != 0 ? unit_.packed_bytes : element_of(map).bytes()) {
    for (int dimension = 1; dimension <= map.rank_less_one; ++dimension) pixel_[dimension] = corner(dimension);
  }

  std::vector<Piece> cut() && {
    const std::int64_t row_bytes = map_.box[0] / unit_.elements * element_bytes_;
    const std::int64_t left = corner(0) / unit_.elements * element_bytes_;
    const std::int64_t first = std::clamp<std::int64_t>(-left, 0, row_bytes);
    const std::int64_t end =
        std::clamp<std::int64_t>(map_.sizes[0] / unit_.elements * element_bytes_ - left, first, row_bytes);
    const bool stores = !step_.op.has(kSignalsMbarrier);
    for (std::uint64_t row = 0, rows = box_rows(map_, step_, lane_); row < rows && has_lane(step_.lanes, lane_);
         ++row) {
      const std::optional<std::uint64_t> address = first < end ? row_address(row) : std::nullopt;
      const std::uint64_t start = row * row_bytes;
      if (!address) {
        add(start, 0, row_bytes);
        continue;
      }
      add(start, 0, first);
      add(start + first,
          step_.locate(lane_, Space::Global, {*address + left + first}, end - first, element_bytes_ & -element_bytes_,
                       stores),
          end - first);
      add(start + end, 0, row_bytes - end);
    }
    return std::move(pieces_);
  }

 private:
  using Coordinates = TensorMap::PerDimension<std::int64_t>;

  std::int64_t corner(int dimension) const { return static_cast<std::int32_t>(step_.in(dimension)[lane_]); }

  // Nothing if the row lies outside the tensor.
  std::optional<std::uint64_t> row_address(std::uint64_t row) {
    if (step_.op.has(kTakes128Pixels)) go_back_over_halo(row);
    const Coordinates at = step_.op.has(kIsIm2col) ? next_pixel() : row_in_box(row);
    std::uint64_t address = map_.address;
    for (int dimension = 1; dimension <= map_.rank_less_one; ++dimension) {
      if (at[dimension] < 0 || at[dimension] >= map_.sizes[dimension]) return std::nullopt;
      address += at[dimension] * map_.strides[dimension - 1];
    }
    return address;
  }

  Coordinates row_in_box(std::uint64_t row) const {
    if (step_.op.has(kTakesFourRows)) return {0, corner(static_cast<int>(1 + row))};
    Coordinates at{};
    for (int dimension = 1; dimension <= map_.rank_less_one; ++dimension) {
      const std::uint32_t side = box_side(map_, dimension);
      at[dimension] = corner(dimension) + static_cast<std::int64_t>(row % side * map_.element_strides[dimension]);
      row /= side;
    }
    return at;
  }

  // Our reading of PTX ISA 5.5.5.3: a halo is the next pixels, which then come again.
  void go_back_over_halo(std::uint64_t row) {
    const std::uint64_t period = kPixelsBeforeAHalo + im2col_offset(step_, lane_, 0);
    if (period == kPixelsBeforeAHalo) return;
    if (row > 0 && row % period == 0) pixel_ = start_of_halo_;
    if (row % period == kPixelsBeforeAHalo) start_of_halo_ = pixel_;
  }

  // PTX ISA 5.5.4: the filter's base goes through the bounding box in W, H and D, and then on to the next image. In the
  // wide modes that box is one row (5.5.5.1).
  Coordinates next_pixel() {
    const int images = map_.rank_less_one;
    Coordinates at = pixel_;
    for (int dimension = 1; dimension <= map_.corner_dimensions && step_.op.has(kSignalsMbarrier); ++dimension)
      at[dimension] += im2col_offset(step_, lane_, step_.op.has(kIsWide) ? 1 : dimension - 1);
    for (int dimension = 1; dimension <= map_.corner_dimensions; ++dimension) {
      pixel_[dimension] += map_.element_strides[dimension];
      if (pixel_[dimension] < std::int64_t{map_.sizes[dimension]} + map_.upper_corner[dimension - 1]) return at;
      pixel_[dimension] = map_.lower_corner[dimension - 1];
    }
    ++pixel_[images];
    return at;
  }

  // `in_box` leaves out the tile's padding.
  void add(std::uint64_t in_box, Place from, std::uint64_t bytes) {
    const std::uint32_t filled = unit_.packed_bytes != 0 ? unit_.packed_bytes : kChunkBytes;
    const bool is_whole = map_.swizzle == 0 && filled == kChunkBytes;
    for (std::uint64_t done = 0; done < bytes;) {
      const auto at = static_cast<std::uint32_t>(in_box + done);
      const auto offset = static_cast<std::uint32_t>(offset_of(tile_) + at / filled * kChunkBytes + at % filled);
      const auto count =
          static_cast<std::uint32_t>(is_whole ? bytes : std::min<std::uint64_t>(bytes - done, filled - at % filled));
      pieces_.push_back({shared_place(owner_of(tile_), swizzled(offset, swizzle_span(map_), 0, swizzle_atom(map_))),
                         from == 0 ? 0 : from + done, count});
      done += count;
    }
  }

  Step& step_;
  int lane_;
  const TensorMap& map_;
  Place tile_;
  ElementUnit unit_;
  std::int64_t element_bytes_;  // of a unit, in the tensor
  Coordinates pixel_{};
  Coordinates start_of_halo_{};
  std::vector<Piece> pieces_;
};

// PTX ISA 5.5.3.1 and cp.async.bulk.tensor.
void check_corner(Step& step, int lane, const TensorMap& map, bool loads) {
  const auto corner = [&](std::uint32_t dimension) { return static_cast<std::int32_t>(step.in(dimension)[lane]); };
  if (const std::int64_t bytes = std::int64_t{corner(0)} * element_of(map).bytes() / unit_of(map).elements;
      bytes % kChunkBytes != 0) {
    step.raise(bit_of(lane), Fault::Kind::InvalidAccess,
               fmt::format("has a box that starts at byte {} of its row, which is not a multiple of 16", bytes));
  }
  for (std::uint32_t dimension = 0; dimension < step.op.in.size() && !loads; ++dimension) {
    if (corner(dimension) < 0)
      step.raise(bit_of(lane), Fault::Kind::InvalidAccess, "has a negative coordinate, which only a load may have");
  }
}

// A box that is cut off must stay where it is, and so must one of elements that have no address of their own.
void show_box_to_exemplar(Step& step, int lane, TensorMap map, Place place) {
  if (step.op.has(kTakesFourRows | kIsIm2col)) return;
  if (unit_of(map).elements > 1) map.sizes[0] = 0;
  step.warp.exemplar->opened_box(step, lanes_sharing_copy(step, lane), map, place, element_of(map).bytes());
}

// The addresses are the map's and the tile's; the inputs start with the coordinates; `number` is the rank.
void run_tensor_copy(Step& step) {
  step.need_known_inputs("what a tensor copy moves");
  const bool loads = step.op.has(kSignalsMbarrier);
  const PerLane<Place> maps = step.locate(0, sizeof(TensorMap), kTensorMapAlignment, false);
  for (const int lane : Lanes{step.lanes}) {
    if (first_lane(lanes_sharing_copy(step, lane)) != lane) continue;
    const std::optional<TensorMap> map = read_tensor_map(step, lane, maps[lane]);
    if (!map) continue;
    check_corner(step, lane, *map, loads);
    const Place tile =
        step.locate(1, box_rows(*map, step, lane) * tile_row_bytes(*map), kTileAlignment, loads, bit_of(lane))[lane];
    if (tile == 0) continue;
    if (step.warp.exemplar != nullptr) show_box_to_exemplar(step, lane, *map, maps[lane]);
    std::vector<Piece> pieces = BoxCutter(step, lane, *map, tile).cut();
    if (!loads) {
      std::erase_if(pieces, [](const Piece& piece) { return piece.from == 0; });
      for (Piece& piece : pieces) std::swap(piece.to, piece.from);
    }
    const Tag fill = map->fill == 0 ? 0 : step.unknown_here();
    if (has_lane(step.lanes, lane))
      start_bulk_copy(step, lane, {std::move(pieces), element_of(*map), maps[lane], fill});
  }
}

template <bool kIsReduction>
void decode_tensor_copy(Decoder& decoder) {
  Op& op = decoder.op;
  op.number = decoder.need_one_of({"1d", "2d", "3d", "4d", "5d"}) + 1;
  decoder.take("tile");
  if (op.number == 2 && decoder.take_one_of({"tile::gather4", "tile::scatter4"})) op.flags |= kTakesFourRows;
  if (op.number > 2 && decoder.take_one_of({"im2col", "im2col_no_offs"})) op.flags |= kIsIm2col;
  if (op.number > 2 && decoder.take("im2col::w")) op.flags |= kIsIm2col | kIsWide;
  if (op.number > 2 && decoder.take("im2col::w::128")) op.flags |= kIsIm2col | kIsWide | kTakes128Pixels;
  const Space to = decoder.take_space();
  decoder.take_space();
  take_bulk_qualifiers(decoder, kIsReduction);
  const bool stores = to == Space::Global;
  if (decoder.has_qualifiers_left() || (kIsReduction && !stores) || (op.has(kIsWide) && stores)) throw Unmodelled{};
  decoder.address(stores ? 0 : 1, Space::Generic);
  decoder.address(stores ? 1 : 0, stores ? Space::Shared : to);
  const ptx::Operand& tensor = decoder.operand(stores ? 0 : 1);
  const std::size_t coordinates = op.has(kTakesFourRows) ? 5 : op.number;
  if (tensor.parts.size() != 2 || decoder.sources(tensor.parts[1]) != coordinates) {
    decoder.malformed(fmt::format("needs [map, {{coordinates}}] with {} of them", coordinates));
  }
  const bool has_offsets = op.has(kIsIm2col) && !stores;
  if (has_offsets) decoder.sources(3, op.has(kIsWide) ? 2 : op.number - 2, {16});
  decode_bulk_completion(decoder, 2, to, has_offsets ? 1 : 0);
  op.run = run_tensor_copy;
}

// The field is op.type.bytes() at offset `number`, but the access is to the whole map.
void run_field_replacement(Step& step) {
  const PerLane<Place> maps = step.locate(0, sizeof(TensorMap), kTensorMapAlignment, true);
  for (const int lane : Lanes{step.lanes}) {
    const bool is_in_own_shared = is_shared(maps[lane]) && owner_of(maps[lane]) == step.warp.block->number;
    if (!is_global(maps[lane]) && !is_in_own_shared)
      step.raise(bit_of(lane), Fault::Kind::InvalidAccess, "needs a tensor map in global or its own shared memory");
    step.observe(bit_of(lane), {.writes = true}, maps[lane], sizeof(TensorMap));
    step.machine.memory.store(maps[lane] + step.op.number, step.op.type.bytes(), step.word(step.op.in[0], lane));
  }
}

void decode_field_replacement(Decoder& decoder) {
  struct Field {
    std::string_view name;
    std::size_t offset;
    std::uint8_t bytes;
    bool per_dimension = false;
  };
  static constexpr auto kFields = std::to_array<Field>({
      {"global_address", offsetof(TensorMap, address), 8},
      {"global_stride", offsetof(TensorMap, strides), 8, true},
      {"global_dim", offsetof(TensorMap, sizes), 4, true},
      {"box_dim", offsetof(TensorMap, box), 4, true},
      {"element_stride", offsetof(TensorMap, element_strides), 4, true},
      {"rank", offsetof(TensorMap, rank_less_one), 1},
      {"elemtype", offsetof(TensorMap, element_type), 1},
      {"interleave_layout", offsetof(TensorMap, interleave), 1},
      {"swizzle_mode", offsetof(TensorMap, swizzle), 1},
      {"swizzle_atomicity", offsetof(TensorMap, swizzle_atomicity), 1},
      {"fill_mode", offsetof(TensorMap, fill), 1},
  });
  const auto* field = std::ranges::find_if(kFields, [&](const Field& each) { return decoder.take(each.name); });
  if (field == kFields.end()) throw Unmodelled{};
  decoder.need_one_of({"tile"});
  decoder.take("b1024");
  decoder.need_type();
  decoder.address(0, decoder.take_space());
  const std::uint64_t dimension = field->per_dimension ? decoder.immediate(1) : 0;
  if (dimension >= kMostTensorDimensions) decoder.malformed("takes a dimension from 0 to 4");
  decoder.source(field->per_dimension ? 2 : 1);
  decoder.op.type = {static_cast<std::uint8_t>(field->bytes * 8)};
  decoder.op.number = field->offset + dimension * field->bytes;
  decoder.op.run = run_field_replacement;
}

void run_tensor_map_publication(Step& step) {
  const int lane = first_lane(step.lanes);
  const Place to = step.locate(0, sizeof(TensorMap), kTensorMapAlignment, true)[lane];
  const Place from = step.locate(1, sizeof(TensorMap), kTensorMapAlignment, false)[lane];
  if (!has_lane(step.lanes, lane)) return;
  step.observe(step.lanes, {.reads = true, .whole_warp = true}, from, sizeof(TensorMap));
  step.observe(step.lanes, {.writes = true, .whole_warp = true}, to, sizeof(TensorMap));
  step.machine.memory.copy(to, from, sizeof(TensorMap));
  if (step.machine.observer != nullptr) step.machine.observer->fenced(step.actor(), Fence::TensorMapRelease, to);
}

void decode_tensor_map_publication(Decoder& decoder) {
  decoder.need_operands(3, 3);
  decoder.address(0, Space::Global);
  decoder.address(1, Space::Shared);
  for (const std::string_view qualifier : {"global", "shared::cta", "tensormap::generic", "sync", "aligned"})
    decoder.take(qualifier);
  decoder.take_ordering(Order::Release, Scope::None);
  decoder.op.gathering = Gathering::Aligned;
  decoder.op.run = run_tensor_map_publication;
}

}  // namespace

OpcodeFamily tensor_opcodes() {
  constexpr std::string_view kTiled =
      "Tiled, `gather4`, `scatter4`, `im2col`, `im2col::w` and `im2col::w::128` modes, with element strides, elements "
      "of 4 and 6 bits, zero fill, multicast, `.cta_group`, and 32, 64 and 128-byte swizzles over rows of that width. "
      "A NaN fill is unknown. Where the halos of `w::128` lie in the tile is our reading.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"cp.async.bulk.tensor", decode_tensor_copy<false>, Category::Access, Fidelity::Exact, kTiled},
      {"cp.reduce.async.bulk.tensor", decode_tensor_copy<true>, Category::Access, Fidelity::Exact, kTiled},
      {"tensormap.replace", decode_field_replacement, Category::Access},
      {"tensormap.cp_fenceproxy", decode_tensor_map_publication, Category::Access},
  });
  return {"Tensor copies", kOpcodes};
}

}  // namespace fenceline::interpreter

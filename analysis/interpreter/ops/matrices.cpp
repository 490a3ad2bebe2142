// Matrix instructions of one warp.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/matrices.h"
#include "analysis/interpreter/ops/matrix_product.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint16_t kTransposes = 1;
constexpr std::uint16_t kHoldsSum = 2;
constexpr std::uint16_t kIsComputed = 4;
constexpr int kMatrixSide = 8;
constexpr std::uint32_t kMatrixRowBytes = 16;

using MatrixRow = std::array<std::uint16_t, kMatrixSide>;
using Matrix = std::array<MatrixRow, kMatrixSide>;

// Lane 4r + c holds columns 2c and 2c + 1 of row r.
std::uint16_t& fragment_element(Matrix& matrix, bool transposes, int lane, int half) {
  const int row = lane / 4;
  const int column = lane % 4 * 2 + half;
  return transposes ? matrix[column][row] : matrix[row][column];
}

Matrix matrix_in(const Row& fragments, bool transposes) {
  Matrix matrix{};
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int half = 0; half < 2; ++half)
      fragment_element(matrix, transposes, lane, half) = fragments[lane] >> 16 * half;
  }
  return matrix;
}

void set_fragments(Step& step, std::size_t output, Matrix& matrix, bool transposes, Tag tag) {
  Row& fragments = step.out(output);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    fragments[lane] = fragment_element(matrix, transposes, lane, 0) |
                      std::uint32_t{fragment_element(matrix, transposes, lane, 1)} << 16;
  }
  Taint taint;
  taint.add(tag, step.lanes);
  step.set_taint(step.op.out[output], taint);
}

// Eight lanes give the rows of each matrix. Returns false if one of them could not.
bool locate_rows(Step& step, std::size_t matrices, bool writes, PerLane<Place>& rows) {
  if (!need_whole_warp(step)) return false;
  const auto givers = static_cast<Mask>(low_bits(static_cast<int>(matrices) * kMatrixSide));
  rows = step.locate(0, kMatrixRowBytes, kMatrixRowBytes, writes, givers);
  if (!need_whole_warp(step)) return false;
  if (const Mask stray = lanes_where(givers, [&](int lane) { return !is_shared(rows[lane]); }))
    step.raise(stray, Fault::Kind::InvalidAccess, "has an address outside shared memory");
  for (const int lane : Lanes{writes ? 0 : givers})
    step.observe(step.lanes, {.reads = true, .whole_warp = true}, rows[lane], kMatrixRowBytes);
  return true;
}

// `symbols` has one for each byte if the run traces, and is otherwise empty.
void store_for_warp(Step& step, Place place, std::span<const std::byte> bytes, Tag tag,
                    std::span<const Symbol> symbols) {
  Memory& memory = step.machine.memory;
  boost::container::small_vector<std::byte, kMatrixRowBytes> old_bytes(bytes.size());
  std::vector<Symbol> old_symbols(symbols.size());
  if (!is_unknown(tag)) memory.read(place, {old_bytes.data(), old_bytes.size()});
  memory.read_symbols(place, old_symbols);
  const bool repeats =
      std::ranges::equal(old_symbols, symbols) && (is_unknown(tag) || std::ranges::equal(old_bytes, bytes));
  step.observe(step.lanes, {.writes = true, .whole_warp = true, .repeats_value = repeats}, place, bytes.size());
  memory.write(place, bytes, tag);
  memory.write_symbols(place, symbols);
}

// Which register each byte comes from is not modelled, so they are known only by all the fragments together.
void store_unknown_lines(Step& step, std::span<const Slot> fragments, std::span<const Place> lines,
                         std::uint32_t line_bytes) {
  Symbol whole = symbol_of(step.op.flags, step.op.number * step.op.variant + line_bytes);
  for (const Slot slot : fragments) {
    for (const int lane : Lanes{step.machine.traces ? step.lanes : 0})
      whole = symbol_of(whole, identity_of(step, slot, lane));
  }
  const std::vector<std::byte> zeros(line_bytes);
  std::vector<Symbol> symbols(step.machine.traces ? line_bytes : 0);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (std::size_t at = 0; at < symbols.size(); ++at) symbols[at] = symbol_from_byte(symbol_of(whole, line), at);
    store_for_warp(step, lines[line], zeros, step.unknown_here(), symbols);
  }
}

std::vector<Symbol> symbols_of_row(const Step& step, Slot fragments, int row) {
  const bool transposes = step.op.has(kTransposes);
  std::vector<Symbol> symbols(step.machine.traces ? kMatrixRowBytes : 0);
  for (int at = 0; at < std::ssize(symbols); ++at) {
    const auto [held_row, held_column] = transposes ? std::pair(at / 2, row) : std::pair(row, at / 2);
    symbols[at] =
        symbol_from_byte(step.symbol(fragments, held_row * 4 + held_column / 2), held_column % 2 * 2 + at % 2);
  }
  return symbols;
}

void run_matrix_load(Step& step) {
  PerLane<Place> rows;
  if (!locate_rows(step, step.op.out.size(), false, rows)) return;
  for (std::size_t output = 0; output < step.op.out.size(); ++output) {
    Matrix matrix;
    Tag tag = 0;
    for (int row = 0; row < kMatrixSide; ++row) {
      tag = merge(tag, step.machine.memory.read(rows[output * kMatrixSide + row],
                                                std::as_writable_bytes(std::span(matrix[row]))));
    }
    set_fragments(step, output, matrix, step.op.has(kTransposes), tag);
  }
}

void run_matrix_store(Step& step) {
  PerLane<Place> rows;
  if (!locate_rows(step, step.op.in.size(), true, rows)) return;
  for (std::size_t input = 0; input < step.op.in.size(); ++input) {
    const Matrix matrix = matrix_in(step.in(input), step.op.has(kTransposes));
    const Tag tag = step.taint(step.op.in[input]).tag_across(step.lanes);
    for (int row = 0; row < kMatrixSide; ++row) {
      store_for_warp(step, rows[input * kMatrixSide + row], std::as_bytes(std::span(matrix[row])), tag,
                     symbols_of_row(step, step.op.in[input], row));
    }
  }
  ++step.machine.progress;
}

void take_small_matrix(Decoder& decoder) {
  use_whole_warp(decoder);
  decoder.need_one_of({"m8n8"});
  decoder.need_one_of({"b16"});
  if (decoder.take("trans")) decoder.op.flags |= kTransposes;
  decoder.need_operands(2, 2);
}

// `number` is how many sets of 8 rows it touches.
template <bool kStores>
void run_byte_matrix_access(Step& step) {
  PerLane<Place> rows;
  if (!locate_rows(step, step.op.number, kStores, rows)) return;
  if (!kStores) return run_unknown_result(step);
  store_unknown_lines(step, step.op.in, std::span(rows).first(std::size_t{step.op.number} * kMatrixSide),
                      kMatrixRowBytes);
}

template <bool kStores>
void decode_byte_matrix_access(Decoder& decoder, std::uint32_t registers_of_matrix) {
  use_whole_warp(decoder);
  for (const std::string_view qualifier : {"trans", "b8", "b8x16", "b6x16_p32", "b4x16_p64"}) decoder.take(qualifier);
  decoder.op.number = registers_of_matrix << decoder.need_one_of({"x1", "x2", "x4"});
  if (decoder.op.number > 4) decoder.malformed("takes .x1 or .x2");
  decoder.need_operands(2, 2);
  decoder.address(kStores ? 0 : 1, decoder.take_space());
  kStores ? decoder.sources(1, decoder.op.number, {}) : decoder.results(0, decoder.op.number);
  decoder.op.run = run_byte_matrix_access<kStores>;
}

template <bool kStores>
void decode_matrix_access(Decoder& decoder) {
  if (const std::optional<int> shape = decoder.take_one_of({"m16n16", "m8n16", "m16n8"}))
    return decode_byte_matrix_access<kStores>(decoder, *shape == 0 ? 2 : 1);
  take_small_matrix(decoder);
  const std::size_t matrices = 1U << decoder.need_one_of({"x1", "x2", "x4"});
  decoder.address(kStores ? 0 : 1, decoder.take_space());
  kStores ? decoder.sources(1, matrices, {}) : decoder.results(0, matrices);
  decoder.op.run = kStores ? run_matrix_store : run_matrix_load;
}

void decode_matrix_transposition(Decoder& decoder) {
  take_small_matrix(decoder);
  decoder.plain_operands(1);
  decoder.op.run = [](Step& step) {
    if (!need_whole_warp(step)) return;
    Matrix matrix = matrix_in(step.in(0), false);
    set_fragments(step, 0, matrix, true, step.taint(step.op.in[0]).tag_across(step.lanes));
  };
}

// PTX ISA, Matrix Storage for WMMA: each line is aligned to a lane's fragment. CUDA C++ promises that a stride of any
// multiple of 16 bytes works, and kernels pad their tiles so.
void check_fragment_storage(Step& step, std::uint64_t line_bytes, std::uint64_t stride) {
  const Op& op = step.op;
  const std::uint64_t registers = op.out.size() + op.in.size() - 1;
  const std::uint64_t fragment_bytes = std::clamp<std::uint64_t>(registers * (op.type.bits == 64 ? 8 : 4), 4, 32);
  const std::uint64_t stride_unit = std::min<std::uint64_t>({fragment_bytes, line_bytes, 16});
  const auto operands = [&](int lane) {
    return std::pair(step.address(0, lane).bits, step.in(0)[lane] & low_bits(32));
  };
  std::string flaw;
  if (lanes_where(step.lanes, [&](int lane) { return operands(lane) != operands(0); }) != 0) {
    flaw = "needs one address and one stride in all lanes of its warp";
  } else if (step.address(0, 0).bits % std::min(fragment_bytes, line_bytes) != 0) {
    flaw = fmt::format("has an address that is not a multiple of {}", std::min(fragment_bytes, line_bytes));
  } else if (stride % stride_unit != 0 || stride < line_bytes) {
    flaw =
        fmt::format("has a stride of {} bytes, and needs a multiple of {} from {} up", stride, stride_unit, line_bytes);
  }
  if (!flaw.empty()) step.raise(step.lanes, Fault::Kind::InvalidAccess, flaw);
}

// For the simulator. A fragment of halves has room for more elements than there are, and repeats them.
template <bool kStores>
void move_fragment(Step& step, const std::vector<Place>& lines) {
  const Op& op = step.op;
  const bool transposes = op.has(kTransposes);
  const auto [count, length] = transposes ? std::pair<std::uint32_t, std::uint32_t>(op.number, op.variant)
                                          : std::pair<std::uint32_t, std::uint32_t>(op.variant, op.number);
  const FragmentLayout layout =
      op.has(kHoldsSum) ? FragmentLayout::of_sum(count, length) : FragmentLayout::of_factor(op.type, count, length);
  const std::span<const Slot> slots = kStores ? std::span(op.in).subspan(1) : std::span(op.out);
  Taint taint;
  for (std::uint32_t index = 0; register_of(op.type, index) < slots.size(); ++index) {
    const Slot slot = slots[register_of(op.type, index)];
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto [line, along] = layout.element(lane, index % layout.elements_in_lane());
      const Place place = lines[transposes ? along : line] + Place{transposes ? line : along} * op.type.bytes();
      if (kStores) {
        step.machine.memory.store(place, op.type.bytes(),
                                  {step.row(slot)[lane] >> shift_of(op.type, index), step.taint(slot).tag(lane)});
        continue;
      }
      const Word word = step.machine.memory.load(place, op.type.bytes());
      set_element(step.warp.registers[slot][lane], op.type, index, word.bits);
      taint.add(word.tag, bit_of(lane));
    }
  }
  step.set_result_taints(taint);
  if (kStores) ++step.machine.progress;
}

// The matrix is `variant` lines of `number` elements; the first input is the stride between them, in elements.
template <bool kStores>
void run_fragment_access(Step& step) {
  const Op& op = step.op;
  step.need_known(step.taint(op.in[0]), "an address");
  step.need_known(step.taint(op.addresses[0].base), "an address");
  const std::uint32_t line_bytes = op.number * op.type.bits / 8;
  const std::uint64_t stride = (step.in(0)[0] & low_bits(32)) * op.type.bits / 8;
  if (need_whole_warp(step)) check_fragment_storage(step, line_bytes, stride);
  const bool computes = step.machine.schedule.simulates && op.has(kIsComputed);
  std::vector<Place> lines;
  Word address = step.address(0, 0);
  for (int line = 0; line < op.variant && need_whole_warp(step); ++line, address.bits += stride) {
    const Place place =
        step.locate(0, op.addresses[0].space, address, line_bytes, computes ? op.type.bytes() : 1, kStores);
    if (place == 0) continue;
    lines.push_back(place);
    if (!kStores || computes)
      step.observe(step.lanes, {.reads = !kStores, .writes = kStores, .whole_warp = true}, place, line_bytes);
  }
  if (kStores && !computes) store_unknown_lines(step, std::span(op.in).subspan(1), lines, line_bytes);
  if (computes && lines.size() == op.variant) return move_fragment<kStores>(step, lines);
  run_unknown_result(step);
}

template <bool kStores>
void decode_fragment_access(Decoder& decoder) {
  Op& op = decoder.op;
  use_whole_warp(decoder);
  const int matrix = decoder.need_one_of({"a", "b", "c", "d"});
  const bool by_columns = decoder.need_one_of({"row", "col"}) == 1;
  const MatrixShape shape = need_matrix_shape(decoder);
  const std::uint32_t rows = matrix == 1 ? shape.k : shape.m;
  const std::uint32_t columns = matrix == 0 ? shape.k : shape.n;
  const std::optional<int> narrow = decoder.take_one_of({"b1", "s4", "u4"});
  op.type = narrow ? Type{static_cast<std::uint8_t>(*narrow == 0 ? 1 : 4)} : decoder.need_type();
  op.variant = by_columns ? columns : rows;
  op.number = by_columns ? rows : columns;
  if (by_columns != (matrix == 1)) op.flags |= kTransposes;
  if (matrix >= 2) op.flags |= kHoldsSum;
  const FragmentLayout layout = matrix >= 2
                                    ? FragmentLayout::of_sum(rows, columns)
                                    : FragmentLayout::of_factor(op.type, matrix == 0 ? shape.m : shape.n, shape.k);
  if (op.type.bits >= 8 && op.type.elements == 1 && layout.is_whole() && std::max(rows, columns) <= kWarpSize)
    op.flags |= kIsComputed;
  decoder.need_operands(2, 3);
  decoder.address(kStores ? 0 : 1, decoder.take_space());
  decoder.source_or(2, op.number);
  kStores ? decoder.sources(decoder.operand(1)) : decoder.results(0);
  op.run = run_fragment_access<kStores>;
}

}  // namespace

MatrixShape need_matrix_shape(Decoder& decoder) {
  std::string_view text = decoder.take_starting_with("m").value_or("");
  const auto read = [&](char letter) {
    std::uint32_t size = 0;
    if (text.starts_with(letter))
      text.remove_prefix(std::from_chars(text.data() + 1, text.data() + text.size(), size).ptr - text.data());
    if (size == 0 || size > 256) throw Unmodelled{};
    return size;
  };
  return {read('m'), read('n'), read('k')};
}

void use_whole_warp(Decoder& decoder) {
  decoder.take("sync");
  decoder.take("aligned");
  decoder.op.gathering = Gathering::Aligned;
}

bool need_whole_warp(Step& step) {
  if (step.lanes == kAllLanes) return true;
  if (step.warp.live != kAllLanes && step.lanes != 0) {
    step.halt(step.lanes, Fault::Kind::DivergentBarrier,
              "needs all 32 lanes of its warp, but some have exited or were never launched");
  }
  // What stopped the other lanes has been reported.
  step.warp.block_lanes(std::exchange(step.lanes, 0), Wait::Halted);
  return false;
}

OpcodeFamily matrix_opcodes() {
  constexpr std::string_view kBytes = "The values of the shapes for 8-bit elements are unknown.";
  constexpr std::string_view kFootprint = "The bytes touched are exact; the values are unknown to the checker.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"ldmatrix", decode_matrix_access<false>, Category::Access, Fidelity::Exact, kBytes},
      {"stmatrix", decode_matrix_access<true>, Category::Access, Fidelity::Exact, kBytes},
      {"movmatrix", decode_matrix_transposition, Category::Control, Fidelity::Exact, "`.m8n8.b16`."},
      {"wmma.load", decode_fragment_access<false>, Category::Access, Fidelity::Exact, kFootprint},
      {"wmma.store", decode_fragment_access<true>, Category::Access, Fidelity::Exact, kFootprint},
      {"mma", decode_warp_product, Category::Compute, Fidelity::Unknown,
       "With `.sp` and `.block_scale` too. The simulator computes dense products of 4 to 64-bit types, but for "
       "`.m8n8k4.f16`."},
      {"wmma.mma", decode_warp_product, Category::Compute, Fidelity::Unknown,
       "The simulator computes products of 8 to 64-bit types."},
  });
  return {"Warp matrices", kOpcodes};
}

}  // namespace fenceline::interpreter

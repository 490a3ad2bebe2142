// Moves, and conversions between address spaces.
#include <array>
#include <cstdint>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/elementwise.h"
#include "analysis/interpreter/ops/matrices.h"

namespace fenceline::interpreter {
namespace {

using MovedKind = ptx::Operand::Kind;

void run_copy_register(Step& step) {
  map_inputs<1>(step, [flip = Bits{step.op.negated}](Bits a) { return a ^ flip; });
}

// The inputs, joined, are cut into the results. `number` is their size in bits.
void run_repack(Step& step) {
  const Op& op = step.op;
  const auto input_bits = static_cast<int>(op.number / op.in.size());
  const auto output_bits = static_cast<int>(op.number / op.out.size());
  for (const int lane : Lanes{step.lanes}) {
    unsigned __int128 joined = 0;
    for (std::size_t input = op.in.size(); input-- > 0;)
      joined = joined << input_bits | (step.in(input)[lane] & low_bits(input_bits));
    for (std::size_t output = 0; output < op.out.size(); ++output, joined >>= output_bits) {
      step.out(output)[lane] = static_cast<Bits>(joined) & low_bits(output_bits);
    }
  }
  step.derive_results();
}

void run_read_clock(Step& step) {
  const Bits now = clock_of(step.machine) >> step.op.number;
  for (const int lane : Lanes{step.lanes}) step.out(0)[lane] = now;
  step.derive_results();
}

void run_offset_address(Step& step) {
  map_inputs<2>(step, [](Bits base, Bits offset) { return base + offset; });
}

// Operand 1 is an address, or a variable that stands for its own.
void use_address_plus(Decoder& decoder, Bits offset) {
  decoder.need_operands(2, 2);
  decoder.result(0);
  const AddressOperand address = decoder.address_of(decoder.operand(1));
  decoder.op.in = {address.base, decoder.layout().constant(address.offset + offset)};
  decoder.op.run = run_offset_address;
}

void decode_move(Decoder& decoder) {
  Op& op = decoder.op;
  const int vector = decoder.take_vector();
  op.type = decoder.need_type();
  decoder.need_operands(2, 2);
  const ptx::Operand& source = decoder.operand(1);
  if (source.kind == MovedKind::ModuleVariable || source.kind == MovedKind::LocalVariable ||
      (source.kind == MovedKind::Register && source.bits != 0)) {
    return use_address_plus(decoder, 0);
  }
  if (source.kind == MovedKind::Label) throw Unmodelled{};
  const std::size_t results = decoder.results(0);
  if (results == 1 && (source.name.starts_with("%clock") || source.name.starts_with("%globaltimer"))) {
    op.number = source.name.ends_with("_hi") ? 32 : 0;
    op.run = run_read_clock;
    return;
  }
  const std::size_t sources =
      decoder.sources(source, source.kind == MovedKind::Vector && vector == 1 ? Type{} : op.type);
  op.negated = source.negated ? 1 : 0;
  op.number = op.type.bits * op.type.elements * vector;
  if (results == 0 || sources == 0) decoder.malformed("has an empty vector");
  if (op.number > 128 || op.number > 64 * std::min(results, sources)) throw Unmodelled{};
  op.run = results == 1 && sources == 1 ? run_copy_register : run_repack;
}

Bits window_of(Space space) {
  return space == Space::Local                                     ? kLocalWindow
         : space == Space::Shared || space == Space::SharedCluster ? kSharedWindow
                                                                   : 0;
}

// A function's parameters are in its frame; a kernel's have a global address.
void run_parameter_to_generic(Step& step) {
  map_inputs<2>(step, [](Bits base, Bits offset) {
    return base + offset + (base + offset < kMostLocalBytes ? kLocalWindow : 0);
  });
}

void decode_address_conversion(Decoder& decoder) {
  const bool to_space = decoder.take("to");
  const Space space = decoder.take_space();
  if (decoder.need_type().bits != 64 && !to_space) throw Unmodelled{};
  use_address_plus(decoder, to_space ? -window_of(space) : window_of(space));
  if (space == Space::Param && !to_space) decoder.op.run = run_parameter_to_generic;
}

Bits own_rank(const Step& step) { return step.warp.block - step.warp.block->cluster->blocks.data(); }

Bits rank_of_address(const Step& step, Bits address) {
  return step.warp.block->cluster->rank_of_address(step.machine.program, *step.warp.block, address);
}

void run_space_test(Step& step) {
  map_inputs<2>(step, [&](Bits base, Bits offset) {
    const Bits address = base + offset;
    const std::vector<Region>& regions = step.machine.memory.regions();
    const std::size_t region = region_of(step.machine.memory.place_of(address));
    const bool is_constant = region != kParameterRegion && region < regions.size() && regions[region].is_constant;
    switch (const auto space = static_cast<Space>(step.op.variant)) {
      case Space::Global: return address < kSharedWindow && !is_constant;
      case Space::Const: return is_constant;
      case Space::Param: return region == kParameterRegion;
      default:
        return (address & ~low_bits(32)) == window_of(space) &&
               (space != Space::Shared || rank_of_address(step, address) == own_rank(step));
    }
  });
}

void decode_space_test(Decoder& decoder) {
  decoder.op.variant = static_cast<std::uint8_t>(decoder.take_space());
  use_address_plus(decoder, 0);
  decoder.op.run = run_space_test;
}

void run_map_address(Step& step) {
  map_inputs<3>(step, [](Bits base, Bits offset, Bits rank) {
    constexpr Bits kRankField = Bits{0xFF} << kOwnerShift;
    return ((base + offset) & ~kRankField) | kMappedAddress |
           std::min<Bits>((rank & low_bits(32)) << kOwnerShift, kMappedAddress - (1 << kOwnerShift));
  });
}

void decode_map_address(Decoder& decoder) {
  decoder.take_space();
  decoder.need_type();
  decoder.need_operands(3, 3);
  decoder.result(0);
  const AddressOperand address = decoder.address_of(decoder.operand(1));
  decoder.op.in = {address.base, decoder.layout().constant(address.offset)};
  decoder.source(2);
  decoder.op.run = run_map_address;
}

void decode_rank_of_address(Decoder& decoder) {
  decoder.take_space();
  decoder.need_type();
  use_address_plus(decoder, 0);
  decoder.op.run = [](Step& step) {
    map_inputs<2>(step, [&](Bits base, Bits offset) { return rank_of_address(step, base + offset); });
  };
}

}  // namespace

void run_unknown_result(Step& step) {
  Taint taint;
  taint.add(step.unknown_here(), step.lanes);
  step.set_result_taints(taint);
}

void decode_unknown_result(Decoder& decoder) {
  const bool is_warp_wide = decoder.take("aligned");
  decoder.drop_qualifiers();
  // Its carry would be left stale.
  if (decoder.opcode().find(".cc") != std::string_view::npos) throw Unmodelled{};
  if (decoder.operand(0).kind == MovedKind::Pair) {
    decoder.result_pair(0);
  } else {
    decoder.results(0);
  }
  for (std::size_t index = 1; index < decoder.operand_count(); ++index) {
    const ptx::Operand& operand = decoder.operand(index);
    if (operand.kind == MovedKind::Register || operand.kind == MovedKind::Vector) decoder.sources(operand);
  }
  decoder.op.run = run_unknown_result;
  if (!is_warp_wide) return;
  use_whole_warp(decoder);
  decoder.op.run = [](Step& step) {
    if (need_whole_warp(step)) run_unknown_result(step);
  };
}

OpcodeFamily move_opcodes() {
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"mov", decode_move, Category::Move},
      {"cvta", decode_address_conversion},
      {"isspacep", decode_space_test},
      {"mapa", decode_map_address},
      {"getctarank", decode_rank_of_address},
      {"cvt", decode_conversion, Category::Compute, Fidelity::Exact,
       "Integers, f64, f32, tf32, f16, bf16, e4m3 and e5m2."},
      {"createpolicy", decode_unknown_result, Category::Compute, Fidelity::Unknown},
  });
  return {"Moves and conversions", kOpcodes};
}

}  // namespace fenceline::interpreter

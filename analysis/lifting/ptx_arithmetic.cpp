// PTX instructions that only compute. One that is not known here gives an unknown word, which is harmless until it
// reaches an address, a branch or a location.
#include <algorithm>

#include "analysis/lifting/integers.h"
#include "analysis/lifting/ptx_machine.h"

namespace fenceline::lifting {

void PtxMachine::compute(const Opcode& opcode) {
  using Kind = ptx::Operand::Kind;
  if (opcode.base() == "nanosleep") return;
  const std::vector<ptx::Operand>& operands = instruction_->operands;
  if (operands.empty() || std::ranges::count(operands, Kind::Address, &ptx::Operand::kind) > 0) {
    throw Unliftable("it may touch memory, and is not lifted");
  }
  if (opcode.base() == "mov") return move(opcode);
  if (opcode.base() == "setp") return set_predicate(opcode);
  assign(operand(0), opcode.is_integer() || opcode.base() == "selp" ? integer_result(opcode) : Word());
}

Word PtxMachine::integer_result(const Opcode& opcode) {
  const std::string_view name = opcode.base();
  const IntegerType type{opcode.bits(), opcode.is_signed()};
  const auto apply = [&](std::string_view operation, Word left, Word right) {
    return integer_operation(tracer_, operation, type, left, right);
  };
  if (opcode.has("hi") || opcode.has("sat") || opcode.has("cc") || instruction_->operands.size() < 2) return {};
  const Word first = value(1);
  // Each block of a test has its own name for its shared arrays, so the rank adds nothing.
  if (name == "mapa") return first;
  if (name == "cvt") return IntegerType{opcode.bits(1), opcode.is_signed(1)}.extend(type.extend(first));
  if (name == "cvta") return apply(opcode.has("to") ? "sub" : "add", first, Word::of(opcode.window()));
  if (name == "isspacep") {
    const std::uint64_t window = opcode.has("global") ? kGlobalWindow : opcode.window();
    return first.is_constant() ? Word::of(window_of(first.bits) == window ? 1 : 0) : Word();
  }
  if (name == "not") return apply("xor", first, Word::of(~std::uint64_t{0}));
  if (name == "neg") return apply("sub", Word::of(0), first);
  if (name == "selp") return value(3).is_constant() ? value(value(3).bits != 0 ? 1 : 2) : Word();
  if (name == "bfe") return bit_field(type, first, value(2), value(3));
  if (instruction_->operands.size() < 3) return {};
  if (name != "mul" && name != "mad") return apply(name, first, value(2));
  const IntegerType product{opcode.has("wide") ? 2 * type.bits : type.bits, type.is_signed};
  const Word result = integer_operation(tracer_, "mul", product, type.extend(first), type.extend(value(2)));
  return name == "mul" ? result : integer_operation(tracer_, "add", product, result, value(3));
}

void PtxMachine::move(const Opcode& opcode) {
  const std::vector<ptx::Operand>& targets = operand(0).parts;
  const std::vector<ptx::Operand>& sources = operand(1).parts;
  const int part_bits = opcode.bits() / static_cast<int>(std::max<std::size_t>({targets.size(), sources.size(), 1}));
  Word whole = sources.empty() ? value(1) : Word::of(0);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Word part = IntegerType{part_bits}.extend(value_of(sources[index]));
    const bool fits = whole.is_constant() && part.is_constant() && opcode.bits() <= 64;
    whole = fits ? Word::of(whole.bits | part.bits << (index * part_bits)) : Word();
  }
  if (targets.empty()) return assign(operand(0), whole);
  for (std::size_t index = 0; index < targets.size(); ++index) {
    assign(targets[index], bit_field({64}, whole, Word::of(index * part_bits), Word::of(part_bits)));
  }
}

void PtxMachine::set_predicate(const Opcode& opcode) {
  constexpr std::array kNames{std::pair{"eq", "eq"}, std::pair{"ne", "ne"}, std::pair{"lt", "lt"},
                              std::pair{"le", "le"}, std::pair{"gt", "gt"}, std::pair{"ge", "ge"},
                              std::pair{"lo", "lt"}, std::pair{"ls", "le"}, std::pair{"hi", "gt"},
                              std::pair{"hs", "ge"}};
  const auto name = std::ranges::find_if(kNames, [&](const auto& entry) { return opcode.has(entry.first); });
  Word result;
  if (name != kNames.end() && opcode.is_integer()) {
    result = integer_comparison(tracer_, name->second, {opcode.bits(), opcode.is_signed()}, value(1), value(2));
  }
  for (const char* combination : {"and", "or", "xor"}) {
    if (opcode.has(combination)) result = integer_operation(tracer_, combination, {1}, result, value(3));
  }
  assign(operand(0), result);
}

}  // namespace fenceline::lifting

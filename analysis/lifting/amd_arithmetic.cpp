// Scalar and vector ALU instructions. One that is not known here leaves its destination unknown.
#include <algorithm>
#include <charconv>
#include <utility>

#include "analysis/lifting/amd_machine.h"
#include "support/text.h"

namespace fenceline::lifting {
namespace {

constexpr std::uint64_t kAllOnes = ~std::uint64_t{0};

bool only_schedules(std::string_view opcode) {
  constexpr auto kOpcodes = std::to_array<std::string_view>({"s_nop", "s_barrier_wait", "s_inst_prefetch", "v_nop",
                                                             "s_clause", "s_delay_alu", "s_waitcnt_depctr", "s_sleep",
                                                             "s_setprio", "s_sendmsg", "s_set_inst_prefetch_distance"});
  return std::ranges::count(kOpcodes, opcode) > 0;
}

// Takes "_u32" off the end of a name. Floating-point types have 0 bits.
std::optional<IntegerType> take_type(std::string_view& name) {
  const std::string_view word = name.substr(name.rfind('_') + 1);
  int bits = 0;
  if (word.size() < 2 || word.size() == name.size() || !contains("buif", word.substr(0, 1))) return std::nullopt;
  if (std::from_chars(word.data() + 1, word.data() + word.size(), bits).ec != std::errc()) return std::nullopt;
  name.remove_suffix(word.size() + 1);
  return IntegerType{word[0] == 'f' ? 0 : bits, word[0] == 'i'};
}

Word is_nonzero(Word word) { return word.is_constant() ? Word::of(word.bits != 0 ? 1 : 0) : Word(); }

}  // namespace

void AmdMachine::compute() {
  const std::string_view text = instruction_->text;
  if (const std::size_t joint = text.find(" :: "); joint != text.npos) {
    // The halves of a dual instruction both read before either writes. The first one's result waits in a spare cell.
    AmdInstruction first = read_amd_instruction(text.substr(0, joint));
    const AmdInstruction second = read_amd_instruction(trim(text.substr(joint + 4)));
    const AmdInstruction* const whole = std::exchange(instruction_, &first);
    const std::string_view destination = operand(0);
    first.operands[0] = "a1023";
    compute();
    instruction_ = &second;
    compute();
    if (is_active()) assign(destination, value_of("a1023"));
    assign("a1023", {});
    instruction_ = whole;
    return;
  }
  std::string_view name = instruction_->opcode;
  if (only_schedules(name)) return;
  const bool is_scalar = name.starts_with("s_");
  if (!is_scalar && !name.starts_with("v_")) throw Unliftable("it is not lifted");
  name.remove_prefix(name.starts_with("v_dual_") ? 7 : 2);
  const std::optional<IntegerType> type = take_type(name);
  if (is_scalar && !type) throw Unliftable("it is not lifted");
  if (is_scalar) return scalar_operation(name, *type);
  vector_operation(name, type.value_or(IntegerType{0}));
}

Word AmdMachine::binary(std::string_view name, IntegerType type, Word left, Word right) {
  if (name == "andn2" || name == "and_not1" || name == "orn2" || name == "or_not1") {
    return binary(name[0] == 'a' ? "and" : "or", type, left, binary("xor", type, right, Word::of(kAllOnes)));
  }
  if (name.ends_with("rev")) return binary(name.substr(0, name.size() - 3), type, right, left);
  if (name == "lshl" || name == "lshr" || name == "ashr") {
    const Word distance = integer_operation(tracer_, "and", {}, right, Word::of(type.bits - 1));
    return integer_operation(tracer_, name == "lshl" ? "shl" : "shr", {type.bits, name == "ashr"}, left, distance);
  }
  // Masks that no path has set yet are often combined with ones that decide the result.
  if (name == "and" && (left.is(0) || right.is(0))) return Word::of(0);
  return integer_operation(tracer_, name == "mul_lo" ? "mul" : name, type, left, right);
}

Word AmdMachine::add_with_carry(bool subtracts, Word left, Word right, Word carry, std::string_view carry_out) {
  const char* name = subtracts ? "sub" : "add";
  carry = binary("and", {}, carry, Word::of(1));
  if (!left.is_constant() || !right.is_constant() || !carry.is_constant()) {
    const Word result = carry.is(0) ? binary(name, {}, left, right) : Word();
    assign(carry_out, {});
    return result;
  }
  const Word wide = binary(name, {64}, binary(name, {64}, left, right), carry);
  assign(carry_out, Word::of(wide.bits >> 32 & 1));
  return wide;
}

void AmdMachine::scalar_operation(std::string_view name, IntegerType type) {
  const auto source = [&](std::size_t index) { return value(index, type.bits); };
  if (name == "addk_co") name = "addk";
  if (name.starts_with("cmp_") || name.starts_with("cmpk_")) {
    const std::string_view relation = name.substr(name.find('_') + 1);
    const Word right = name[3] == 'k' ? IntegerType{16, type.is_signed}.extend(source(1)) : source(1);
    return assign("scc", integer_comparison(tracer_, relation == "lg" ? "ne" : relation, type, source(0), right));
  }
  if (name == "bitcmp0" || name == "bitcmp1") {
    return assign("scc", binary("xor", {}, bit_field(type, source(0), value(1), Word::of(1)),
                                Word::of(name.back() == '0' ? 1 : 0)));
  }
  if (name == "mov" && type.bits == 64) {
    const std::array halves{value_of(operand(1), 0), value_of(operand(1), 1)};
    for (int word = 0; word < registers_named(operand(0)).count && word < 2; ++word)
      write_cell(registers_named(operand(0)).first + word, halves[word]);
    return;
  }
  if (name == "mov") return assign(operand(0), source(1));
  if (name == "sext_i32") return assign(operand(0), type.extend(source(1)));
  if (name == "add_nc" || name == "sub_nc")
    return assign(operand(0), binary(name.substr(0, 3), type, source(1), source(2)), 64);
  if (name == "movk") return assign(operand(0), IntegerType{16, true}.extend(source(1)));
  if (name == "getpc") return assign(operand(0), Word::of(0), 64);
  if (name == "cselect") {
    const Word choice = value_of("scc");
    return assign(operand(0), choice.is_constant() ? source(choice.bits != 0 ? 1 : 2) : Word(), type.bits);
  }
  if (name.ends_with("_saveexec")) {
    const std::string_view exec = type.bits == 64 ? "exec" : "exec_lo";
    const Word before = Word::of(value_of("exec_lo").bits | (type.bits == 64 ? value_of("exec_hi").bits << 32 : 0));
    const Word after = binary(name.substr(0, name.rfind('_')), type, source(1), before);
    Tracer::constant(after, "mask");
    assign(operand(0), before, type.bits);
    assign(exec, after, type.bits);
    return assign("scc", is_nonzero(after));
  }
  const bool takes_carry = name == "addc" || name == "subb" || name.ends_with("_co_ci");
  if (name == "add" || name == "sub" || name.ends_with("_co") || takes_carry) {
    const Word carry = takes_carry ? value_of("scc") : Word::of(0);
    assign(operand(0), add_with_carry(name[0] == 's', source(1), source(2), carry, "scc"));
    if (type.is_signed) assign("scc", {});
    return;
  }
  Word result;
  if (name == "addk") result = binary("add", type, source(0), IntegerType{16, true}.extend(source(1)));
  if (name == "not") result = binary("xor", type, source(1), Word::of(kAllOnes));
  if (instruction_->operands.size() == 3)
    result = binary(name, type, source(1), contains(name, "sh") ? value(2) : source(2));
  // Unoptimized code sets or clears the active lanes in a mask that is still undefined.
  if (!result.is_constant() && instruction_->operands.size() == 3 && operand(2).starts_with("exec") && is_active()) {
    if (name == "or" || name == "andn2" || name == "and_not1") result = Word::of(name == "or" ? 1 : 0);
  }
  assign(operand(0), result, type.bits);
  if (name != "mul") assign("scc", name == "addk" || name == "min" || name == "max" ? Word() : is_nonzero(result));
}

// These three ignore the mask. Unoptimized code keeps scalar registers in the lanes of vector ones.
bool AmdMachine::lane_operation(std::string_view name) {
  if (name != "readfirstlane" && name != "readlane" && name != "writelane") return false;
  const Word whole = value(name == "writelane" ? 0 : 1);
  Lanes lanes = whole.kind == Word::Kind::Opaque ? spilled_[whole.bits] : Lanes{{0, whole}};
  const std::uint64_t lane = name == "readfirstlane" ? 0 : Tracer::constant(value(2), "lane");
  if (name != "writelane") {
    assign(operand(0), lanes[lane]);
    return true;
  }
  lanes[lane] = value(1);
  std::erase_if(lanes, [](const auto& entry) { return !entry.second.is_constant(); });
  const std::uint64_t index = std::ranges::find(spilled_, lanes) - spilled_.begin();
  if (index == spilled_.size()) spilled_.push_back(lanes);
  assign(operand(0), {Word::Kind::Opaque, 0, index});
  return true;
}

void AmdMachine::vector_comparison(std::string_view name, IntegerType type) {
  const std::size_t first = instruction_->operands.size() - 2;
  Word result = Word::of(0);
  if (is_active()) {
    result = type.bits == 0 ? Word()
                            : integer_comparison(tracer_, name.substr(name.find('_') + 1), type,
                                                 value(first, type.bits), value(first + 1, type.bits));
  }
  if (first > 0) assign(operand(0), result, mask_bits_);
  if (name.starts_with("cmpx")) assign("exec", result, 64);
}

void AmdMachine::vector_operation(std::string_view name, IntegerType type) {
  if (lane_operation(name)) return;
  if (name.starts_with("cmp")) return vector_comparison(name, type);
  if (name.starts_with("mad_co_")) name = name.ends_with("i64") ? "mad_i64" : "mad_u64";
  const bool has_carry = contains(name, "_co");
  if (!is_active()) return assign(has_carry ? operand(1) : "null", Word::of(0));
  const Registers destination = registers_named(operand(0));
  if (name == "pk_mov" || (name == "mov" && type.bits == 64)) {
    const bool crosses = name == "pk_mov" && !contains(instruction_->text, "op_sel:[0,1]");
    const std::array halves{
        value_of(operand(1), contains(instruction_->text, "op_sel:[1") ? 1 : 0),
        value_of(operand(name == "mov" ? 1 : 2), crosses && !contains(instruction_->text, "op_sel:[1,1]") ? 0 : 1)};
    for (int word = 0; word < std::min(destination.count, 2); ++word)
      write_cell(destination.first + word, halves[word]);
    return;
  }
  if (!instruction_->modifiers.empty() || type.bits == 0) return assign(operand(0), {});
  if (has_carry) {
    const Word carry = instruction_->operands.size() > 4 ? value(4) : Word::of(0);
    const bool is_reversed = contains(name, "rev");
    return assign(operand(0), add_with_carry(name[0] == 's', value(is_reversed ? 3 : 2), value(is_reversed ? 2 : 3),
                                             carry, operand(1)));
  }
  assign(operand(0), vector_result(name, type), 32 * destination.count);
}

Word AmdMachine::vector_result(std::string_view name, IntegerType type) {
  const auto source = [&](std::size_t index) { return value(index, type.bits); };
  if (name.ends_with("_nc")) name.remove_suffix(3);
  if (name == "mov" || name.starts_with("accvgpr")) return source(1);
  if (name == "not") return binary("xor", type, source(1), Word::of(kAllOnes));
  if (name == "cndmask") {
    const Word mask = instruction_->operands.size() > 3 ? value(3) : value_of("vcc_lo");
    return mask.is_constant() ? source((mask.bits & 1) != 0 ? 2 : 1) : Word();
  }
  if (name == "bfe") return bit_field(type, source(1), source(2), source(3));
  if (name == "mul_u32" || name == "mad_u32") {
    const Word product = binary("mul", {}, type.extend(source(1)), type.extend(source(2)));
    return name == "mul_u32" ? product : binary("add", {}, product, value(3));
  }
  if (name == "mad_u64" || name == "mad_i64") {
    assign(operand(1), {});
    return binary("add", {64}, binary("mul", {64}, type.extend(value(2)), type.extend(value(3))), value(4, 64));
  }
  if (instruction_->operands.size() == 3) {
    return binary(name, type, name.ends_with("rev") ? value(1) : source(1), source(2));
  }
  if (instruction_->operands.size() != 4) return {};
  // Two operations in one: lshl_add, add_lshl, and_or, add3.
  const std::string_view first = name.substr(0, name.find_first_of("_3"));
  const std::string_view second = name.ends_with('3') ? first : name.substr(name.find('_') + 1);
  if (first == name) return {};
  return binary(second, type, binary(first, type, source(1), first == "lshl" ? value(2) : source(2)), source(3));
}

}  // namespace fenceline::lifting

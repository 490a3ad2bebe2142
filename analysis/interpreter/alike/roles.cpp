#include "analysis/interpreter/alike/roles.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

Rule rule_of_computation(const Op& op, std::string_view opcode) {
  static const std::map<std::string_view, Rule> kRules{
      {"mov", Rule::Copy},       {"cvta", Rule::Copy},   {"cvt", Rule::Convert},   {"neg", Rule::Negate},
      {"not", Rule::Negate},     {"add", Rule::Add},     {"sub", Rule::Subtract},  {"mul", Rule::Multiply},
      {"mad", Rule::Multiply},   {"div", Rule::Divide},  {"rem", Rule::Remainder}, {"shl", Rule::ShiftLeft},
      {"shr", Rule::ShiftRight}, {"and", Rule::And},     {"or", Rule::SetLowBits}, {"xor", Rule::SetLowBits},
      {"bfe", Rule::Extract},    {"min", Rule::Minimum}, {"max", Rule::Maximum},   {"setp", Rule::Compare},
      {"selp", Rule::Select}};
  if (op.run == run_unknown_result || op.gathering != Gathering::None || op.in.size() > kMostCarriedInputs)
    return Rule::Blend;
  const auto row = kRules.find(opcode.substr(0, opcode.find('.')));
  if (row == kRules.end() || op.type.is_float() || op.source_type.is_float() || op.type.elements != 1 ||
      contains(opcode, ".sat") || contains(opcode, ".cc") || contains(opcode, ".param"))
    return Rule::Pin;
  const bool repacks = op.category == Category::Move && op.number != 0 && op.in.size() + op.out.size() != 2;
  if (repacks) return Rule::Pin;
  if (row->second != Rule::Multiply) return row->second;
  return contains(opcode, ".wide") ? Rule::MultiplyWide : contains(opcode, ".hi") ? Rule::MultiplyHigh : Rule::Multiply;
}

// An instruction that is not named here has no data, which is never wrong.
Role role_of(const Op& op, std::string_view opcode) {
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  const auto inputs = static_cast<std::uint32_t>(op.in.size());
  if (op.category <= Category::Move && op.addresses.empty())
    return {op.category == Category::Move && op.in.empty() ? Rule::Clock : rule_of_computation(op, opcode), 0, inputs};
  // Their addresses come from operands in ways that no shift follows.
  if (name == "suld" || name == "sust" || name == "sured" || name == "multimem") return {Rule::Unfollowed};
  if (contains(opcode, ".im2col") || contains(opcode, ".tile::")) return {Rule::Unfollowed};
  if (opcode.starts_with("st.bulk")) return {};
  if (opcode.starts_with("tcgen05.st")) return {Rule::Effect, 0, inputs};
  if (name == "call") return {Rule::Unfollowed};
  if (name == "shfl") return {Rule::Shuffle, 0, 1};
  if (name == "vote" || name == "match" || name == "redux") return {Rule::Effect, 0, inputs - 1};
  if (op.category == Category::Access && contains(opcode, ".bulk.tensor")) return {Rule::TensorCopy, 0, op.number};
  if (name == "st" || name == "stmatrix" || name == "movmatrix" || name == "red" ||
      (name == "atom" && !contains(opcode, ".cas")))
    return {Rule::Effect, 0, inputs};
  if (name == "wmma") return {Rule::Effect, 1, inputs};
  if (opcode.starts_with("wgmma.mma_async")) return {Rule::Effect, inputs > 4 ? 2U : 3U, inputs};
  return {};
}

// The registers whose values can reach an address, a guard or an operand that is no data.
std::vector<bool> steering_registers(const Program& program, const std::vector<Role>& roles) {
  std::vector<std::vector<std::uint32_t>> writers(program.register_count);
  std::vector<Slot> ahead;
  for (std::uint32_t index = 0; index < program.ops.size(); ++index) {
    const Op& op = program.ops[index];
    if (roles[index].rule <= Rule::Shuffle || op.gathering == Gathering::Members) {
      for (const Slot slot : op.out) writers[slot].push_back(index);
    }
    if (op.category > Category::Move || op.gathering != Gathering::None) ahead.push_back(op.guard);
    for (const AddressOperand& address : op.addresses) ahead.push_back(address.base);
    for (std::size_t input = 0; input < op.in.size(); ++input) {
      if (!roles[index].is_data(input) || roles[index].rule == Rule::TensorCopy) ahead.push_back(op.in[input]);
    }
  }
  std::vector<bool> steers(program.register_count);
  while (!ahead.empty()) {
    const Slot slot = ahead.back();
    ahead.pop_back();
    if (slot <= kSink || steers[slot]) continue;
    steers[slot] = true;
    for (const std::uint32_t writer : writers[slot]) {
      ahead.push_back(program.ops[writer].guard);
      ahead.insert(ahead.end(), program.ops[writer].in.begin(), program.ops[writer].in.end());
    }
  }
  return steers;
}

}  // namespace

std::vector<Role> roles_in(const Program& program) {
  std::vector<Role> roles;
  for (std::uint32_t index = 0; index < program.ops.size(); ++index) {
    const ptx::Instruction* instruction = program.instruction_of(index);
    const Op& op = program.ops[index];
    roles.push_back(instruction == nullptr || op.run == run_unmodelled ? Role{} : role_of(op, instruction->opcode));
  }
  const std::vector<bool> steers = steering_registers(program, roles);
  for (std::size_t index = 0; index < roles.size(); ++index) {
    Rule& rule = roles[index].rule;
    if (rule < Rule::Shuffle && rule != Rule::Clock &&
        std::ranges::none_of(program.ops[index].out, [&](Slot slot) { return steers[slot]; }))
      rule = Rule::Blend;
  }
  return roles;
}

}  // namespace fenceline::interpreter

#include "analysis/ptx/operands.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/ptx/constants.h"

namespace fenceline::ptx {
namespace {

// PTX ISA, Special Registers.
bool is_special_register(std::string_view name) {
  static constexpr std::array kStems{"%tid",
                                     "%ntid",
                                     "%laneid",
                                     "%warpid",
                                     "%nwarpid",
                                     "%ctaid",
                                     "%nctaid",
                                     "%smid",
                                     "%nsmid",
                                     "%gridid",
                                     "%is_explicit",
                                     "%cluster",
                                     "%nclusterid",
                                     "%lanemask_",
                                     "%clock",
                                     "%pm",
                                     "%envreg",
                                     "%globaltimer",
                                     "%reserved_smem",
                                     "%total_smem_size",
                                     "%aggr_smem",
                                     "%dynamic_smem",
                                     "%current_graph_exec"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); });
}

class OperandReader {
 public:
  OperandReader(Lexer& lexer, Names& names) : lexer_(lexer), names_(names) {}

  Operand read(bool is_call) {
    if (lexer_.at("[")) return read_address();
    if (is_call && lexer_.at("(")) return read_group(Operand::Kind::List, ")");
    Operand first = read_scalar_or_vector();
    if (!lexer_.accept("|")) return first;
    Operand pair{.kind = Operand::Kind::Pair};
    pair.parts.push_back(std::move(first));
    pair.parts.push_back(read_scalar());
    return pair;
  }

 private:
  Operand read_name() {
    const Token name = lexer_.take();
    if (name.text == "_") return {};
    if (std::optional<Operand> known = names_.find(name.text)) return std::move(*known);
    if (is_special_register(name.text)) return {.kind = Operand::Kind::Special, .name = std::string(name.text)};
    return {.kind = Operand::Kind::Label, .index = names_.use_label(name)};
  }

  bool at_name() const { return lexer_.at(Token::Kind::Word) && !lexer_.at("WARP_SZ"); }

  Operand read_scalar() {
    const bool negated = lexer_.accept("!");
    Operand scalar = at_name() ? read_name() : read_constant(lexer_);
    scalar.negated = negated;
    if (lexer_.at("+") || lexer_.at("-")) scalar.bits = read_integer(lexer_);
    return scalar;
  }

  Operand read_scalar_or_vector() { return lexer_.at("{") ? read_group(Operand::Kind::Vector, "}") : read_scalar(); }

  Operand read_group(Operand::Kind kind, std::string_view closer) {
    lexer_.take();
    Operand group{.kind = kind};
    if (lexer_.accept(closer)) return group;
    do {
      group.parts.push_back(read_scalar());
    } while (lexer_.accept(","));
    lexer_.expect(closer);
    return group;
  }

  Operand read_address() {
    lexer_.take();
    Operand address{.kind = Operand::Kind::Address};
    address.parts.push_back(read_scalar());
    address.bits = std::exchange(address.parts[0].bits, 0);
    while (lexer_.accept(",")) address.parts.push_back(read_scalar_or_vector());
    lexer_.expect("]");
    lexer_.accept(".unified");
    return address;
  }

  Lexer& lexer_;
  Names& names_;
};

}  // namespace

std::vector<Operand> read_operands(Lexer& lexer, Names& names, bool is_call) {
  std::vector<Operand> operands;
  if (lexer.at(";")) return operands;
  operands.reserve(3);
  do {
    operands.push_back(OperandReader(lexer, names).read(is_call));
  } while (lexer.accept(","));
  return operands;
}

}  // namespace fenceline::ptx

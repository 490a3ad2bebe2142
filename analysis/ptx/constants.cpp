#include "analysis/ptx/constants.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace fenceline::ptx {
namespace {

constexpr int kDeepestExpression = 64;

Operand read_literal(Lexer& lexer) {
  if (lexer.accept("WARP_SZ")) return {.kind = Operand::Kind::Integer, .bits = 32};
  const Token token = lexer.expect(Token::Kind::Number, "a number");
  std::string_view digits = token.text;
  const char prefix = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 0x20) : '\0';
  Operand literal{.kind = Operand::Kind::Integer};
  std::from_chars_result parsed{};
  if (prefix == 'f' || prefix == 'd') {
    literal.kind = prefix == 'f' ? Operand::Kind::Float : Operand::Kind::Double;
    parsed = std::from_chars(digits.data() + 2, digits.data() + digits.size(), literal.bits, 16);
  } else if (prefix != 'x' && digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    literal = {.kind = Operand::Kind::Double, .bits = std::bit_cast<std::uint64_t>(value)};
  } else {
    if (digits.ends_with('U')) digits.remove_suffix(1);
    const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : digits[0] == '0' ? 8 : 10;
    if (base == 16 || base == 2) digits.remove_prefix(2);
    parsed = std::from_chars(digits.data(), digits.data() + digits.size(), literal.bits, base);
  }
  if (parsed.ec != std::errc{} || parsed.ptr != digits.data() + digits.size()) {
    lexer.fail(token, fmt::format("'{}' is not a number of at most 64 bits", token.text.substr(0, 60)));
  }
  return literal;
}

int precedence_of(const Token& token) {
  if (token.kind != Token::Kind::Symbol) return 0;
  switch (token.text[0]) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return token.text.size() == 2 ? 4 : 0;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    default: return 0;
  }
}

std::uint64_t fold(const Lexer& lexer, const Token& sign, std::uint64_t left, std::uint64_t right) {
  switch (sign.text[0]) {
    case '|': return left | right;
    case '^': return left ^ right;
    case '&': return left & right;
    case '<': return left << (right & 63);
    case '>': return static_cast<std::int64_t>(left) >> (right & 63);
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    default: break;
  }
  if (right == 0) lexer.fail(sign, "this constant divides by zero");
  if (sign.text[0] == '%') return left % right;
  return right == ~std::uint64_t{0} ? -left : static_cast<std::int64_t>(left) / static_cast<std::int64_t>(right);
}

Operand read_expression(Lexer& lexer, int weakest, int depth);

Operand read_term(Lexer& lexer, int depth) {
  if (depth > kDeepestExpression) lexer.fail(lexer.peek(), "this expression is nested too deeply");
  if (lexer.accept("(")) {
    Operand inner = read_expression(lexer, 1, depth + 1);
    lexer.expect(")");
    return inner;
  }
  if (!lexer.at("-") && !lexer.at("+") && !lexer.at("~") && !lexer.at("!")) return read_literal(lexer);
  const char sign = lexer.take().text[0];
  Operand term = read_term(lexer, depth + 1);
  if (sign == '~') term.bits = ~term.bits;
  if (sign == '!') term.bits = term.bits == 0;
  if (sign == '-' && term.kind == Operand::Kind::Integer) term.bits = -term.bits;
  if (sign == '-' && term.kind != Operand::Kind::Integer) {
    term.bits ^= std::uint64_t{1} << (term.kind == Operand::Kind::Float ? 31 : 63);
  }
  return term;
}

Operand read_expression(Lexer& lexer, int weakest, int depth) {
  Operand left = read_term(lexer, depth);
  while (precedence_of(lexer.peek()) >= weakest) {
    const Token sign = lexer.take();
    const Operand right = read_expression(lexer, precedence_of(sign) + 1, depth + 1);
    if (left.kind != Operand::Kind::Integer || right.kind != Operand::Kind::Integer) {
      lexer.fail(sign, "only integer constants are folded; write this value as one literal");
    }
    left.bits = fold(lexer, sign, left.bits, right.bits);
  }
  return left;
}

}  // namespace

Operand read_constant(Lexer& lexer) { return read_expression(lexer, 1, 0); }

std::uint64_t read_integer(Lexer& lexer) {
  const Token start = lexer.peek();
  const Operand constant = read_constant(lexer);
  if (constant.kind != Operand::Kind::Integer) lexer.fail(start, "expected an integer");
  return constant.bits;
}

std::uint32_t read_count(Lexer& lexer, std::uint32_t most) {
  const Token start = lexer.peek();
  const Operand literal = read_literal(lexer);
  if (literal.kind != Operand::Kind::Integer || literal.bits > most) {
    lexer.fail(start, fmt::format("expected an integer from 0 to {}", most));
  }
  return static_cast<std::uint32_t>(literal.bits);
}

}  // namespace fenceline::ptx

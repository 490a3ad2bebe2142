// Code as CUDA C++ or HIP. What the compiler can spell is left to it, and the rest is a wrapper round inline PTX.
#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "generator/kernels/text.h"
#include "support/text.h"
#include "support/unsupported.h"

namespace fenceline::kernels {
namespace {

constexpr std::string_view kSharedOffset = R"(INLINE unsigned shared_offset(const void* place) {
  unsigned long long offset;
  asm("cvta.to.shared.u64 %0, %1;" : "=l"(offset) : "l"(place));
  return offset;
}
)";

struct Infix {
  std::string_view sign;
  int strength = 0;  // 0 for a function
};

Infix infix_of(Operator operation) {
  static const std::map<Operator, Infix> kInfixes{
      {Operator::Multiply, {"*", 5}}, {Operator::Divide, {"/", 5}},   {Operator::Remainder, {"%", 5}},
      {Operator::Add, {"+", 4}},      {Operator::Subtract, {"-", 4}}, {Operator::Less, {"<", 3}},
      {Operator::AtLeast, {">=", 3}}, {Operator::Equal, {"==", 2}},   {Operator::Unequal, {"!=", 2}},
      {Operator::Xor, {"^", 1}},      {Operator::Min, {"min"}},       {Operator::Max, {"max"}}};
  return kInfixes.at(operation);
}

std::vector<std::string_view> operands_of(const Primitive& primitive) {
  return primitive.operands.empty() ? std::vector<std::string_view>() : split(primitive.operands, ' ');
}

std::string wrapper_of(const Primitive& primitive) {
  std::vector<std::string> parameters;
  std::vector<std::string> inputs;
  std::string constant;
  for (const std::string_view operand : operands_of(primitive)) {
    const std::string_view name = operand.substr(1);
    if (operand[0] == 'n') constant = fmt::format("template <int {}>\n", name);
    if (operand[0] != 'n') parameters.push_back(fmt::format("{} {}", operand[0] == 'v' ? "int" : "const void*", name));
    inputs.push_back(operand[0] == 's' ? fmt::format("\"r\"(shared_offset({}))", name)
                                       : fmt::format("\"{}\"({})",
                                                     operand[0] == 'g'   ? 'l'
                                                     : operand[0] == 'n' ? 'n'
                                                                         : 'r',
                                                     name));
  }
  std::string lines;
  for (const std::string_view line : split(primitive.ptx, ';')) {
    if (!line.empty())
      lines += fmt::format("\n      \"{}{}\"", trim(line), line.data() + line.size() == primitive.ptx.end() ? "" : ";");
  }
  return fmt::format("{}INLINE {} {}({}) {{\n{}  asm volatile({}\n      : {} : {} : \"memory\");\n{}}}\n", constant,
                     primitive.has_result ? "int" : "void", primitive.name, fmt::join(parameters, ", "),
                     primitive.has_result ? "  int result;\n" : "", lines, primitive.has_result ? "\"=r\"(result)" : "",
                     fmt::join(inputs, ", "), primitive.has_result ? "  return result;\n" : "");
}

class CppWriter {
 public:
  CppWriter(const Code& code, Language language) : code_(code), language_(language) {}

  std::string file() const {
    std::string parameters;
    std::string declarations;
    for (const Array& array : code_.arrays) {
      if (array.is_parameter()) {
        parameters += fmt::format("{}int* {}, ", array.kind == Array::Kind::Input ? "const " : "", array.name);
      } else {
        declarations +=
            fmt::format("  alignas({}) __shared__ {} {}[{}];\n", array.kind == Array::Kind::Shared ? 128 : 8,
                        array.kind == Array::Kind::Shared ? "int" : "long long", array.name, array.length);
      }
    }
    return fmt::format(
        "{}extern \"C\" __global__ void {}({}int* errors) {{\n{}  int wrong = 0;\n{}"
        "  if (wrong > 0) atomicAdd(errors, wrong);\n}}\n",
        wrappers(), code_.entry, parameters, declarations, lines_of(code_.body, 1));
  }

 private:
  std::string_view spelling_of(const Primitive& primitive) const {
    if (language_ == Language::Hip && primitive.hip.empty())
      throw Unsupported(fmt::format("HIP has nothing like its {}", primitive.name));
    return language_ == Language::Hip ? primitive.hip : primitive.cuda;
  }

  std::string wrappers() const {
    std::string text;
    for (const Primitive* primitive : primitives_in(code_)) {
      if (spelling_of(*primitive).empty()) text += wrapper_of(*primitive);
    }
    if (text.empty()) return text;
    return fmt::format("#define INLINE __device__ __forceinline__\n{}{}\n",
                       contains(text, "shared_offset(") ? kSharedOffset : "", text);
  }

  std::string call_text(const Value& value) const {
    const Primitive& primitive = *value->primitive;
    const std::vector<std::string_view> kinds = operands_of(primitive);
    std::string constant;
    std::vector<std::string> arguments;
    for (std::size_t at = 0; at < kinds.size(); ++at) {
      const std::string text = expression(value->operands[at]);
      if (kinds[at][0] == 'n') constant = fmt::format("<{}>", text);
      if (kinds[at][0] != 'n') arguments.push_back(kinds[at][0] == 'v' ? text : "&" + text);
    }
    if (spelling_of(primitive).empty())
      return fmt::format("{}{}({})", primitive.name, constant, fmt::join(arguments, ", "));
    fmt::dynamic_format_arg_store<fmt::format_context> store;
    for (const std::string& argument : arguments) store.push_back(argument);
    return fmt::vformat(spelling_of(primitive), store);
  }

  // In brackets, if it binds less than `strength`.
  std::string expression(const Value& value, int strength = 0) const {
    switch (value->kind) {
      case Value::Kind::Constant: return std::to_string(value->number);
      case Value::Kind::Variable: return value->name;
      case Value::Kind::Element: return fmt::format("{}[{}]", value->name, expression(value->operands[0]));
      case Value::Kind::Call: return call_text(value);
      case Value::Kind::Operation: break;
    }
    const auto [sign, own] = infix_of(value->operation);
    if (own == 0)
      return fmt::format("{}({}, {})", sign, expression(value->operands[0]), expression(value->operands[1]));
    const int of_operands = value->operation == Operator::Xor ? 6 : own;
    const std::string text = fmt::format("{} {} {}", expression(value->operands[0], of_operands), sign,
                                         expression(value->operands[1], of_operands + 1));
    return own < strength ? "(" + text + ")" : text;
  }

  std::string opening_of(const Statement& statement) const {
    const auto value = [&](std::size_t at, int strength = 0) { return expression(statement.values[at], strength); };
    switch (statement.kind) {
      case Statement::Kind::Let: return fmt::format("const int {} = {};", statement.name, value(0));
      case Statement::Kind::Store: return fmt::format("{} = {};", value(0), value(1));
      case Statement::Kind::Expect: return fmt::format("wrong += {} != {};", value(0, 4), value(1, 4));
      case Statement::Kind::Do: return value(0) + ";";
      case Statement::Kind::If: return fmt::format("if ({}) ", value(0));
      case Statement::Kind::While: return fmt::format("while ({}) {{}}", value(0));
      case Statement::Kind::For:
        return fmt::format("for (int {0} = {1}; {0} < {2}; {3}) ", statement.name, value(0), value(1, 4),
                           statement.values[2].is(1) ? "++" + statement.name : statement.name + " += " + value(2));
      case Statement::Kind::Part: break;
    }
    return "";
  }

  std::string lines_of(const Statements& statements, int depth) const {
    const std::string margin(2 * static_cast<std::size_t>(depth), ' ');
    std::string text;
    for (const Statement& statement : statements) {
      const Statements& body = statement.body;
      const bool is_part = statement.kind == Statement::Kind::Part;
      const bool is_simple = body.size() == 1 && body[0].body.empty() && !is_part;
      if (is_part) text += fmt::format("{}{}// {}\n", text.empty() ? "" : "\n", margin, statement.name);
      if (statement.kind == Statement::Kind::For && code_.keeps_loops && !is_simple) text += "#pragma unroll 1\n";
      text += margin + opening_of(statement);
      if (is_simple) text += opening_of(body[0]);
      if (!is_simple && !body.empty()) text += fmt::format("{{\n{}{}}}", lines_of(body, depth + 1), margin);
      text += "\n";
    }
    return text;
  }

  const Code& code_;
  Language language_;
};

}  // namespace

std::string cpp_of(const Code& code, Language language) { return CppWriter(code, language).file(); }

std::string_view definitions_without_headers(Language language) {
  return language == Language::Hip ? R"(#ifdef NO_HEADERS
struct Index { unsigned x, y; };
#define threadIdx (Index{__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y()})
#define blockIdx (Index{__builtin_amdgcn_workgroup_id_x(), 0})
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#endif
)"
                                   : R"(#ifdef NO_HEADERS
#include <__clang_cuda_builtin_vars.h>
#define __forceinline__ inline __attribute__((always_inline))
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#endif
)";
}

}  // namespace fenceline::kernels

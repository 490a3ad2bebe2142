// Code as PTX, statement by statement, with a register for each value.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "generator/kernels/text.h"
#include "support/text.h"

namespace fenceline::kernels {
namespace {

std::string_view mnemonic_of(Operator operation) {
  static const std::map<Operator, std::string_view> kMnemonics{
      {Operator::Add, "add.s32"},         {Operator::Subtract, "sub.s32"},  {Operator::Multiply, "mul.lo.s32"},
      {Operator::Divide, "div.u32"},      {Operator::Remainder, "rem.u32"}, {Operator::Xor, "xor.b32"},
      {Operator::Min, "min.s32"},         {Operator::Max, "max.s32"},       {Operator::Less, "setp.lt.s32"},
      {Operator::AtLeast, "setp.ge.s32"}, {Operator::Equal, "setp.eq.s32"}, {Operator::Unequal, "setp.ne.s32"}};
  return kMnemonics.at(operation);
}

bool is_comparison(const Value& value) {
  return value->kind == Value::Kind::Operation && mnemonic_of(value->operation).starts_with("setp");
}

class PtxWriter {
 public:
  explicit PtxWriter(const Code& code) : code_(code) {}

  std::string file() && {
    std::string parameters;
    std::string declarations;
    for (const Array& array : code_.arrays) {
      if (array.is_parameter()) {
        parameters += fmt::format(".param .u64 {}, ", array.name);
        load_pointer(array.name);
      } else {
        const bool is_data = array.kind == Array::Kind::Shared;
        declarations += fmt::format("  .shared .align {} .b{} {}[{}];\n", is_data ? 128 : 8, is_data ? 32 : 64,
                                    array.name, array.length);
        line("mov.u32 {}, {};", bases_[array.name] = fresh('r'), array.name);
      }
    }
    line("mov.u32 %wrong, 0;");
    write(code_.body);
    load_pointer("errors");
    line("setp.ne.s32 %p0, %wrong, 0;");
    line("@%p0 red.relaxed.gpu.global.add.u32 [{}], %wrong;", bases_["errors"]);
    const std::string architecture = architecture_of(code_);
    return fmt::format(
        ".version {}\n.target {}\n.address_size 64\n\n.visible .entry {}({}.param .u64 errors)\n{{\n"
        "  .reg .b32 %wrong, %r<{}>;\n  .reg .b64 %d<{}>;\n  .reg .pred %p<{}>;\n{}{}  ret;\n}}\n",
        architecture == "sm_90a" ? "8.3" : "8.0", architecture, code_.entry, parameters, counts_['r'] + 1,
        counts_['d'] + 1, counts_['p'] + 1, declarations, text_);
  }

 private:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    text_.append("  ").append(fmt::format(form, std::forward<Arguments>(arguments)...)).append("\n");
  }
  std::string fresh(char kind) { return fmt::format("{}{}{}", kind == 'L' ? '$' : '%', kind, ++counts_[kind]); }

  void load_pointer(const std::string& name) {
    const std::string& base = bases_[name] = fresh('d');
    line("ld.param.u64 {}, [{}];", base, name);
    line("cvta.to.global.u64 {0}, {0};", base);
  }

  const Array& array_of(const Value& element) const {
    return *std::ranges::find(code_.arrays, element->name, &Array::name);
  }
  std::string_view space_of(const Value& element) const {
    return array_of(element).is_parameter() ? "global" : "shared";
  }

  std::string address_of(const Value& element) {
    if (element->operands[0].is(0)) return bases_[element->name];
    const Array& array = array_of(element);
    const std::string index = evaluate(element->operands[0]);
    std::string address = fresh(array.is_parameter() ? 'd' : 'r');
    line("mad.{}.s32 {}, {}, {}, {};", array.is_parameter() ? "wide" : "lo", address, index,
         array.kind == Array::Kind::Mbarriers ? 8 : 4, bases_[array.name]);
    return address;
  }

  std::string operation_of(const Value& value) {
    const std::string left = evaluate(value->operands[0]);
    const std::string right = evaluate(value->operands[1]);
    std::string result = fresh(is_comparison(value) ? 'p' : 'r');
    line("{} {}, {}, {};", mnemonic_of(value->operation), result, left, right);
    return result;
  }
  std::string predicate_of(const Value& value) {
    if (is_comparison(value)) return operation_of(value);
    const std::string number = in_register(evaluate(value));
    std::string predicate = fresh('p');
    line("setp.ne.s32 {}, {}, 0;", predicate, number);
    return predicate;
  }

  std::string copy_of(const std::string& operand) {
    std::string copy = fresh('r');
    line("mov.u32 {}, {};", copy, operand);
    return copy;
  }
  std::string in_register(const std::string& operand) { return operand.starts_with('%') ? operand : copy_of(operand); }

  std::string call_of(const Value& value) {
    const Primitive& primitive = *value->primitive;
    std::vector<std::string> operands;
    if (primitive.has_result) operands.push_back(fresh('r'));
    const std::vector<std::string_view> kinds = split(primitive.operands, ' ');
    for (std::size_t at = 0; at < value->operands.size(); ++at) {
      const Value& operand = value->operands[at];
      operands.push_back(kinds[at][0] == 'n'   ? evaluate(operand)
                         : kinds[at][0] == 'v' ? in_register(evaluate(operand))
                                               : address_of(operand));
    }
    std::string text(primitive.ptx);
    for (std::size_t at = 0; at < operands.size(); ++at) boost::replace_all(text, fmt::format("%{}", at), operands[at]);
    boost::replace_all(text, "; ", ";\n  ");
    boost::replace_all(text, "{ ", "{\n  ");
    line("{}", boost::replace_all_copy(text, ": ", ":\n  "));
    return primitive.has_result ? operands[0] : "";
  }

  // A register, or a number.
  std::string evaluate(const Value& value) {
    static const std::map<std::string, std::string> kSpecial{
        {"threadIdx.x", "%tid.x"}, {"threadIdx.y", "%tid.y"}, {"blockIdx.x", "%ctaid.x"}};
    switch (value->kind) {
      case Value::Kind::Constant: return std::to_string(value->number);
      case Value::Kind::Variable:
        return kSpecial.contains(value->name) ? copy_of(kSpecial.at(value->name)) : variables_.at(value->name);
      case Value::Kind::Call: return call_of(value);
      case Value::Kind::Operation:
        if (!is_comparison(value)) return operation_of(value);
        break;
      case Value::Kind::Element: break;
    }
    const bool loads = value->kind == Value::Kind::Element;
    const std::string source = loads ? address_of(value) : operation_of(value);
    std::string result = fresh('r');
    if (loads) line("ld.{}.u32 {}, [{}];", space_of(value), result, source);
    if (!loads) line("selp.s32 {}, 1, 0, {};", result, source);
    return result;
  }

  std::string place_label() {
    std::string label = fresh('L');
    text_ += label + ":\n";
    return label;
  }

  void write_unless_skipped(const Value& condition, const Statements& body, const std::string& ending = "") {
    const std::string end = fresh('L');
    line("@!{} bra {};", predicate_of(condition), end);
    write(body);
    text_ += ending + end + ":\n";
  }

  void write_loop(const Statement& statement) {
    const std::string counter = copy_of(evaluate(statement.values[0]));
    variables_[statement.name] = counter;
    const std::string top = place_label();
    write_unless_skipped(
        is_less(variable(statement.name), statement.values[1]), statement.body,
        fmt::format("  add.s32 {0}, {0}, {1};\n  bra {2};\n", counter, statement.values[2]->number, top));
  }

  void write(const Statement& statement) {
    const std::vector<Value>& values = statement.values;
    switch (statement.kind) {
      case Statement::Kind::Let: variables_.insert_or_assign(statement.name, in_register(evaluate(values[0]))); return;
      case Statement::Kind::Store: {
        const std::string value = evaluate(values[1]);
        return line("st.{}.u32 [{}], {};", space_of(values[0]), address_of(values[0]), value);
      }
      case Statement::Kind::Expect:
        return line("add.s32 %wrong, %wrong, {};", evaluate(is_unequal(values[0], values[1])));
      case Statement::Kind::Do: evaluate(values[0]); return;
      case Statement::Kind::If: return write_unless_skipped(values[0], statement.body);
      case Statement::Kind::While: {
        const std::string top = place_label();
        return line("@{} bra {};", predicate_of(values[0]), top);
      }
      case Statement::Kind::For: return write_loop(statement);
      case Statement::Kind::Part: line("// {}", statement.name); return write(statement.body);
    }
  }
  void write(const Statements& statements) {
    for (const Statement& statement : statements) write(statement);
  }

  const Code& code_;
  std::string text_;
  std::map<char, int> counts_;
  std::map<std::string, std::string> bases_;
  std::map<std::string, std::string> variables_;
};

}  // namespace

std::string ptx_of(const Code& code) { return PtxWriter(code).file(); }

}  // namespace fenceline::kernels

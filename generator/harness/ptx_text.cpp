#include "generator/harness/ptx_text.h"

#include <algorithm>

namespace fenceline::harness {

void PtxText::line(std::string_view text) { code_.append("  ").append(text).append("\n"); }

void PtxText::comment(std::string_view text) { line("// " + plain_text(text)); }

void PtxText::label(std::string_view name) { code_.append(name).append(":\n"); }

std::string PtxText::named_word(const std::string& name) {
  if (std::ranges::count(named_, name) == 0) named_.push_back(name);
  return "%" + name;
}

void PtxText::declare(const Parameter& parameter) {
  if (std::ranges::count(parameters_, parameter.name, &Parameter::name) == 0) parameters_.push_back(parameter);
}

std::string PtxText::parameter(const std::string& name) {
  declare({name, false});
  return word("ld.param.u32", "[" + name + "]");
}

std::string PtxText::pointer(const std::string& name) {
  declare({name, true});
  return wide("ld.param.u64", "[" + name + "]");
}

std::string PtxText::assign(std::string_view opcode, std::string result, const std::vector<std::string>& operands) {
  code_.append("  ").append(opcode).append(" ").append(result);
  for (const std::string& operand : operands) code_.append(", ").append(operand);
  code_.append(";\n");
  return result;
}

std::string PtxText::kernel(std::string_view name, std::string_view directives) const {
  std::string text = fmt::format(".visible .entry {}(", name);
  for (const Parameter& parameter : parameters_) {
    text += fmt::format("{}\n  .param .u{} {}", &parameter == parameters_.data() ? "" : ",",
                        parameter.is_pointer ? 64 : 32, parameter.name);
  }
  text += fmt::format("\n)\n{}{{\n  .reg .b32 %t<{}>;\n  .reg .b64 %d<{}>;\n  .reg .pred %p<{}>;\n", directives,
                      words_ + 1, wides_ + 1, flags_ + 1);
  for (const std::string& named : named_) text += fmt::format("  .reg .b32 %{};\n", named);
  return text + code_ + "}\n";
}

std::string plain_text(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(
      plain, [](char letter) { return letter < ' ' || letter > '~' || letter == '"' || letter == '\\'; }, '?');
  return plain;
}

}  // namespace fenceline::harness

// The body of one PTX kernel, written in order. Registers, labels and parameters are declared as they are used.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace fenceline::harness {

struct Parameter {
  std::string name;
  bool is_pointer = false;  // 64 bits, and otherwise 32
};

class PtxText {
 public:
  template <typename... Arguments>
  void op(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    line(fmt::format(format, std::forward<Arguments>(arguments)...) + ";");
  }
  void line(std::string_view text);
  void comment(std::string_view text);
  void label(std::string_view name);

  // Each writes `opcode new, operands...` and returns the new register: 32 bits, 64 bits or a predicate.
  template <typename... Operands>
  std::string word(std::string_view opcode, const Operands&... operands) {
    return assign(opcode, new_word(), {fmt::format("{}", operands)...});
  }
  template <typename... Operands>
  std::string wide(std::string_view opcode, const Operands&... operands) {
    return assign(opcode, fmt::format("%d{}", wides_++), {fmt::format("{}", operands)...});
  }
  template <typename... Operands>
  std::string flag(std::string_view opcode, const Operands&... operands) {
    return assign(opcode, new_flag(), {fmt::format("{}", operands)...});
  }

  std::string new_word() { return fmt::format("%t{}", words_++); }
  std::string new_flag() { return fmt::format("%p{}", flags_++); }
  std::string new_label(std::string_view hint) { return fmt::format("{}_{}", hint, labels_++); }
  // Declares the 32-bit register %name, once.
  std::string named_word(const std::string& name);

  // Loads a kernel parameter.
  std::string parameter(const std::string& name);
  std::string pointer(const std::string& name);
  const std::vector<Parameter>& parameters() const { return parameters_; }

  // Writes what `body` writes so that threads for which `condition` holds jump over it.
  template <typename Body>
  void unless(const std::string& condition, const Body& body) {
    const std::string end = new_label("skip");
    op("@{} bra {}", condition, end);
    body();
    label(end);
  }

  // The whole `.entry`. `directives` stand between the parameters and the body.
  std::string kernel(std::string_view name, std::string_view directives = "") const;

 private:
  std::string assign(std::string_view opcode, std::string result, const std::vector<std::string>& operands);
  void declare(const Parameter& parameter);

  std::string code_;
  std::vector<std::string> named_;
  std::vector<Parameter> parameters_;
  int words_ = 0;
  int wides_ = 0;
  int flags_ = 0;
  int labels_ = 0;
};

// Users' text made safe for a one-line comment or a quoted file name: printable ASCII with no quote or backslash.
std::string plain_text(std::string_view text);

}  // namespace fenceline::harness

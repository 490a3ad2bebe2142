// One column of a test as the statements of a C++ function. Host and GPU columns compute and branch alike.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "generator/cuda/program.h"

namespace fenceline::cuda {

// `prefix`, then the user's name with anything that C++ would not take spelled out: "at_x".
std::string identifier(std::string_view prefix, std::string_view name);
std::string address_name(const litmus::Test& test, int location);

// Each line of the user's text behind "// ", with nothing that could end the comment or continue it.
std::string commented(std::string_view text);

// What `operation` makes of `old`, wrapping as the hardware does; see litmus::apply.
std::string operation_text(litmus::Operator operation, const std::string& old, const std::string& first,
                           const std::string& second = "");

class ColumnWriter {
 public:
  virtual ~ColumnWriter() = default;

 protected:
  ColumnWriter(const Program& program, int thread)
      : program_(program), test_(program.test()), number_(thread), thread_(test_.threads[thread]) {}

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }
  void heading(std::string_view title) { text_ += fmt::format("\n  // {}\n", title); }

  static std::string value_of(const litmus::Operand& operand);

  void declare_registers();
  void write_code();
  // `instance` is an expression. A column whose spin reached its bound marks the instance, which is then left out.
  void record_registers(std::string_view instance);

  // Anything but labels, jumps, moves and arithmetic; `index_` is its place.
  virtual void write_instruction(const litmus::Instruction& instruction) = 0;
  virtual void before_branch(const litmus::Instruction& /*branch*/) {}
  virtual std::string arithmetic_operand(const litmus::Instruction& instruction) {
    return value_of(instruction.operands[1]);
  }
  virtual bool may_give_up() const { return harness::may_spin(thread_); }

  const Program& program_;
  const litmus::Test& test_;
  int number_;
  const litmus::Thread& thread_;
  std::string text_;
  int index_ = 0;

 private:
  bool counts_rounds() const;
  void write_jump(const litmus::Instruction& jump);
};

}  // namespace fenceline::cuda

// Where a kernel's functions, registers and variables go in its Program.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

// Thrown while decoding what is valid PTX, for all we know, but has no meaning here.
struct Unmodelled {};

class Layout {
 public:
  Layout(Program& program, const std::vector<Place>& variables);

  Program& program() { return program_; }
  Slot constant(std::uint64_t bits);
  Slot special(const std::string& name);
  Slot carry();  // CC.CF
  // A 128-bit register has this slot and the next.
  Slot slot_of(int routine, int index) const { return frames_[routine].registers[index]; }
  // The address of a variable, in its own state space.
  AddressOperand address_of(int routine, const ptx::Operand& variable);

 private:
  struct Frame {
    std::vector<Slot> registers;
    std::vector<std::uint64_t> variables;
  };

  void reach(int function);
  void visit(const ptx::Operand& operand);
  void find_reachable();
  void place_shared_variables();
  std::uint32_t place_shared(const ptx::Variable& variable);
  void place_parameters();
  void place_routine(std::size_t number);

  Program& program_;
  const ptx::Module& module_;
  std::vector<Place> variables_;
  std::vector<bool> used_variables_;
  std::vector<Frame> frames_;
  Slot carry_ = kSink;
  std::unordered_map<std::uint64_t, Slot> constants_;
};

}  // namespace fenceline::interpreter

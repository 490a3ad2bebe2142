// PTX for the tracer: the integer, control and memory instructions that a litmus kernel compiles to at any level.
#pragma once

#include <string_view>

#include "analysis/lifting/tracer.h"
#include "analysis/ptx/module.h"

namespace fenceline::lifting {

// "ld.acquire.gpu.shared::cta.u32" as its words, each without what follows "::".
class Opcode {
 public:
  explicit Opcode(std::string_view text);

  std::string_view base() const { return words_.front(); }
  bool has(std::string_view word) const;
  // Of the last type, or of the one before it; 1 for a predicate.
  int bits(int from_last = 0) const;
  bool is_signed(int from_last = 0) const { return type(from_last).starts_with('s'); }
  bool is_integer() const { return !type(0).starts_with('f') && !type(0).starts_with("bf"); }
  litmus::Order order(litmus::Order otherwise) const;
  litmus::Scope scope(litmus::Scope otherwise) const;
  // What must be added to an address in its state space; a global address is generic already.
  std::uint64_t window() const {
    return has("shared") ? kSharedWindow : has("local") || has("param") ? kPrivateWindow : 0;
  }

 private:
  std::string_view type(int from_last) const {
    return words_[words_.size() - 1 - std::min<std::size_t>(from_last, words_.size() - 1)];
  }

  std::vector<std::string_view> words_;
};

class PtxMachine {
 public:
  PtxMachine(const std::string& text, const ptx::Module& module, const Signature& signature)
      : text_(text), module_(module), signature_(signature), tracer_(signature) {}

  void lift(std::size_t function, LiftedKernel& kernel);

 private:
  // A pc, and a register's cell, has its function in the upper half.
  std::size_t function_index() const { return tracer_.state.pc >> 20; }
  const ptx::Function& function() const { return module_.functions[function_index()]; }
  const ptx::Operand& operand(std::size_t index) const;
  std::uint64_t cell_of(const ptx::Operand& reg) const;

  // ptx_machine.cpp
  void step();
  bool transfer_control(const Opcode& opcode);
  void call();
  void leave_function();
  void copy_parameter(std::uint64_t from, std::uint64_t to, std::size_t bytes);
  std::uint64_t address_of(const ptx::Variable& variable);
  Word value_of(const ptx::Operand& given);
  Word value(std::size_t index) { return value_of(operand(index)); }
  void assign(const ptx::Operand& target, Word word);

  // ptx_arithmetic.cpp
  void compute(const Opcode& opcode);
  Word integer_result(const Opcode& opcode);
  void move(const Opcode& opcode);
  void set_predicate(const Opcode& opcode);

  // ptx_memory.cpp
  bool access_memory(const Opcode& opcode);
  std::uint64_t address(std::size_t index, std::uint64_t window);
  void load_or_store(const Opcode& opcode);
  void update(const Opcode& opcode);
  void fence(const Opcode& opcode);
  void barrier(const Opcode& opcode);
  void mbarrier(const Opcode& opcode);
  void copy(const Opcode& opcode);
  void bulk_copy(const Opcode& opcode);

  const std::string& text_;
  const ptx::Module& module_;
  const Signature& signature_;
  Tracer tracer_;
  const ptx::Instruction* instruction_ = nullptr;
  std::map<const ptx::Variable*, std::uint64_t> addresses_;
  std::uint64_t private_bytes_ = 256;
};

}  // namespace fenceline::lifting

// AMDGPU assembly for the tracer: one wavefront in which only lane 0 is active.
#pragma once

#include "analysis/lifting/amd_assembly.h"
#include "analysis/lifting/integers.h"

namespace fenceline::lifting {

class AmdMachine {
 public:
  AmdMachine(const AmdAssembly& assembly, Isa isa, const Signature& signature)
      : assembly_(assembly), isa_(isa), signature_(signature), tracer_(signature) {}

  void lift(LiftedKernel& kernel);

 private:
  // Consecutive 32-bit cells; none if the operand is no register.
  struct Registers {
    std::uint64_t first = 0;
    int count = 0;
  };
  struct Access {
    std::uint64_t address = 0;
    Counter counter = Counter::None;
    std::size_t data = 0;  // the operand that is stored
  };
  using Counts = std::array<std::optional<long>, kCounters>;  // that a wait leaves unfinished
  using Lanes = std::map<std::uint64_t, Word>;

  // amd_machine.cpp
  void step();
  bool transfer_control();
  static Registers registers_named(std::string_view name);
  std::string_view operand(std::size_t index) const;
  Word value_of(std::string_view text, int word = 0);
  Word value(std::size_t index, int bits = 32);
  void assign(std::string_view name, Word word, int bits = 32);
  void write_cell(std::uint64_t cell, Word word);
  bool is_active() { return (Tracer::constant(value_of("exec_lo"), "mask") & 1) != 0; }

  // amd_arithmetic.cpp
  void scalar_operation(std::string_view name, IntegerType type);
  void vector_operation(std::string_view name, IntegerType type);
  bool lane_operation(std::string_view name);
  void vector_comparison(std::string_view name, IntegerType type);
  Word add_with_carry(bool subtracts, Word left, Word right, Word carry, std::string_view carry_out);
  Word vector_result(std::string_view name, IntegerType type);
  Word binary(std::string_view name, IntegerType type, Word left, Word right);
  void compute();

  // amd_memory.cpp
  bool access_memory();
  void need_barrier_wait() const;
  Counts counts_of_wait();
  void wait();
  bool control_cache();
  void load_scalars();
  Access decode_access(bool has_result, bool has_data);
  void access_vector_memory();
  void lift_access(litmus::Op op, const Access& access, std::uint64_t result, bool is_second_half = false);
  void access_lds_pair(bool loads);
  void load_to_lds();
  litmus::Instruction coherent_access(litmus::Op op, std::uint64_t address) const;
  void count(Counter counter, Unfinished operation = {});

  const AmdAssembly& assembly_;
  Isa isa_;
  const Signature& signature_;
  Tracer tracer_;
  const AmdInstruction* instruction_ = nullptr;
  LiftedKernel* kernel_ = nullptr;
  int mask_bits_ = 64;
  std::vector<Lanes> spilled_;  // an Opaque word is a vector register whose lanes hold scalars
};

}  // namespace fenceline::lifting

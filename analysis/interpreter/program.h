// A kernel and the functions that it can reach, decoded once into one list of ops over one set of registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/interpreter/memory.h"
#include "analysis/interpreter/types.h"
#include "analysis/interpreter/vocabulary.h"
#include "analysis/ptx/module.h"

namespace fenceline::interpreter {

using ptx::Space;

// One operand's value in every lane. Bits above the operand's type mean nothing.
using Row = PerLane<std::uint64_t>;

// A register from 0 up, or the constant ~slot.
using Slot = std::int32_t;
inline constexpr Slot kSink = 0;   // takes results that nobody wants
inline constexpr Slot kZero = ~0;  // the first constant
inline constexpr Slot kNoGuard = -1;
inline constexpr Slot kFirstScratch = 1;
inline constexpr Slot kScratchCount = 8;

// Generic addresses. A shared address is an offset; one that mapa has made has kMappedAddress, and a rank from bit 24.
inline constexpr std::uint32_t kMappedAddress = 1 << 30;
inline constexpr std::uint64_t kSharedWindow = std::uint64_t{1} << 61;
inline constexpr std::uint64_t kLocalWindow = kSharedWindow + (std::uint64_t{1} << 40);
inline constexpr std::uint64_t kCodeWindow = kLocalWindow + (std::uint64_t{1} << 40);
inline constexpr std::uint32_t kFirstSharedByte = 1024;  // sm_90 keeps the first KiB for itself
inline constexpr std::uint32_t kMostSharedBytes = 227 * 1024;
inline constexpr std::uint32_t kMostLocalBytes = 512 * 1024;

struct AddressOperand {
  Slot base = kZero;
  std::uint64_t offset = 0;
  Space space = Space::Generic;
};

// What the scheduler and the checker's reports need to know of an op.
enum class Category : std::uint8_t { Compute, Move, Control, Access, Barrier, Synchronization, Wgmma };

enum class Gathering : std::uint8_t {
  None,
  Members,  // waits for the lanes that its last input names, which may be at another op of the same form
  Aligned,  // waits for every live lane, at this op
};

class Step;
using Handler = void (*)(Step&);

struct Op {
  Handler run = nullptr;
  Slot guard = kNoGuard;
  bool guard_negated = false;
  Category category = Category::Compute;
  Gathering gathering = Gathering::None;
  Order order = Order::Weak;
  Scope scope = Scope::None;
  Rounding rounding = Rounding::Nearest;
  std::uint8_t negated = 0;  // a bit for each input written as !p
  Type type;
  Type source_type;
  // Each family of instructions gives these three its own meaning.
  std::uint8_t variant = 0;
  std::uint16_t flags = 0;
  std::uint32_t number = 0;

  std::vector<Slot> out;
  std::vector<Slot> in;
  std::vector<AddressOperand> addresses;

  Handler on_each_copy = nullptr;  // of a multimem instruction

  int function = 0;
  int instruction = 0;  // one past the last for the return that ends a function

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};

// An argument or result: a register, or bytes of a frame in local memory.
struct Passing {
  bool in_frame = false;
  Slot slot = kZero;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

struct Routine {
  int function = 0;
  std::uint32_t entry = 0;
  Slot frame = kZero;  // holds the frame's local address; the routine's registers follow it
  Slot end_of_registers = 0;
  std::uint32_t frame_bytes = 0;
  Slot stack_bytes = kZero;  // holds what alloca has added to the frame
  std::vector<Passing> results;
  std::vector<Passing> parameters;
};

struct CallSite {
  int caller = 0;  // a routine
  std::vector<Passing> results;
  std::vector<Passing> arguments;
};

struct NamedBytes {
  std::string name;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

struct SpecialRegister {
  Slot slot = 0;
  int kind = 0;  // a row of the table in special_registers.cpp
  int axis = 0;
};

struct Program {
  const ptx::Module* module = nullptr;
  const ptx::Function* kernel = nullptr;

  std::vector<Op> ops;  // callees first, so that running the lowest op first brings lanes back together
  std::vector<Row> constants;
  Slot register_count = kFirstScratch + kScratchCount;
  std::vector<SpecialRegister> specials;
  std::vector<Routine> routines;         // the kernel is the first
  std::vector<int> routine_of_function;  // ptx::kNone if it has no body or cannot be reached
  std::vector<CallSite> calls;
  std::vector<std::vector<std::uint32_t>> jump_tables;

  std::vector<NamedBytes> parameters;
  std::vector<NamedBytes> shared_variables;  // by offset; the dynamic memory is last
  std::uint32_t dynamic_shared_offset = kFirstSharedByte;
  std::uint32_t static_shared_bytes = 0;
  bool has_dynamic_shared = false;
  // With .cta_group::2, holds the last bit of the block's rank at bit 24. A GPU's shared addresses have it there, and
  // CUTLASS clears it to reach the even block of a pair.
  Slot odd_block_bit = kZero;
  bool cancels_clusters = false;

  // Null for the return that ends a function.
  const ptx::Instruction* instruction_of(std::uint32_t op) const;
  SourcePosition position_of(std::uint32_t op) const;
  // The last that starts at or before the offset, or else the first.
  const NamedBytes& shared_variable_at(std::uint64_t offset) const;
};

// Gives each global and constant variable a region, and returns the address of every variable of the module.
std::vector<Place> load_variables(const ptx::Module& module, Memory& memory);
// Writes the initial values of variables that have their regions, at addresses that may be mapped ones.
void initialize_variables(const ptx::Module& module, const std::vector<Place>& addresses, Memory& memory);

// Throws InputError if an instruction is malformed. One that is not modelled becomes an op that says so when it runs.
Program link(const ptx::Module& module, const ptx::Function& kernel, const std::vector<Place>& variables);

}  // namespace fenceline::interpreter

// The instructions that the interpreter knows. docs/reference/ptx-support.md is generated from these tables.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

class Decoder;

enum class Fidelity : std::uint8_t {
  Exact,
  ExactOrUnknown,  // the result is unknown unless it needs no rounding
  Unknown,         // touches no memory, and its result is unknown
  NoEffect,
};

struct Opcode {
  std::string_view name;  // the longest name that an opcode starts with decides
  void (*decode)(Decoder&);
  Category category = Category::Compute;
  Fidelity fidelity = Fidelity::Exact;
  std::string_view remark = {};
};

struct OpcodeFamily {
  std::string_view title;
  std::span<const Opcode> opcodes;
};

OpcodeFamily arithmetic_opcodes();
OpcodeFamily bit_opcodes();
OpcodeFamily floating_point_opcodes();
OpcodeFamily comparison_opcodes();
OpcodeFamily move_opcodes();
OpcodeFamily control_opcodes();
OpcodeFamily memory_opcodes();
OpcodeFamily atomic_opcodes();
OpcodeFamily warp_opcodes();
OpcodeFamily barrier_opcodes();
OpcodeFamily mbarrier_opcodes();
OpcodeFamily copy_opcodes();
OpcodeFamily tensor_opcodes();
OpcodeFamily matrix_opcodes();
OpcodeFamily wgmma_opcodes();
OpcodeFamily tcgen05_opcodes();
OpcodeFamily launch_control_opcodes();
OpcodeFamily multimem_opcodes();
OpcodeFamily stack_opcodes();
OpcodeFamily surface_opcodes();

// Null if no table has it.
const Opcode* find_opcode(std::string_view opcode);

struct UnmodelledForm {
  std::string_view what;
  std::string_view opcode;  // of an example
};
std::span<const UnmodelledForm> unmodelled_forms();

// The text of docs/reference/ptx-support.md.
std::string support_page();

// Decodings and handlers that several families use.
void decode_nothing(Decoder& decoder);
void decode_unknown_result(Decoder& decoder);
void decode_conversion(Decoder& decoder);
void decode_call(Decoder& decoder);
void decode_register_change(Decoder& decoder);
void run_unknown_result(Step& step);
void run_unmodelled(Step& step);
void run_branch(Step& step);
void run_indexed_branch(Step& step);
void run_return(Step& step);

}  // namespace fenceline::interpreter

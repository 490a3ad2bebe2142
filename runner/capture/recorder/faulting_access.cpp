#include "runner/capture/recorder/faulting_access.h"

#ifdef __x86_64__
#include <capstone/capstone.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "support/text.h"

// NOLINTBEGIN(performance-no-int-to-ptr): registers hold the addresses
namespace fenceline::runner::capture {
namespace {

constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kBackwardFlag = 0x400;
constexpr greg_t kFaultWasWrite = 2;
constexpr std::size_t kLongestInstruction = 15;

constexpr std::array<std::pair<int, int>, 16> kAddressRegisters{{{X86_REG_RAX, REG_RAX},
                                                                 {X86_REG_RBX, REG_RBX},
                                                                 {X86_REG_RCX, REG_RCX},
                                                                 {X86_REG_RDX, REG_RDX},
                                                                 {X86_REG_RSI, REG_RSI},
                                                                 {X86_REG_RDI, REG_RDI},
                                                                 {X86_REG_RBP, REG_RBP},
                                                                 {X86_REG_RSP, REG_RSP},
                                                                 {X86_REG_R8, REG_R8},
                                                                 {X86_REG_R9, REG_R9},
                                                                 {X86_REG_R10, REG_R10},
                                                                 {X86_REG_R11, REG_R11},
                                                                 {X86_REG_R12, REG_R12},
                                                                 {X86_REG_R13, REG_R13},
                                                                 {X86_REG_R14, REG_R14},
                                                                 {X86_REG_R15, REG_R15}}};

// Null if it is unknown. It lasts until the next call.
const cs_insn* instruction_at(const ucontext_t& context) {
  static csh decoder = 0;
  static cs_insn* const instruction = [] {
    cs_open(CS_ARCH_X86, CS_MODE_64, &decoder);
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    return cs_malloc(decoder);
  }();
  std::uint64_t address = context.uc_mcontext.gregs[REG_RIP];
  const auto* code = reinterpret_cast<const std::uint8_t*>(address);
  std::size_t size = kLongestInstruction;
  return cs_disasm_iter(decoder, &code, &size, &address, instruction) ? instruction : nullptr;
}

std::optional<std::uint64_t> register_value(const ucontext_t& context, int name) {
  if (name == X86_REG_INVALID) return 0;
  const auto* found = std::ranges::find(kAddressRegisters, name, &std::pair<int, int>::first);
  return found == kAddressRegisters.end() ? std::nullopt : std::optional(context.uc_mcontext.gregs[found->second]);
}

// A mask may leave bytes out, and the C library's searches read past what they use.
bool may_use_fewer_bytes(const cs_insn& instruction) {
  const std::string_view name = instruction.mnemonic;
  return contains(instruction.op_str, "{k") || contains(name, "mask") || contains(name, "pcmp") ||
         contains(name, "pminub");
}

bool is_string_copy(const cs_insn& instruction) { return contains(instruction.mnemonic, "rep movs"); }

bool is_repeated_forward(const cs_insn& instruction, const ucontext_t& context) {
  return (is_string_copy(instruction) || contains(instruction.mnemonic, "rep stos")) &&
         (context.uc_mcontext.gregs[REG_EFL] & kBackwardFlag) == 0;
}

}  // namespace

FaultingAccess decode_fault(const ucontext_t& context, recording::Address address) {
  const greg_t* registers = context.uc_mcontext.gregs;
  const bool writes = (registers[REG_ERR] & kFaultWasWrite) != 0;
  FaultingAccess access{static_cast<std::uintptr_t>(registers[REG_RIP]), {{address, 1, writes}}};
  const cs_insn* instruction = instruction_at(context);
  if (instruction == nullptr || may_use_fewer_bytes(*instruction)) return access;
  const cs_x86& detail = instruction->detail->x86;
  if (is_repeated_forward(*instruction, context)) {
    const std::uint64_t bytes = registers[REG_RCX] * detail.operands[0].size;
    access.is_repeated = true;
    access.parts = {{static_cast<recording::Address>(registers[REG_RDI]), bytes, true}};
    if (is_string_copy(*instruction))
      access.parts.push_back({static_cast<recording::Address>(registers[REG_RSI]), bytes});
    return access;
  }
  for (const cs_x86_op& operand : std::span(detail.operands, detail.op_count)) {
    if (operand.type != X86_OP_MEM) continue;
    const std::optional<std::uint64_t> base = register_value(context, operand.mem.base);
    const std::optional<std::uint64_t> index = register_value(context, operand.mem.index);
    const recording::Address start = base.value_or(0) + index.value_or(0) * operand.mem.scale + operand.mem.disp;
    if (base && index && address - start < operand.size) access.parts = {{start, operand.size, writes}};
  }
  return access;
}

void finish_repeated(ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  const cs_insn& instruction = *instruction_at(context);
  const greg_t element = instruction.detail->x86.operands[0].size;
  const bool copies = is_string_copy(instruction);
  // Element by element, since an overlapping copy repeats a pattern.
  for (; registers[REG_RCX] != 0; --registers[REG_RCX], registers[REG_RDI] += element) {
    const void* from = copies ? reinterpret_cast<const void*>(registers[REG_RSI]) : &registers[REG_RAX];
    std::memmove(reinterpret_cast<void*>(registers[REG_RDI]), from, element);
    if (copies) registers[REG_RSI] += element;
  }
}

void set_stepping(ucontext_t& context, bool is_stepping) {
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = is_stepping ? flags | kTrapFlag : flags & ~kTrapFlag;
}

}  // namespace fenceline::runner::capture
// NOLINTEND(performance-no-int-to-ptr)
#else
namespace fenceline::runner::capture {

FaultingAccess decode_fault(const ucontext_t&, recording::Address) { return {}; }
void finish_repeated(ucontext_t&) {}
void set_stepping(ucontext_t&, bool) {}

}  // namespace fenceline::runner::capture
#endif

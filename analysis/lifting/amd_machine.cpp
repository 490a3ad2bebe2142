#include "analysis/lifting/amd_machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "support/text.h"

namespace fenceline::lifting {
namespace {

// Cells. No register is cell 0.
constexpr std::uint64_t kScalarCells = 0x1000;
constexpr std::uint64_t kVectorCells = 0x2000;
constexpr std::uint64_t kAccumulatorCells = 0x3000;
constexpr std::uint64_t kVccCell = 0x10;
constexpr std::uint64_t kExecCell = 0x20;
constexpr std::uint64_t kKernelArguments = kPrivateWindow + 0x4000'0000;
// What a register holds while its load is still on its way.
constexpr std::uint64_t kNotYetLoaded = 0xDEAD;

}  // namespace

void AmdMachine::lift(LiftedKernel& kernel) {
  kernel_ = &kernel;
  const auto descriptor = assembly_.descriptors.find(signature_.kernel);
  if (descriptor == assembly_.descriptors.end() || !assembly_.labels.contains(signature_.kernel)) {
    kernel.obstacle = "the output has no kernel " + signature_.kernel;
    return;
  }
  const auto is_set = [&](const char* name) {
    return descriptor->second.contains(name) && descriptor->second.at(name) != "0";
  };
  kernel.listing = assembly_.listing(signature_.kernel);
  kernel.splits_workgroups = is_set("tg_split") || is_set("workgroup_processor_mode");
  mask_bits_ = is_set("wavefront_size32") ? 32 : 64;
  // AMDGPUUsage, "Initial Kernel Execution State".
  const int arguments = (is_set("user_sgpr_private_segment_buffer") ? 4 : 0) +
                        (is_set("user_sgpr_dispatch_ptr") ? 2 : 0) + (is_set("user_sgpr_queue_ptr") ? 2 : 0);
  assign(fmt::format("s[{}:{}]", arguments, arguments + 1), Word::of(kKernelArguments), 64);
  for (std::size_t index = 0; index <= signature_.parameters.size(); ++index) {
    tracer_.store_private(kKernelArguments + 8 * index, 8, Word::of(Tracer::parameter(index)));
  }
  assign("v0", Word::of(0));
  assign("exec", Word::of(1), 64);
  tracer_.state.pc = assembly_.labels.at(signature_.kernel);
  tracer_.run([this] { step(); }, kernel);
}

void AmdMachine::step() {
  if (tracer_.state.pc >= assembly_.instructions.size()) throw Unliftable("it jumps out of the code");
  instruction_ = &assembly_.instructions[tracer_.state.pc];
  tracer_.origin.text = instruction_->text;
  if (transfer_control()) return;
  if (!access_memory()) compute();
  ++tracer_.state.pc;
}

bool AmdMachine::transfer_control() {
  const std::string_view opcode = instruction_->opcode;
  if (opcode == "s_endpgm") {
    tracer_.finish();
    return true;
  }
  // The address of code is the index of its instruction, counted from a pc of 0.
  if (opcode == "s_setpc_b64" || opcode == "s_swappc_b64") {
    const std::uint64_t target = Tracer::constant(value(instruction_->operands.size() - 1, 64), "target");
    if (opcode == "s_swappc_b64") assign(operand(0), Word::of(tracer_.state.pc + 1), 64);
    tracer_.state.pc = target;
    return true;
  }
  if (opcode != "s_branch" && !opcode.starts_with("s_cbranch_")) return false;
  bool taken = true;
  if (opcode != "s_branch") {
    const std::string_view condition = opcode.substr(std::string_view("s_cbranch_").size());
    const bool on_mask = condition.starts_with("exec") || condition.starts_with("vcc");
    const std::string_view name = condition.starts_with("exec") ? "exec" : on_mask ? "vcc" : condition.substr(0, 3);
    std::uint64_t bits = Tracer::constant(value_of(name), "condition");
    if (on_mask && mask_bits_ == 64) bits |= Tracer::constant(value_of(name, 1), "condition");
    taken = (bits != 0) == (condition.ends_with("nz") || condition.ends_with('1'));
  }
  const auto label = assembly_.labels.find(operand(0));
  if (label == assembly_.labels.end()) throw Unliftable("its label is missing");
  if (taken) tracer_.jump(label->second);
  if (!taken) ++tracer_.state.pc;
  return true;
}

AmdMachine::Registers AmdMachine::registers_named(std::string_view name) {
  static const std::map<std::string_view, Registers> kSpecial{
      {"vcc", {kVccCell, 2}},   {"vcc_lo", {kVccCell, 1}},   {"vcc_hi", {kVccCell + 1, 1}},
      {"exec", {kExecCell, 2}}, {"exec_lo", {kExecCell, 1}}, {"exec_hi", {kExecCell + 1, 1}},
      {"m0", {0x30, 1}},        {"scc", {0x31, 1}}};
  if (const auto special = kSpecial.find(name); special != kSpecial.end()) return special->second;
  if (name.size() < 2 || !contains("sva", name.substr(0, 1)) || name.find_first_not_of("0123456789[:]", 1) != name.npos)
    return {};
  const std::uint64_t file = name[0] == 's' ? kScalarCells : name[0] == 'v' ? kVectorCells : kAccumulatorCells;
  const std::string numbers(name.substr(name[1] == '[' ? 2 : 1));
  char* rest = nullptr;
  const long first = std::strtol(numbers.c_str(), &rest, 10);
  const long last = *rest == ':' ? std::strtol(rest + 1, nullptr, 10) : first;
  if (last < first || last > 1023) throw Unliftable("it names a register that does not exist");
  return {file + first, static_cast<int>(last - first + 1)};
}

std::string_view AmdMachine::operand(std::size_t index) const {
  if (index >= instruction_->operands.size()) throw Unliftable("it lacks an operand");
  return instruction_->operands[index];
}

Word AmdMachine::value_of(std::string_view text, int word) {
  if (const Registers registers = registers_named(text); registers.count > 0) {
    for (const std::vector<Unfinished>& queue : tracer_.state.unfinished) {
      if (std::ranges::count(queue, registers.first + word, &Unfinished::destination) == 0) continue;
      kernel_->remark = fmt::format("'{}' uses {} with no wait for its load, and so reads {}", instruction_->text, text,
                                    kNotYetLoaded);
      return Word::of(kNotYetLoaded);
    }
    return word < registers.count ? tracer_.read(registers.first + word) : Word();
  }
  const auto part_of = [&](std::uint64_t bits) { return Word::of(word > 1 ? 0 : bits >> (32 * word) & 0xFFFF'FFFF); };
  if (text == "off" || text == "null") return Word::of(0);
  if (text == "src_shared_base") return part_of(kSharedWindow);
  if (text == "src_private_base") return part_of(kPrivateWindow);
  if (const std::size_t at = text.find("@rel32@"); at != text.npos) {
    const auto label = assembly_.labels.find(text.substr(0, at));
    return label == assembly_.labels.end() ? Word() : Word::of(contains(text, "@lo") ? label->second : 0);
  }
  const std::string number(text);
  char* rest = nullptr;
  const std::uint64_t bits = std::strtoull(number.c_str(), &rest, 0);
  return *rest == 0 ? part_of(bits) : Word();
}

Word AmdMachine::value(std::size_t index, int bits) {
  const Word low = value_of(operand(index));
  if (bits <= 32) return low;
  const Word high = value_of(operand(index), 1);
  return low.is_constant() && high.is_constant() ? Word::of(high.bits << 32 | low.bits) : Word();
}

void AmdMachine::write_cell(std::uint64_t cell, Word word) {
  for (std::vector<Unfinished>& queue : tracer_.state.unfinished) {
    for (Unfinished& operation : queue) {
      if (operation.destination == cell) operation.destination = 0;
    }
  }
  tracer_.write(cell, word);
}

void AmdMachine::assign(std::string_view name, Word word, int bits) {
  const Registers registers = registers_named(name);
  for (int index = 0; index < registers.count; ++index) {
    const Word part = bit_field({64}, word, Word::of(32 * index), Word::of(32));
    write_cell(registers.first + index, bits <= 32 && index == 0 && !word.is_constant() ? word : part);
  }
}

std::vector<LiftedKernel> lift_amd(const std::string& output, Isa isa, const std::vector<Signature>& signatures) {
  const AmdAssembly assembly = read_amd_assembly(output);
  std::vector<LiftedKernel> kernels(signatures.size());
  for (std::size_t index = 0; index < signatures.size(); ++index)
    AmdMachine(assembly, isa, signatures[index]).lift(kernels[index]);
  return kernels;
}

}  // namespace fenceline::lifting

#include "tests/mock_driver/kernel.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>

namespace fenceline::mock {
namespace {

constexpr int kInstructionsPerStep = 16;

using Bits = std::uint64_t;

bool holds(std::string_view comparison, std::int64_t left, std::int64_t right) {
  if (left == right) return comparison == "eq" || comparison == "le" || comparison == "ge";
  return comparison == "ne" || comparison.front() == (left < right ? 'l' : 'g');
}

// The third operand of a setp is what `.or` joins it with.
Bits calculate(std::string_view name, const Kernel::Instruction& instruction, Bits a, Bits b, Bits c) {
  const auto number = [&](Bits bits) -> std::int64_t {
    return instruction.is_signed ? static_cast<std::int32_t>(bits)
                                 : static_cast<std::int64_t>(static_cast<std::uint32_t>(bits));
  };
  if (name == "mov") return a;
  if (name == "setp") return holds(instruction.mode, number(a), number(b)) || c != 0;
  if (name == "add") return a + b;
  if (name == "sub") return a - b;
  if (name == "mul" || name == "mad") return a * b + c;
  if (name == "div") return number(b) == 0 ? -1 : number(a) / number(b);
  if (name == "rem") return number(b) == 0 ? -1 : number(a) % number(b);
  if (name == "and") return a & b;
  if (name == "or") return a | b;
  if (name == "xor") return a ^ b;
  if (name == "min") return std::min(number(a), number(b));
  if (name == "max") return std::max(number(a), number(b));
  if (name == "neg") return -a;
  if (name == "selp") return c != 0 ? a : b;
  if (name == "cas") return number(a) == number(b) ? c : a;
  if (name == "inc") return number(a) >= number(b) ? 0 : a + 1;
  if (name == "dec") return a == 0 || number(a) > number(b) ? b : a - 1;
  return b;  // exch
}

void execute(const Kernel::Instruction& instruction, std::vector<Bits>& slots,
             const std::function<void*(Bits)>& reach) {
  const auto in = [&](std::size_t index) {
    return index < instruction.operands.size() ? slots[instruction.operands[index]] : 0;
  };
  const auto out = [&](Bits bits) { slots[instruction.operands[0]] = instruction.wide ? bits : bits & 0xFFFFFFFF; };
  const auto word = [&](std::size_t index) {
    return std::atomic_ref(*static_cast<std::uint32_t*>(reach(in(index) + in(index + 1))));
  };
  const std::string_view name = instruction.name;
  if (instruction.is_parameter) return out(in(1));
  if (name == "ld") return out(instruction.wide ? *static_cast<Bits*>(reach(in(1) + in(2))) : word(1).load());
  if (name == "st") return word(0).store(in(2));
  if (name == "atom" || name == "red") {
    const std::size_t address = name == "atom" ? 1 : 0;
    std::uint32_t old = word(address).load();
    while (!word(address).compare_exchange_weak(
        old, calculate(instruction.mode, instruction, old, in(address + 2), in(address + 3)))) {
    }
    if (name == "atom") out(old);
  } else if (!instruction.operands.empty()) {
    out(calculate(name, instruction, in(1), in(2), in(3)));
  }
}

}  // namespace

Grid::Grid(const Kernel& kernel, unsigned blocks, unsigned threads, void** arguments) : kernel_(kernel) {
  std::vector<Bits> slots(kernel.slots.size());
  for (const auto& [name, slot] : kernel.slots) slots[slot] = std::strtoll(name.c_str(), nullptr, 0);
  for (const auto& [slot, bytes] : kernel.parameters) std::memcpy(&slots[slot], *arguments++, bytes);
  for (slots[1] = 0; slots[1] < blocks; ++slots[1]) {
    for (slots[0] = 0; slots[0] < threads; ++slots[0]) threads_.push_back({0, slots});
  }
}

void Grid::step(std::uint32_t nanoseconds, bool prerequisite_done, const std::function<void*(Bits)>& reach) {
  for (Thread& thread : threads_) {
    thread.slots[2] = nanoseconds;
    for (int count = 0; count < kInstructionsPerStep && thread.next < kernel_.code.size(); ++count) {
      const Kernel::Instruction& instruction = kernel_.code[thread.next];
      if (instruction.mode == "wait" && !prerequisite_done) break;
      ++thread.next;
      if (instruction.guard >= 0 && (thread.slots[instruction.guard] != 0) != instruction.guard_value) continue;
      if (!instruction.label.empty()) thread.next = kernel_.labels.at(instruction.label);
      if (instruction.name == "exit") thread.next = kernel_.code.size();
      execute(instruction, thread.slots, reach);
    }
  }
  std::erase_if(threads_, [&](const Thread& thread) { return thread.next == kernel_.code.size(); });
}

}  // namespace fenceline::mock

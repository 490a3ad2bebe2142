#include "generator/spelling/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "generator/emit/cpp_writer.h"
#include "generator/harness/layout.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"
#include "litmus/validate.h"
#include "support/unsupported.h"

namespace fenceline::spelling {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Order;
using litmus::Scope;

constexpr std::size_t kHardwareBarriers = 16;

std::vector<Spelling> with_seq_cst_forms(const std::vector<Spelling>& spellings) {
  std::vector<Spelling> all;
  for (const Spelling& spelling : spellings) {
    all.push_back(spelling);
    if (spelling.style != Style::Plain || spelling.atomics == Atomics::Legacy) continue;
    all.push_back({spelling.name + "+seq_cst", spelling.atomics, spelling.style, spelling.amd, true});
  }
  return all;
}

template <typename Predicate>
bool any_instruction(const litmus::Test& test, Predicate predicate) {
  return std::ranges::any_of(test.threads, [&](const auto& own) { return std::ranges::any_of(own.code, predicate); });
}

bool has_copies(const litmus::Test& test) {
  return any_instruction(test, [](const Instruction& one) { return one.op == Op::CpAsync; });
}

bool is_atomic_access(const Instruction& instruction) {
  return litmus::is_access(instruction.op) && instruction.order != Order::Weak;
}

bool is_block_barrier(const Instruction& instruction) {
  return instruction.op == Op::BarrierSync || instruction.op == Op::BarrierArrive;
}

void require_one_kernel_a_thread(const litmus::Test& test) {
  constexpr litmus::EnumSet kUnlifted{litmus::Group::Remote, litmus::Group::Wgmma, litmus::Group::Tcgen05,
                                      litmus::Group::Grid};
  if (litmus::has_host_thread(test)) throw Unsupported("it has a host thread, and only device code is lifted");
  emit::require_plain_words(test, "the C++ that a compiler is given");
  for (const litmus::Location& location : test.locations) {
    if (location.alias_of != kNone) throw Unsupported("it reaches a location through an alias, which C++ cannot say");
  }
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& instruction : thread.code) {
      const bool divides = instruction.op == Op::Arithmetic && instruction.operation == litmus::Operator::Div;
      if (kUnlifted.contains(litmus::traits_of(instruction.op).group) || instruction.tensor ||
          !instruction.in_other_blocks.empty() || divides) {
        throw Unsupported(fmt::format("'{}' is not lifted", litmus::print(test, instruction)));
      }
    }
  }
}

// Threads may be on two GPUs, since each is compiled alone.
int least_sm(litmus::Test test) {
  for (litmus::Thread& thread : test.threads) {
    thread.placement.gpu = 0;
    for (Instruction& instruction : thread.code) {
      if (litmus::is_access_or_fence(instruction.op)) instruction.order = Order::Relaxed;
    }
  }
  return harness::least_target(test).arch;
}

bool uses_remote_shared_memory(const litmus::Test& test) {
  return std::ranges::any_of(test.threads, [&](const litmus::Thread& thread) {
    return std::ranges::any_of(thread.code, [&](const Instruction& instruction) {
      return std::ranges::any_of(std::array{instruction.location, instruction.mbarrier}, [&](int index) {
        return index != kNone && test.locations[index].space == litmus::Space::Shared &&
               test.locations[index].cta != thread.placement.cta;
      });
    });
  });
}

// Barrier 0 is __syncthreads, for a block whose threads all meet at the same barriers. Others get PTX's named ones.
void number_barriers(litmus::Test& test, bool has_named_barriers) {
  using Name = std::vector<litmus::Value>;
  const auto name_of = [](const Instruction& barrier) {
    if (barrier.operands.size() > 2 || std::ranges::any_of(barrier.operands, &litmus::Operand::is_register)) {
      throw Unsupported("a barrier has a quorum or a computed id");
    }
    Name name;
    for (const litmus::Operand& operand : barrier.operands) name.push_back(operand.constant);
    return name;
  };
  std::map<int, std::vector<Name>> sequence_of_block;
  std::map<int, bool> irregular;
  for (const litmus::Thread& thread : test.threads) {
    std::vector<Name> sequence;
    for (const Instruction& instruction : thread.code) {
      if (is_block_barrier(instruction)) sequence.push_back(name_of(instruction));
      irregular[thread.placement.cta] |= instruction.op == Op::BarrierArrive;
    }
    if (sequence.empty()) continue;
    irregular[thread.placement.cta] |=
        sequence_of_block.try_emplace(thread.placement.cta, sequence).first->second != sequence;
  }
  std::map<Name, int> ids;
  for (litmus::Thread& thread : test.threads) {
    for (Instruction& instruction : thread.code) {
      if (!is_block_barrier(instruction)) continue;
      const int id =
          irregular[thread.placement.cta] ? ids.try_emplace(name_of(instruction), ids.size() + 1).first->second : 0;
      instruction.operands = {litmus::Operand::of_constant(id)};
    }
  }
  if (!ids.empty() && !has_named_barriers) throw Unsupported("it needs named barriers, which this target lacks");
  if (ids.size() >= kHardwareBarriers) throw Unsupported("it needs more than 15 named barriers");
}

// The narrowest scope that the spelling has and that includes the one asked for.
Scope scope_as_spelled(const Spelling& spelling, int sm, const Instruction& instruction) {
  const bool is_legacy = spelling.atomics == Atomics::Legacy;
  if (spelling.atomics == Atomics::GnuBuiltins ||
      (is_legacy && (instruction.op == Op::Load || instruction.op == Op::Store)))
    return Scope::Sys;
  if (is_legacy && spelling.amd && instruction.op == Op::Atomic) return std::max(instruction.scope, Scope::Gpu);
  const bool has_clusters = spelling.atomics == Atomics::NvBuiltins && sm >= 90;
  return instruction.scope == Scope::Cluster && !has_clusters ? Scope::Gpu : instruction.scope;
}

void add_access(const Spelling& spelling, int sm, Instruction access, std::vector<Instruction>& code) {
  Instruction fence{.op = Op::Fence, .order = Order::Sc, .scope = access.scope};
  fence.scope = scope_as_spelled(spelling, sm, fence);
  access.scope = scope_as_spelled(spelling, sm, access);
  if (spelling.seq_cst) access.order = Order::Sc;
  if (spelling.atomics != Atomics::Legacy) return code.push_back(access);
  if (access.op == Op::Fence) return code.push_back(fence);
  const Order order = std::exchange(access.order, Order::Relaxed);
  if (order == Order::Release || order == Order::AcqRel) code.push_back(fence);
  code.push_back(access);
  if (order == Order::Acquire || order == Order::AcqRel) code.push_back(fence);
}

}  // namespace

const std::vector<Spelling>& spellings_for(const lifting::Architecture& architecture) {
  static const std::vector<Spelling> nvidia = with_seq_cst_forms({
      {"atomic_ref", Atomics::AtomicRef},
      {"legacy", Atomics::Legacy},
      {"nv_builtins", Atomics::NvBuiltins},
      {"gnu_builtins", Atomics::GnuBuiltins},
      {"scoped_builtins", Atomics::ScopedBuiltins},
      {"pipeline", Atomics::AtomicRef, Style::Pipeline},
      {"intrinsics", Atomics::Legacy, Style::Intrinsics},
      {"groups", Atomics::Legacy, Style::Groups},
  });
  static const std::vector<Spelling> amd = with_seq_cst_forms({
      {"hip_builtins", Atomics::HipBuiltins, Style::Plain, true},
      {"legacy", Atomics::Legacy, Style::Plain, true},
      {"gnu_builtins", Atomics::GnuBuiltins, Style::Plain, true},
      {"scoped_builtins", Atomics::ScopedBuiltins, Style::Plain, true},
      {"load_lds", Atomics::HipBuiltins, Style::LoadsToLds, true},
  });
  return architecture.is_amd() ? amd : nvidia;
}

bool is_relevant(const Spelling& spelling, const litmus::Test& test) {
  const bool copies = has_copies(test);
  if (spelling.style == Style::Groups) {
    return any_instruction(test,
                           [](const Instruction& one) { return litmus::is_barrier(one.op) || one.op == Op::CpAsync; });
  }
  if (spelling.style != Style::Plain) return copies;
  if (spelling.amd && copies) return false;
  return spelling.atomics == Atomics::Legacy || any_instruction(test, [&](const Instruction& one) {
           return is_atomic_access(one) || (one.op == Op::Fence && !spelling.seq_cst);
         });
}

litmus::Test as_spelled(const Spelling& spelling, const lifting::Architecture& architecture, litmus::Test test) {
  require_one_kernel_a_thread(test);
  number_barriers(test, !spelling.amd);
  for (int index = 0; index < std::ssize(test.threads); ++index) {
    litmus::Thread& thread = test.threads[index];
    int unused = 0;
    for (const int number : litmus::registers_of(thread)) unused = number + 1;
    for (const litmus::Variable variable : litmus::observed_variables(test)) {
      if (variable.thread == index) unused = std::max(unused, variable.index + 1);
    }
    std::vector<Instruction> code;
    for (Instruction instruction : thread.code) {
      instruction.address_register = kNone;  // C++ orders nothing by an address dependency
      if (instruction.op == Op::Reduction) instruction.result = unused;
      if (instruction.op == Op::Reduction) instruction.op = Op::Atomic;
      if (is_atomic_access(instruction) || instruction.op == Op::Fence) {
        add_access(spelling, architecture.sm, instruction, code);
      } else if (instruction.op != Op::CpAsyncCommit || spelling.style != Style::Groups) {
        code.push_back(instruction);
      }
      // Cooperative groups make each copy a group of its own.
      if (instruction.op == Op::CpAsync && spelling.style == Style::Groups) code.push_back({.op = Op::CpAsyncCommit});
    }
    thread.code = std::move(code);
  }
  if (!spelling.amd) {
    const int needed = uses_remote_shared_memory(test) ? 90 : least_sm(test);
    if (needed > architecture.sm) throw Unsupported(fmt::format("it needs sm_{}", needed));
  } else if (uses_remote_shared_memory(test)) {
    throw Unsupported("HIP has no access to another workgroup's LDS");
  } else if (has_copies(test) && spelling.style != Style::LoadsToLds) {
    throw Unsupported("only the load_lds spelling has copies");
  }
  return test;
}

}  // namespace fenceline::spelling

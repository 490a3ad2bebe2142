#include "analysis/host/structure.h"

#include <algorithm>

#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::host {

using litmus::Op;

std::vector<Site> all_sites(const litmus::Test& test) {
  std::vector<Site> sites;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    for (int index = 0; index < std::ssize(test.threads[thread].code); ++index) sites.push_back({thread, index});
  }
  return sites;
}

std::vector<int> host_threads(const litmus::Test& test) {
  std::vector<int> threads;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    if (test.threads[thread].placement.host) threads.push_back(thread);
  }
  return threads;
}

std::optional<Site> launch_of(const litmus::Test& test, int thread) {
  for (const Site site : all_sites(test)) {
    if (std::ranges::count(at(test, site).launched, thread) > 0) return site;
  }
  return std::nullopt;
}

bool uses_async_proxy(const litmus::Test& test) {
  return std::ranges::any_of(all_sites(test),
                             [&](Site site) { return traits_of(at(test, site).op).proxy == litmus::Proxy::Async; });
}

bool is_bulk_copy(const litmus::Instruction& instruction) {
  return instruction.op == litmus::Op::BulkCopy || instruction.op == litmus::Op::BulkReduce;
}

bool names_register(const litmus::Instruction& instruction, int number) {
  return instruction.address_register == number || std::ranges::count(litmus::results_of(instruction), number) > 0 ||
         std::ranges::count(instruction.operands, number, &litmus::Operand::reg) > 0;
}

bool share_register(const litmus::Instruction& one, const litmus::Instruction& other) {
  return std::ranges::any_of(litmus::results_of(one), [&](int result) { return names_register(other, result); }) ||
         std::ranges::any_of(litmus::results_of(other), [&](int result) { return names_register(one, result); });
}

bool names_location(const litmus::Test& test, const litmus::Instruction& instruction, int location) {
  const auto is_it = [&](int named) { return named != litmus::kNone && physical_location(test, named) == location; };
  return is_it(instruction.location) || is_it(instruction.source) || instruction.mbarrier == location ||
         lands_on(instruction, location) ||
         std::ranges::any_of(instruction.in_other_blocks, is_it, &litmus::BlockOperands::location);
}

bool lands_on(const litmus::Instruction& instruction, int mbarrier) {
  return instruction.location != litmus::kNone &&
         (instruction.mbarrier == mbarrier ||
          std::ranges::count(instruction.in_other_blocks, mbarrier, &litmus::BlockOperands::mbarrier) > 0);
}

bool updates_mbarrier(const litmus::Instruction& instruction) {
  return instruction.op == Op::MbarrierArrive || instruction.op == Op::MbarrierArriveExpectTx ||
         instruction.op == Op::MbarrierExpectTx;
}

bool is_host_memory(const litmus::Location& location) {
  return location.space != litmus::Space::Global && location.space != litmus::Space::Shared;
}

bool in_same_memory(const litmus::Test& test, int one, int other) {
  const litmus::Location& first = test.locations[one];
  const litmus::Location& second = test.locations[other];
  const bool is_shared = first.space == litmus::Space::Shared;
  return is_shared == (second.space == litmus::Space::Shared) && (!is_shared || first.cta == second.cta);
}

bool is_copy(const litmus::Instruction& instruction) {
  return instruction.op == Op::Memcpy || instruction.op == Op::MemcpyAsync;
}

bool is_memset(const litmus::Instruction& instruction) {
  return instruction.op == Op::Memset || instruction.op == Op::MemsetAsync;
}

bool is_allocation_call(const litmus::Instruction& instruction) {
  return instruction.op == Op::MallocAsync || instruction.op == Op::FreeAsync;
}

std::optional<Site> first_allocation(const litmus::Test& test, int location) {
  for (const Site site : all_sites(test)) {
    if (at(test, site).op == Op::MallocAsync && at(test, site).location == location) return site;
  }
  return std::nullopt;
}

}  // namespace fenceline::host

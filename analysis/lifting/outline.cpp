#include "analysis/lifting/outline.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim_all.hpp>
#include <optional>

#include "analysis/lifting/ptx_machine.h"
#include "litmus/traits.h"

namespace fenceline::lifting {
namespace {

std::optional<litmus::Op> op_outlined_by(std::string_view opcode) {
  using enum litmus::Op;
  // The first that starts the opcode.
  constexpr auto kStarts = std::to_array<std::pair<std::string_view, std::optional<litmus::Op>>>(
      {{"ld.", Load},
       {"st.", Store},
       {"atom.", Atomic},
       {"red.", Reduction},
       {"fence.proxy.async", ProxyFence},
       {"fence.proxy", std::nullopt},
       {"fence.", Fence},
       {"membar.", Fence},
       {"bar.warp", std::nullopt},
       {"bar.arrive", BarrierArrive},
       {"bar.", BarrierSync},
       {"barrier.cluster.arrive", ClusterArrive},
       {"barrier.cluster.wait", ClusterWait},
       {"barrier.sync", BarrierSync},
       {"cp.async.ca", CpAsync},
       {"cp.async.commit_group", CpAsyncCommit},
       {"cp.async.wait_group", CpAsyncWaitGroup},
       {"cp.async.wait_all", CpAsyncWaitAll},
       {"cp.async.mbarrier", CpAsyncArrive},
       {"cp.async.bulk.commit_group", std::nullopt},
       {"cp.async.bulk.wait_group", BulkWaitGroup},
       {"cp.async.bulk", BulkCopy},
       {"mbarrier.arrive", MbarrierArrive},
       {"mbarrier.test_wait", MbarrierWait},
       {"mbarrier.try_wait", MbarrierWait}});
  const auto* const found =
      std::ranges::find_if(kStarts, [&](const auto& each) { return opcode.starts_with(each.first); });
  return found == kStarts.end() ? std::nullopt : found->second;
}

litmus::Instruction outlined(litmus::Op op, const Opcode& opcode) {
  using litmus::Order;
  using litmus::Scope;
  litmus::Instruction instruction{.op = op, .location = opcode.has("global") ? 0 : 1};
  if (op == litmus::Op::Fence) {
    instruction.order = opcode.order(opcode.base() == "membar" ? Order::Sc : Order::AcqRel);
    instruction.scope = opcode.scope(Scope::Gpu);
    instruction.location = litmus::kNone;
  } else if (litmus::is_access(op)) {
    instruction.order = opcode.order(litmus::is_update(op) ? Order::Relaxed : Order::Weak);
    if (instruction.order != Order::Weak) instruction.scope = opcode.scope(Scope::Gpu);
    instruction.non_coherent = opcode.has("nc");
  }
  return instruction;
}

}  // namespace

LiftedKernel outline_of(const std::string& text, const ptx::Function& function) {
  LiftedKernel kernel{.globals = 1};
  int block = 1;
  for (int index = 0; index < std::ssize(function.instructions); ++index) {
    const ptx::Instruction& instruction = function.instructions[index];
    const Opcode opcode(instruction.opcode);
    if (opcode.base() == "bra" || std::ranges::count(function.labels, index, &ptx::Label::instruction) > 0) ++block;
    const std::optional<litmus::Op> op = op_outlined_by(instruction.opcode);
    // A generic access may be to the stack, which nothing orders.
    const bool is_shown = opcode.has("global") || opcode.has("shared");
    if (!op || (litmus::is_access(*op) && !is_shown)) continue;
    kernel.code.push_back(outlined(*op, opcode));
    kernel.origins.push_back(
        {.text = boost::trim_fill_copy(text.substr(instruction.begin, instruction.end - instruction.begin - 1), " "),
         .id = static_cast<int>(instruction.begin),
         .block = block});
  }
  return kernel;
}

}  // namespace fenceline::lifting

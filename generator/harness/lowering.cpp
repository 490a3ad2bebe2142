#include "generator/harness/lowering.h"

#include <fmt/core.h>

#include <array>

#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Operator;
using litmus::Order;
using litmus::Scope;

template <typename Enum, std::size_t Size>
const char* spelling(const std::array<const char*, Size>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

constexpr std::array kOrderSuffixes{".weak", ".relaxed", ".acquire", ".release", ".acq_rel", ".sc"};
constexpr std::array kScopeSuffixes{"", ".cta", ".cluster", ".gpu", ".sys"};
constexpr std::array kArithmeticOpcodes{"add.s32", "sub.s32", "mul.lo.s32", "div.s32", "and.b32",  "or.b32", "xor.b32",
                                        "min.s32", "max.s32", "inc.u32",    "dec.u32", "exch.b32", "cas.b32"};

class Lowering {
 public:
  Lowering(const litmus::Test& test, int thread, const Instruction& instruction, const OperandNames& names)
      : test_(test), thread_(thread), in_(instruction), names_(names) {}

  std::string text() const {
    switch (in_.op) {
      case Op::Load: return fmt::format("ld{}{}.u32 {}, [{}]", order(), space(), names_.result, names_.location);
      case Op::Store: return fmt::format("st{}{}.u32 [{}]{}", order(), space(), names_.location, values());
      case Op::Atomic:
      case Op::Reduction: return atomic();
      case Op::Fence: return "fence" + order();
      case Op::ProxyFence: return in_.proxy == litmus::Proxy::Async ? "fence.proxy.async" : "fence.proxy.alias";
      case Op::Move: return "mov.b32 " + names_.result + values();
      case Op::Arithmetic:
        return fmt::format("{} {}{}", spelling(kArithmeticOpcodes, in_.operation), names_.result, values());
      // Not `bar`, which promises that the whole block runs this very instruction.
      case Op::BarrierSync: return "barrier.sync" + values().substr(1);
      case Op::BarrierArrive: return "barrier.arrive" + values().substr(1);
      case Op::WarpSync: return "bar.warp.sync " + names_.values[0];
      case Op::ClusterArrive:
        return in_.order == Order::Relaxed ? "barrier.cluster.arrive.relaxed" : "barrier.cluster.arrive";
      case Op::ClusterWait: return "barrier.cluster.wait";
      case Op::LaunchDependents: return "griddepcontrol.launch_dependents";
      case Op::GridWait: return "griddepcontrol.wait";
      default: return asynchronous();
    }
  }

 private:
  std::string asynchronous() const {
    switch (in_.op) {
      case Op::CpAsync: return fmt::format("cp.async.ca.shared.global [{}], [{}], 4", names_.location, names_.source);
      case Op::CpAsyncCommit: return "cp.async.commit_group";
      case Op::CpAsyncWaitGroup: return "cp.async.wait_group " + names_.values[0];
      case Op::CpAsyncWaitAll: return "cp.async.wait_all";
      case Op::CpAsyncArrive:
        return fmt::format("cp.async.mbarrier.arrive{}.shared.b64 [{}]", in_.no_increment ? ".noinc" : "",
                           names_.mbarrier);
      case Op::MbarrierArrive: return mbarrier("arrive", "_, ");
      case Op::MbarrierArriveExpectTx: return mbarrier("arrive.expect_tx", "_, ");
      case Op::MbarrierExpectTx: return mbarrier("expect_tx", "");
      case Op::MbarrierWait: return mbarrier("test_wait.parity", names_.result + ", ");
      case Op::BulkCopy:
      case Op::BulkReduce: return bulk();
      case Op::BulkCommit: return "cp.async.bulk.commit_group";
      case Op::BulkWaitGroup:
        return fmt::format("cp.async.bulk.wait_group{} {}", in_.read_only ? ".read" : "", names_.values[0]);
      default: throw Unsupported("it has an instruction that is not one PTX instruction");
    }
  }

  std::string order() const {
    return std::string(spelling(kOrderSuffixes, in_.order)) + spelling(kScopeSuffixes, in_.scope);
  }

  std::string space() const { return space_of(in_.location); }

  std::string space_of(int location) const {
    const litmus::Location& declared = test_.locations[location];
    if (declared.space != litmus::Space::Shared) return ".global";
    return declared.cta == test_.threads[thread_].placement.cta ? ".shared" : ".shared::cluster";
  }

  std::string values() const {
    std::string text;
    for (const std::string& value : names_.values) text += ", " + value;
    return text;
  }

  const char* atomic_operation() const {
    return spelling(kArithmeticOpcodes, in_.operation == Operator::Sub ? Operator::Add : in_.operation);
  }

  std::string atomic() const {
    const bool returns = needs_result(in_);
    return fmt::format("{}{}{}.{} {}[{}]{}", returns ? "atom" : "red", order(), space(), atomic_operation(),
                       returns ? names_.result + ", " : "", names_.location, values());
  }

  std::string mbarrier(const char* form, const std::string& result) const {
    // The defaults go unsaid, because sm_80 knows no qualifiers.
    const bool is_default = in_.scope <= Scope::Cta && (in_.order != Order::Relaxed || in_.op == Op::MbarrierExpectTx);
    return fmt::format("mbarrier.{}{}{}.b64 {}[{}]{}", form, is_default ? "" : order(), space_of(in_.mbarrier), result,
                       names_.mbarrier, values());
  }

  std::string bulk() const {
    const bool to_global = space() == ".global";
    const bool reduces = in_.op == Op::BulkReduce;
    if (reduces && in_.operation == Operator::Sub) throw Unsupported("PTX has no bulk sub");
    std::string text = reduces ? "cp.reduce.async.bulk" : "cp.async.bulk";
    if (in_.tensor) text += ".tensor.1d";
    text += to_global ? ".global" : ".shared::cluster";
    text += space_of(in_.source) == ".global" ? ".global" : ".shared::cta";
    const std::string operation = reduces ? std::string(".") + atomic_operation() : "";
    if (in_.tensor) text += operation.substr(0, operation.rfind('.'));
    text += to_global ? ".bulk_group" : ".mbarrier::complete_tx::bytes";
    if (!in_.multicast.empty()) text += ".multicast::cluster";
    text += fmt::format("{} [{}], [{}]", in_.tensor ? "" : operation, names_.location, names_.source);
    if (!in_.tensor) text += fmt::format(", {}", kBulkCopyBytes);
    if (!to_global) text += fmt::format(", [{}]", names_.mbarrier);
    return text + values();
  }

  const litmus::Test& test_;
  int thread_;
  const Instruction& in_;
  const OperandNames& names_;
};

}  // namespace

bool needs_result(const Instruction& instruction) {
  if (instruction.op != Op::Reduction) return instruction.result != litmus::kNone;
  return instruction.order == Order::Acquire || instruction.order == Order::AcqRel ||
         instruction.operation == Operator::Exch || instruction.operation == Operator::Cas;
}

std::string lower_instruction(const litmus::Test& test, int thread, const Instruction& instruction,
                              const OperandNames& names) {
  return Lowering(test, thread, instruction, names).text();
}

const char* comparison_name(litmus::Comparison comparison) {
  return spelling(std::array{"eq", "ne", "lt", "le", "gt", "ge"}, comparison);
}

}  // namespace fenceline::harness

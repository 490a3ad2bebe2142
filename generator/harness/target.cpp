// What each instruction needs of the device, from the "PTX ISA Notes" and "Target ISA Notes" of its page.
#include <algorithm>

#include "generator/harness/layout.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Operator;
using litmus::Order;
using litmus::Proxy;
using litmus::Scope;

constexpr Target kVolta{};
constexpr Target kAmpere{80, false, 71};
constexpr Target kHopper{90, false, 80};
constexpr Target kHopperOnly{90, true, 80};
constexpr Target kFinerOrders{90, false, 86};  // relaxed mbarrier operations; acquire and release fences
constexpr Target kDeviceTensorMaps{90, true, 83};

Target mbarrier_target(const Instruction& instruction) {
  if (instruction.order == Order::Relaxed) return kFinerOrders;
  return instruction.scope == Scope::Cta ? kAmpere : kHopper;
}

Target target_of(const Instruction& instruction) {
  if (instruction.proxy == Proxy::Texture || instruction.proxy == Proxy::Surface ||
      instruction.proxy == Proxy::Constant) {
    throw Unsupported("it uses the texture, surface or constant proxy, which PTX gives no fence for");
  }
  if (instruction.tensor) return kDeviceTensorMaps;
  switch (instruction.op) {
    case Op::Atomic:
    case Op::Reduction:
      if (instruction.operation == Operator::Mul || instruction.operation == Operator::Div) {
        throw Unsupported("PTX has no atomic mul or div");
      }
      break;
    case Op::Fence:
      if (instruction.order == Order::Acquire || instruction.order == Order::Release) return kFinerOrders;
      break;
    case Op::ProxyFence: return instruction.proxy == Proxy::Async ? kHopper : Target{70, false, 75};
    case Op::CpAsync:
    case Op::CpAsyncCommit:
    case Op::CpAsyncWaitGroup:
    case Op::CpAsyncWaitAll: return kAmpere;
    case Op::MbarrierArrive:
    case Op::MbarrierWait: return mbarrier_target(instruction);
    case Op::MbarrierArriveExpectTx: return instruction.order == Order::Relaxed ? kFinerOrders : kHopper;
    // Draining this one takes an arrival with a count.
    case Op::CpAsyncArrive:
    case Op::ClusterArrive:
    case Op::ClusterWait:
    case Op::MbarrierExpectTx:
    case Op::BulkReduce:
    case Op::BulkCommit:
    case Op::BulkWaitGroup:
    case Op::LaunchDependents:
    case Op::GridWait: return kHopper;
    case Op::BulkCopy: return instruction.multicast.empty() ? kHopper : kHopperOnly;
    case Op::Wgmma:
    case Op::WgmmaCommit:
    case Op::WgmmaWaitGroup: return kHopperOnly;
    default: break;
  }
  return instruction.scope == Scope::Cluster ? kHopper : kVolta;
}

}  // namespace

Target plan_target(const litmus::Test& test) {
  Target target;
  for (const litmus::Thread& thread : test.threads) {
    if (thread.placement.host) throw Unsupported("it has a host thread, so it is not one kernel");
    if (thread.placement.gpu != test.threads.front().placement.gpu) {
      throw Unsupported("its threads are on two GPUs, so it is not one kernel");
    }
    for (const Instruction& instruction : thread.code) {
      const Target needed = target_of(instruction);
      target = {std::max(target.arch, needed.arch), target.arch_specific || needed.arch_specific,
                std::max(target.ptx_version, needed.ptx_version)};
    }
  }
  return target;
}

}  // namespace fenceline::harness

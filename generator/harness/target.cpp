// What each instruction needs of the device, from the "PTX ISA Notes" and "Target ISA Notes" of its page.
#include "generator/harness/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <regex>

#include "litmus/mnemonics.h"
#include "litmus/traits.h"
#include "litmus/wording.h"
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
constexpr Target kMulticast{90, true, 80};
constexpr Target kHopperOnly{90, true, 80, Parts::Hopper};
constexpr Target kBlackwell{100, true, 86, Parts::Tcgen05};
constexpr Target kBlackwellMma{100, true, 86, Parts::IntegerMma};  // the harness's is .kind::i8
constexpr Target kFinerOrders{90, false, 86};  // relaxed mbarrier operations; acquire and release fences
constexpr Target kDeviceTensorMaps{90, true, 83};

struct SpecificTarget {
  int arch;
  int first_ptx_version;
};
constexpr auto kSpecificTargets =
    std::to_array<SpecificTarget>({{90, 80}, {100, 86}, {101, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}});

bool is_among(Parts parts, int arch) {
  switch (parts) {
    case Parts::All: return true;
    case Parts::Hopper: return arch == 90;
    case Parts::Tcgen05: return arch >= 100 && arch < 120;
    case Parts::IntegerMma: return arch >= 100 && arch < 120 && arch != 103;
  }
  return false;
}

std::string directives_of(const Target& target) {
  return fmt::format(".version {}.{}\n.target sm_{}{}", target.ptx_version / 10, target.ptx_version % 10, target.arch,
                     target.arch_specific ? "a" : "");
}

Target mbarrier_target(const Instruction& instruction) {
  if (instruction.order == Order::Relaxed) return kFinerOrders;
  return instruction.scope == Scope::Cta ? kAmpere : kHopper;
}

void require_ptx_form(const Instruction& instruction) {
  const Proxy proxy = instruction.proxy;
  if (proxy != Proxy::Texture && proxy != Proxy::Surface && proxy != Proxy::Constant) return;
  if (instruction.op == Op::ProxyFence) {
    throw Unsupported(fmt::format("PTX has no fence for the {} proxy", litmus::name_of(proxy)));
  }
  if (instruction.op == Op::Atomic) throw Unsupported("PTX has no surface atomic that returns a value");
  constexpr litmus::EnumSet kSurfaceOperators{Operator::Add, Operator::Sub, Operator::Min,
                                              Operator::Max, Operator::And, Operator::Or};
  if (!kSurfaceOperators.contains(instruction.operation)) {
    throw Unsupported(fmt::format("PTX has no sured.{}", litmus::name_of(instruction.operation)));
  }
  if (instruction.order != (instruction.op == Op::Reduction ? Order::Relaxed : Order::Weak)) {
    throw Unsupported(fmt::format("in PTX, an access through the {} proxy takes no order", litmus::name_of(proxy)));
  }
}

Target qualifiers_target(const Instruction& instruction) {
  Target target;
  const auto need = [&](bool is_needed, Target needed) { target = is_needed ? newest_of(target, needed) : target; };
  need(instruction.bytes == 16, {litmus::is_update(instruction.op) ? 90 : 70, false, 84});
  need(instruction.mmio, {70, false, 82});
  need(instruction.eviction != litmus::Eviction::None, {70, false, 74});
  need(instruction.prefetch != litmus::Prefetch::None,
       {instruction.prefetch == litmus::Prefetch::Bytes256 ? 80 : 75, false, 74});
  need(instruction.cluster_window, kHopper);
  return target;
}

Target target_of(const Instruction& instruction) {
  if (litmus::is_tcgen05(instruction.op)) return instruction.op == Op::TmemMma ? kBlackwellMma : kBlackwell;
  if (instruction.tensor) return kDeviceTensorMaps;
  switch (instruction.op) {
    case Op::StoreAsync:
    case Op::ReduceAsync: return {90, false, 81};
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
    case Op::BulkCopy: return instruction.in_other_blocks.empty() ? kHopper : kMulticast;
    case Op::Wgmma:
    case Op::WgmmaCommit:
    case Op::WgmmaWaitGroup: return kHopperOnly;
    default: break;
  }
  return instruction.scope == Scope::Cluster ? kHopper : kVolta;
}

}  // namespace

Target least_target(const litmus::Test& test) {
  Target target;
  for (const litmus::Thread& thread : test.threads) {
    if (thread.placement.host) throw Unsupported("it has a host thread, so it is not one kernel");
    if (thread.placement.gpu != test.threads.front().placement.gpu) {
      throw Unsupported("its threads are on two GPUs, so it is not one kernel");
    }
    for (const Instruction& instruction : thread.code) {
      require_ptx_form(instruction);
      target = newest_of(target, newest_of(target_of(instruction), qualifiers_target(instruction)));
    }
  }
  return target;
}

Target newest_of(const Target& one, const Target& other) {
  const auto [wider, narrower] = std::minmax(one.parts, other.parts);
  if (wider == Parts::Hopper && narrower != wider) throw Unsupported("no GPU has both wgmma and tcgen05");
  return {std::max(one.arch, other.arch), one.arch_specific || other.arch_specific,
          std::max(one.ptx_version, other.ptx_version), narrower};
}

bool has_tcgen05(int arch) { return is_among(Parts::Tcgen05, arch); }

std::vector<int> architectures_of(const Target& target) {
  std::vector<int> found;
  for (const SpecificTarget& each : kSpecificTargets) {
    if (target_on(each.arch, target)) found.push_back(each.arch);
  }
  return found;
}

std::string name_of(const Target& target) {
  if (!target.arch_specific) return fmt::format("sm_{} or later", target.arch);
  std::vector<std::string> names;
  for (const int arch : architectures_of(target)) names.push_back(fmt::format("sm_{}a", arch));
  return litmus::one_of(names);
}

std::optional<Target> target_on(int arch, const Target& target) {
  if (arch < target.arch) return std::nullopt;
  if (!target.arch_specific) return target;
  const auto* known = std::ranges::find(kSpecificTargets, arch, &SpecificTarget::arch);
  if (known == kSpecificTargets.end() || !is_among(target.parts, arch)) return std::nullopt;
  return Target{arch, true, std::max(target.ptx_version, known->first_ptx_version), target.parts};
}

std::string module_header(const Target& target) { return directives_of(target) + "\n.address_size 64\n\n"; }

std::string with_target(std::string_view ptx, const Target& target) {
  static const std::regex directives(R"(\.version\s+\d+\.\d+\s+\.target\s+sm_\w+)");
  return std::regex_replace(std::string(ptx), directives, directives_of(target),
                            std::regex_constants::format_first_only);
}

}  // namespace fenceline::harness

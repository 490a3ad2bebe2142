#include "analysis/host/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/host/layout.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using checker::Kind;
using litmus::Instruction;
using litmus::kNone;
using litmus::Op;

class Diagnoser {
 public:
  Diagnoser(const litmus::Test& test, const Conflict& conflict, Trials& trials)
      : test_(test), conflict_(conflict), trials_(trials), earlier_(conflict.first), later_(conflict.second) {
    const Site first_call = call_behind(earlier_);
    const Site second_call = call_behind(later_);
    const bool one_caller = first_call.thread == second_call.thread && first_call != second_call;
    if (one_caller ? second_call < first_call : later_.writes && !earlier_.writes) std::swap(earlier_, later_);
  }

  Diagnosis diagnose() {
    for (const auto attempt : {&Diagnoser::shared_handle, &Diagnoser::early_dependent, &Diagnoser::outside_allocation,
                               &Diagnoser::unfenced_tcgen05, &Diagnoser::weak_signal, &Diagnoser::pending_cp_async,
                               &Diagnoser::pending_bulk_copy, &Diagnoser::unfenced_proxy, &Diagnoser::pending_tcgen05,
                               &Diagnoser::unordered_work}) {
      if (std::optional<Diagnosis> found = (this->*attempt)()) return *found;
    }
    const int thread = earlier_.site.thread;
    if (!test_.threads[thread].placement.host && Layout(test_).within(trace::Scope::Cta, thread, later_.site.thread)) {
      return result(Kind::MissingBarrier, "a barrier must lie between the two accesses",
                    "add bar.cta.sync to both threads");
    }
    return result(Kind::DataRace, "one access must be released to a flag, and the other come after acquiring it",
                  "signal with st.release, and wait in a loop on ld.acquire; or make both accesses relaxed");
  }

 private:
  const Instruction& instruction(Side side) const { return at(test_, side.site); }
  bool is_on_host(Side side) const { return test_.threads[side.site.thread].placement.host; }
  bool is_queued(Side side) const { return !is_on_host(side) || is_host_call(instruction(side).op); }
  // The host instruction that makes the access or queues it.
  Site call_behind(Side side) const { return launch_of(test_, side.site.thread).value_or(side.site); }

  Diagnosis result(Kind kind, std::string missing_edge, std::string repair) const {
    return {kind, std::move(missing_edge), std::move(repair), earlier_, later_};
  }

  std::string told(const std::vector<Change>& changes) const {
    std::string text;
    for (const Change& change : changes) {
      const std::string cell = litmus::print(test_, change.instruction);
      text += text.empty() ? "" : ", and ";
      text += change.inserts ? fmt::format("put '{}' before {}", cell, describe(test_, change.site))
                             : fmt::format("change {} to '{}'", describe(test_, change.site), cell);
    }
    return text + " (rechecked)";
  }

  std::optional<Diagnosis> shared_handle() {
    const bool rechecked = trials_.removes_with_private_handles(conflict_);
    if (!rechecked && conflict_.location < std::ssize(test_.locations)) return std::nullopt;
    return result(Kind::WrongStream, "no other thread may bind the handle between a thread's own bind and its launch",
                  fmt::format("give each host thread a handle of its own{}", rechecked ? " (rechecked)" : ""));
  }

  std::optional<Diagnosis> early_dependent() {
    if (!at(test_, call_behind(later_)).programmatic) return std::nullopt;
    const std::vector<Change> wait{{later_.site, litmus::instruction_of(Op::GridWait), true}};
    if (!trials_.removes(conflict_, wait)) return std::nullopt;
    return result(Kind::MissingGridWait, "only griddepcontrol.wait orders a dependent kernel after its prerequisite",
                  told(wait));
  }

  std::optional<Diagnosis> outside_allocation() {
    if (!is_allocation_call(instruction(earlier_)) && !is_allocation_call(instruction(later_))) return std::nullopt;
    if (const std::optional<std::string> repair = waiting_for_earlier()) {
      return result(Kind::OutsideAllocation, kAllocationEdge, *repair);
    }
    return result(Kind::OutsideAllocation, kAllocationEdge,
                  "queue the use after malloc.async and before free.async, in their stream or tied to it by events");
  }

  std::optional<Diagnosis> weak_signal() {
    const std::vector<Change> upgrades = trials_.fewest_upgrades(conflict_);
    if (upgrades.empty()) return std::nullopt;
    const auto gains = [&](litmus::Order half) {
      return std::ranges::any_of(upgrades, [&](const Change& change) {
        const litmus::Order before = at(test_, change.site).order;
        const litmus::Order after = change.instruction.order;
        return after != before && before != half && (after == half || after == litmus::Order::AcqRel);
      });
    };
    if (gains(litmus::Order::Release)) {
      return result(Kind::MissingRelease, "the signal must release the access before it", told(upgrades));
    }
    if (gains(litmus::Order::Acquire)) {
      return result(Kind::MissingAcquire, "the read of the signal must acquire", told(upgrades));
    }
    return result(Kind::NarrowScope, "each side's scope must include the other thread", told(upgrades));
  }

  std::optional<Diagnosis> pending_cp_async() {
    for (const Side side : {earlier_, later_}) {
      if (instruction(side).op != Op::CpAsync) continue;
      const Site next{side.site.thread, side.site.index + 1};
      const std::vector<Change> wait{{next, litmus::instruction_of(Op::CpAsyncWaitAll), true}};
      if (next.index < std::ssize(test_.threads[next.thread].code) && trials_.removes(conflict_, wait)) {
        return result(Kind::MissingWait, "the copy's completion must come before the other access", told(wait));
      }
    }
    return std::nullopt;
  }

  std::optional<Diagnosis> pending_bulk_copy() {
    Instruction wait = litmus::instruction_of(Op::BulkWaitGroup);
    wait.operands = {litmus::Operand::of_constant(0)};
    for (const Side side : {earlier_, later_}) {
      const Site next{side.site.thread, side.site.index + 1};
      if (!is_bulk_copy(instruction(side)) ||
          !trials_.removes(conflict_, {{next, wait, true}, {next, litmus::instruction_of(Op::BulkCommit), true}}))
        continue;
      return result(Kind::MissingWait, "the copy's completion must come before the other access",
                    fmt::format("commit and wait for {} (rechecked)", describe(test_, side.site)));
    }
    return std::nullopt;
  }

  std::optional<Diagnosis> unfenced_tcgen05() {
    if (!is_tcgen05(instruction(earlier_).op) || !is_tcgen05(instruction(later_).op)) return std::nullopt;
    for (const auto& [first, second] : {std::pair(earlier_, later_), std::pair(later_, earlier_)}) {
      const Change after{second.site, litmus::instruction_of(Op::TmemFenceAfter), true};
      std::vector<std::vector<Change>> repairs{{after}};
      for (Site site = first.site; ++site.index < std::ssize(test_.threads[site.thread].code);) {
        const Change before{site, litmus::instruction_of(Op::TmemFenceBefore), true};
        repairs.insert(repairs.end(), {{before}, {after, before}});
      }
      for (const std::vector<Change>& repair : repairs) {
        if (!trials_.removes(conflict_, repair)) continue;
        return result(Kind::MissingThreadSyncFence, "tcgen05's fences must lie around the synchronization",
                      told(repair));
      }
    }
    return std::nullopt;
  }

  // The one that was meant to come first is that of the thread which has listened less to others.
  std::optional<Diagnosis> pending_tcgen05() {
    const auto turn_of = [&](Side side) {
      const auto above = std::span(test_.threads[side.site.thread].code).first(side.site.index);
      const auto listens = [](const Instruction& each) {
        return each.op == Op::MbarrierWait || each.op == Op::Branch || is_barrier(each.op);
      };
      return std::pair(std::ranges::count_if(above, listens), side.site);
    };
    const auto [first, second] = std::minmax(conflict_.first, conflict_.second,
                                             [&](Side one, Side other) { return turn_of(one) < turn_of(other); });
    const Op op = instruction(first).op;
    if (!is_tcgen05(op)) return std::nullopt;
    earlier_ = first;
    later_ = second;
    const char* wait = is_tmem_pipe(op)     ? "a wait on the mbarrier of a tcgen05.commit"
                       : op == Op::TmemLoad ? "tcgen05.wait::ld"
                                            : "tcgen05.wait::st";
    return result(Kind::MissingWait, "one must be complete before the other is issued",
                  fmt::format("put {} between {} and the other{}", wait, describe(test_, first.site),
                              is_tcgen05(instruction(second).op) ? ", with tcgen05's fences around any signal" : ""));
  }

  std::optional<Diagnosis> unfenced_proxy() {
    if (!has_alias(test_) && !uses_async_proxy(test_)) return std::nullopt;
    Instruction fence = litmus::instruction_of(Op::ProxyFence);
    fence.proxy = uses_async_proxy(test_) ? litmus::Proxy::Async : litmus::Proxy::Alias;
    for (const Side side : {later_, earlier_}) {
      const std::vector<Change> change{{side.site, fence, true}};
      if (!is_on_host(side) && trials_.removes(conflict_, change))
        return result(Kind::MissingProxyFence, "a proxy fence must lie between the two accesses", told(change));
    }
    return std::nullopt;
  }

  std::optional<Diagnosis> unordered_work() {
    if (call_behind(earlier_) == call_behind(later_)) return std::nullopt;
    if (!is_queued(earlier_)) std::swap(earlier_, later_);
    if (!is_queued(earlier_)) return std::nullopt;
    const bool is_kernel = !is_on_host(earlier_);
    const std::string edge = fmt::format("the end of the {} must come before {}", is_kernel ? "kernel" : "copy",
                                         describe(test_, call_behind(later_)));
    const std::string repair = waiting_for_earlier().value_or(
        "make one host thread wait until the other has queued its work, then for that work");
    if (!earlier_.writes) return result(Kind::BufferReused, edge, "write to another buffer, or " + repair);
    return result(is_kernel ? Kind::MissingStreamOrder : Kind::UnfinishedCopy, edge, repair);
  }

  // A wait by the host before the later call, for the earlier work's stream or else for the device.
  std::optional<std::string> waiting_for_earlier() {
    Instruction stream_sync = litmus::instruction_of(Op::StreamSync);
    stream_sync.stream = at(test_, call_behind(earlier_)).stream;
    const Site before = call_behind(later_);
    if (stream_sync.stream != kNone || at(test_, call_behind(earlier_)).handle == kNone) {
      if (trials_.removes(conflict_, {{before, stream_sync, true}})) {
        return fmt::format("put 'stream.sync {}' before {} (rechecked)",
                           stream_sync.stream == kNone ? "default" : test_.streams[stream_sync.stream].name,
                           describe(test_, before));
      }
    }
    const std::vector<Change> device_sync{{before, litmus::instruction_of(Op::DeviceSync), true}};
    return trials_.removes(conflict_, device_sync) ? std::optional(told(device_sync)) : std::nullopt;
  }

  static constexpr const char* kAllocationEdge = "each use must come after the allocation and before the free";

  const litmus::Test& test_;
  const Conflict& conflict_;
  Trials& trials_;
  Side earlier_;
  Side later_;
};

}  // namespace

Diagnosis diagnose(const litmus::Test& test, const Conflict& conflict, Trials& trials) {
  return Diagnoser(test, conflict, trials).diagnose();
}

std::string describe(const litmus::Test& test, Site site) {
  const Instruction& instruction = at(test, site);
  const std::string cell = fmt::format("P{}'s '{}'", site.thread, litmus::print(test, instruction));
  return instruction.cell.line == 0 ? cell : fmt::format("{} (line {})", cell, instruction.cell.line);
}

}  // namespace fenceline::host

// What the interpreter found wrong by itself, as findings.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/diagnose/diagnosis.h"

namespace fenceline::diagnose {
namespace {

using interpreter::Fault;

struct FaultAdvice {
  Fault::Kind fault;
  Kind kind;
  Diagnosis::Family family;
  Insight insight;
  std::string_view missing_edge;
  std::string_view repair;
};

// A fault of an mbarrier belongs with the races that it lets through.
constexpr auto kFaultAdvice = std::to_array<FaultAdvice>({
    {Fault::Kind::InvalidAccess, Kind::InvalidAccess, Diagnosis::Family::Fault, Insight::Plain, "",
     "correct the address, or the launch's arguments"},
    {Fault::Kind::DivergentBarrier, Kind::DivergentBarrier, Diagnosis::Family::Fault, Insight::Plain,
     "every thread that takes part must reach the same barrier",
     "move the barrier out of the condition, or give it the count or mask of the threads that reach it"},
    {Fault::Kind::Deadlock, Kind::Deadlock, Diagnosis::Family::Race, Insight::Consequence,
     "the arrival or the write that would end the wait never comes",
     "make the count match the threads that arrive, and signal before waiting"},
    {Fault::Kind::WrongParity, Kind::WrongParity, Diagnosis::Family::Race, Insight::Group,
     "the wait must name a phase that will complete, before the next one does",
     "wait with parity 0 first, and flip the parity with each use of this mbarrier"},
    {Fault::Kind::WrongExpectedBytes, Kind::WrongExpectedBytes, Diagnosis::Family::Race, Insight::ByteCount,
     "a phase must expect exactly the bytes that complete on it", "announce the bytes of every copy with expect_tx"},
    {Fault::Kind::MbarrierMisuse, Kind::MbarrierMisuse, Diagnosis::Family::Race, Insight::Consequence,
     "an mbarrier must be initialized before its use, and each phase get just its count of arrivals",
     "initialize it with the number of arrivals in a phase, pass a barrier, and wait for each phase before arriving in "
     "the next"},
    {Fault::Kind::BarrierMisuse, Kind::BarrierMisuse, Diagnosis::Family::Race, Insight::ByteCount,
     "all warps that meet at a barrier must name one thread count, and all or none reduce",
     "give them one count and form, or give each meeting a barrier number of its own"},
    {Fault::Kind::NotResident, Kind::NotResident, Diagnosis::Family::Fault, Insight::Plain,
     "a block keeps its multiprocessor until it exits, so those that it waits for must fit beside it",
     "launch no more blocks than fit at once, and loop over the work; a cooperative launch checks that"},
    {Fault::Kind::RegisterPool, Kind::RegisterPool, Diagnosis::Family::Fault, Insight::Plain,
     "a block has only the registers that it was launched with; .dec may only lower a count, and .inc only raise it",
     "choose counts whose sum over the warps is at most that at entry, and lower them before any wait for the others"},
    {Fault::Kind::TensorMemoryMisuse, Kind::TensorMemoryMisuse, Diagnosis::Family::Fault, Insight::Plain,
     "a block may use only the columns that it holds, each warp only its own lanes, and all must be freed before the "
     "exit",
     "allocate what is used, add 32 * (warp % 4) to the lane, and run tcgen05.dealloc on every path"},
    {Fault::Kind::CancelMisuse, Kind::CancelMisuse, Diagnosis::Family::Fault, Insight::Plain,
     "a failed request has no block, and no further request may follow it",
     "test is_canceled first, and leave the loop when it fails"},
    {Fault::Kind::RegistersInFlight, Kind::RegistersInFlight, Diagnosis::Family::Registers, Insight::Plain,
     "the wait for a wgmma must come before any other use of its registers",
     "commit the wgmma and wait for its group first"},
    {Fault::Kind::MissingWgmmaFence, Kind::MissingWgmmaFence, Diagnosis::Family::Registers, Insight::Plain,
     "wgmma.fence must lie between other uses of the registers and the wgmma", "put wgmma.fence before the wgmma"},
});

}  // namespace

Diagnosis explain(const Names& names, const Fault& fault) {
  const FaultAdvice& advice = *std::ranges::find(kFaultAdvice, fault.kind, &FaultAdvice::fault);
  Diagnosis result{
      .insight = advice.insight, .family = advice.family, .first_op = fault.actor.op, .culprits = {fault.actor.op}};
  Finding& finding = result.finding;
  finding.kind = advice.kind;
  finding.message = fmt::format("{} {}", names.phrase(Entry{.op = fault.actor.op}), fault.detail);
  finding.missing_edge = advice.missing_edge;
  finding.repair = advice.repair;
  finding.first = names.access(fault.actor);
  if (fault.other) {
    finding.second = names.access(*fault.other);
    result.second_op = fault.other->op;
  }
  if (fault.kind == Fault::Kind::Deadlock && finding.first.site.opcode.starts_with("barrier.cluster.wait"))
    finding.suggestions.push_back({{Edit::Action::InsertBefore, finding.first.site, {}, "barrier.cluster.arrive;"}});
  // A loop that polls memory has no mbarrier to name.
  if (fault.kind == Fault::Kind::Deadlock && !finding.first.site.opcode.starts_with("mbarrier")) return result;
  // No size: these are no conflict over the bytes.
  if (fault.place != 0 && !fault.other) finding.bytes = names.bytes(fault.place, 0);
  if (interpreter::is_shared(fault.place) && fault.kind != Fault::Kind::InvalidAccess)
    result.mbarrier = interpreter::offset_of(fault.place);

  const auto insert_before = [&](const Access& access, const char* ptx) {
    finding.suggestions.push_back({{Edit::Action::InsertBefore, access.site, std::nullopt, ptx}});
  };
  if (fault.right_bytes) {
    finding.repair = fmt::format("expect {} bytes there", *fault.right_bytes);
    finding.related.push_back({Role::Expect, finding.first.site});
    finding.suggestions.push_back(
        {{Edit::Action::SetLastOperand, finding.first.site, std::nullopt, std::to_string(*fault.right_bytes)}});
  }
  if (advice.family != Diagnosis::Family::Registers) return result;
  const bool wgmma_is_first = finding.first.what == "wgmma" || !finding.second;
  if (fault.kind == Fault::Kind::MissingWgmmaFence) {
    insert_before(wgmma_is_first ? finding.first : *finding.second, "wgmma.fence.sync.aligned;");
  } else {
    insert_before(wgmma_is_first && finding.second ? *finding.second : finding.first,
                  "wgmma.wait_group.sync.aligned 0;");
  }
  return result;
}

}  // namespace fenceline::diagnose

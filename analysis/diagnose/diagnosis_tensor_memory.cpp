// Conflicts in which a tcgen05 operation comes first, and those that only tensor memory has.
#include "analysis/diagnose/diagnosis_tensor_memory.h"

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>

#include "analysis/race/tensor_check.h"

namespace fenceline::diagnose {
namespace {

bool is_in_one_warp(const Conflict& conflict) {
  return conflict.first.event.seat.warp == conflict.second.event.seat.warp;
}

template <typename Fits>
const Entry* next_after_first(const Conflict& conflict, Fits fits) {
  return first_entry(*conflict.first.journal, conflict.first.lane, conflict.first.event.time, kEndOfTime, fits);
}

void tell_unshared_wait(Explanation& why, std::uint32_t wait) {
  why.blame(Role::Wait, wait);
  why.say(Kind::MissingBarrier, Insight::NoBarrierAfterWait,
          fmt::format("{} is waited for at {}, but no barrier lies between that wait and {}, in another thread",
                      why.first, why.names.at(wait), why.second),
          "a wait covers only the thread that runs it; a barrier must carry it to the others",
          fmt::format("put {} after the wait", why.barrier_words()));
  why.suggest_barrier(wait, why.conflict.second.event.op);
}

// A tcgen05.ld or st.
void explain_register_transfer(Explanation& why) {
  const Conflict& conflict = why.conflict;
  const Event& issue = conflict.first.event;
  const std::string_view name = issue.access.writes ? "tcgen05.wait::st" : "tcgen05.wait::ld";
  const Entry* wait = next_after_first(conflict, [&](const Entry& entry) {
    return entry.what == Entry::What::Wait && entry.agent == issue.access.agent;
  });
  if (wait != nullptr && conflict.handover && wait->time < conflict.handover->write.event.time && explain_handover(why))
    return;
  const Entry* carrier = is_in_one_warp(conflict) ? nullptr : why.carrier();
  if (wait != nullptr && carrier == nullptr && !is_in_one_warp(conflict)) return tell_unshared_wait(why, wait->op);

  const std::uint32_t target = carrier != nullptr ? carrier->op : conflict.second.event.op;
  const std::string where = carrier != nullptr ? why.names.phrase(*carrier) : why.second;
  const std::string edge = fmt::format("only {} completes it, and must come before {}", name, where);
  if (carrier != nullptr) why.relate(Role::Barrier, carrier->op);
  if (wait != nullptr && carrier != nullptr) {
    why.blame(Role::Wait, wait->op);
    why.say(Kind::WaitAfterBarrier, Insight::LateWait,
            fmt::format("{} is waited for at {}, after {}, so {} in another thread can overtake it", why.first,
                        why.names.at(wait->op), where, why.second),
            edge, fmt::format("move the wait above {}", where));
  } else {
    why.say(Kind::MissingWait, Insight::NoWait,
            fmt::format("{} may still be in flight at {}: no wait for it comes first", why.first, why.second), edge,
            fmt::format("put {} after {}", name, why.first));
  }
  const std::string ptx = fmt::format("{}.sync.aligned;", name);
  if (wait != nullptr) why.suggest({why.move(wait->op, target)});
  if (carrier != nullptr || is_in_one_warp(conflict)) why.suggest({why.before(target, ptx)});
  why.suggest({why.after(issue.op, ptx)});
}

// Returns false unless some thread of the second's block has passed the phase in which the commit arrives.
bool explain_pass_of_commit(Explanation& why, const Entry& commit) {
  const std::optional<Entry>& pass = why.conflict.pass;
  if (!pass || pass->through < commit.time) return false;
  if (why.names.grid().op(pass->op).order == Order::Relaxed) {
    why.blame(Role::Acquire, pass->op);
    why.suggest({why.after(
        pass->op, is_tensor(why.conflict.place) ? "tcgen05.fence::after_thread_sync;" : "fence.acq_rel.cluster;")});
    why.say(
        Kind::MissingAcquire, Insight::Signal,
        fmt::format("{} is relaxed, so it does not put {} before {}", why.names.phrase(*pass), why.first, why.second),
        "a relaxed wait orders tensor memory only with tcgen05.fence::after_thread_sync, and shared memory not at all",
        "drop .relaxed from the wait, or put the fence after it");
    return true;
  }
  if (!why.conflict.is_own_pass) tell_unshared_wait(why, pass->op);
  return !why.conflict.is_own_pass;
}

void explain_unordered_issue(Explanation& why) {
  const std::uint32_t first = why.conflict.first.event.op;
  const std::uint32_t second = why.conflict.second.event.op;
  why.say(Kind::MissingBarrier, Insight::Plain,
          fmt::format("{} and {} are a pipelined pair, but nothing orders their issue in two threads", why.first,
                      why.second),
          "a release and an acquire must lie between them, or a relaxed signal between the two thread_sync fences",
          fmt::format("put {} between them, or the fences around their signal", why.barrier_words()));
  if (why.conflict.handover) {
    why.suggest({why.after(first, "tcgen05.fence::before_thread_sync;"),
                 why.before(second, "tcgen05.fence::after_thread_sync;")});
  }
  why.suggest_barrier(first, second);
}

// A tcgen05.mma, cp or shift.
void explain_pipe_operation(Explanation& why) {
  const Conflict& conflict = why.conflict;
  if (are_pipelined(conflict.first.event.access, conflict.second.event.access)) return explain_unordered_issue(why);
  constexpr std::string_view kEdge =
      "no barrier or fence completes it; only a wait on the mbarrier of a later tcgen05.commit does";
  const Entry* commit =
      next_after_first(conflict, [](const Entry& entry) { return entry.what == Entry::What::TensorCommit; });
  if (commit == nullptr) {
    why.result.culprits.push_back(conflict.first.event.op);
    return why.say(
        Kind::MissingCommit, Insight::NoWait,
        fmt::format("no tcgen05.commit of its thread follows {}, so {} can overtake it", why.first, why.second),
        std::string(kEdge), fmt::format("commit it to an mbarrier, and wait there before {}", why.second));
  }
  why.blame(Role::Commit, commit->op);
  why.result.mbarrier = offset_of(commit->place);
  if (explain_pass_of_commit(why, *commit)) return;
  if (conflict.pass && conflict.is_own_pass) why.relate(Role::Acquire, conflict.pass->op);
  const Bytes where = why.names.bytes(commit->place, 0);
  const bool is_refill = !conflict.first.event.access.writes;
  why.say(is_refill ? Kind::StageReleasedEarly : Kind::MissingWait, Insight::Group,
          fmt::format("{} may still be {} at {}: no wait for the commit at {} comes first", why.first,
                      is_refill ? "reading" : "in flight", why.second, why.names.at(commit->op)),
          std::string(kEdge),
          fmt::format("before {}, wait on the mbarrier at byte {} of {} for the phase in which that commit arrives",
                      why.second, where.offset, where.object));
}

// The operation was waited for in its own block, but that was passed on at .cta scope.
void explain_narrow_relay(Explanation& why) {
  const Side& second = why.conflict.second;
  const Entry* pass = last_entry(*second.journal, second.lane, why.conflict.first.event.time, second.event.time,
                                 [](const Entry& entry) { return entry.what == Entry::What::Pass; });
  if (pass != nullptr) why.blame(Role::Acquire, pass->op);
  why.say(Kind::NarrowScope, Insight::Signal,
          fmt::format("{} follows {} only through an mbarrier whose scope leaves out the other block", why.second,
                      why.first),
          "an arrival and a wait order two blocks only at .cluster scope",
          "give the arrival and the wait .cluster scope");
}

void explain_freed_columns(Explanation& why) {
  const Conflict& conflict = why.conflict;
  constexpr std::string_view kEdge = "every use of tensor memory must be complete before its columns are freed";
  if (is_in_one_warp(conflict) || conflict.known_through >= conflict.first.event.time) {
    return why.say(Kind::TensorMemoryMisuse, Insight::Plain,
                   fmt::format("{} uses columns that {} has freed", why.second, why.first), std::string(kEdge),
                   fmt::format("move {} below the last use", why.first));
  }
  why.say(Kind::MissingBarrier, Insight::Plain,
          fmt::format("{} can free the columns before {}, in another warp, has used them", why.first, why.second),
          std::string(kEdge),
          fmt::format("wait for the access, and then put {} before {}", why.barrier_words(), why.first));
  why.suggest_barrier(conflict.second.event.op, conflict.first.event.op);
}

void explain_pending_at_exit(Explanation& why) {
  why.result.family = Diagnosis::Family::Exit;
  why.say(Kind::EarlyExit, Insight::Pending,
          fmt::format("a block can exit at {} while {} still uses its shared memory",
                      why.names.at(why.conflict.second.event.op), why.first),
          "every use of a block's shared memory must end before the block does",
          "before the exit, wait on the mbarrier of the last tcgen05.commit");
}

void explain_thread_sync_fence(Explanation& why) {
  why.result.family = Diagnosis::Family::ThreadSync;
  why.say(
      Kind::MissingThreadSyncFence, Insight::Plain,
      fmt::format("{} follows {} without both of tcgen05's thread_sync fences", why.second, why.first),
      "the ISA's patterns have them around the synchronization, though production code leaves them out",
      "put tcgen05.fence::before_thread_sync before the signal, and tcgen05.fence::after_thread_sync after the wait");
  const Edit after_wait = why.before(why.conflict.second.event.op, "tcgen05.fence::after_thread_sync;");
  why.suggest({after_wait});
  if (const Entry* carrier = why.carrier())
    why.suggest({why.before(carrier->op, "tcgen05.fence::before_thread_sync;"), after_wait});
}

bool explain_tensor_note(Explanation& why) {
  switch (why.conflict.lack) {
    case Lack::ThreadSyncFence: explain_thread_sync_fence(why); return true;
    case Lack::PipelineOrder:
      why.say(Kind::StageReleasedEarly, Insight::Plain,
              fmt::format("{} overwrites tensor memory that its thread's unfinished mma reads, after {}", why.second,
                          why.first),
              "the ISA does not list this pair as pipelined, though production code relies on its order",
              "commit the mma, and wait for it first");
      return true;
    case Lack::WaitForUsedLoad:
      why.say(Kind::MissingWait, Insight::Plain,
              fmt::format("{} follows a store of what {} read, but no wait for that load", why.second, why.first),
              "by the ISA, using a loaded register orders no memory",
              fmt::format("put tcgen05.wait::ld after {}", why.first));
      why.suggest({why.after(why.conflict.first.event.op, "tcgen05.wait::ld.sync.aligned;")});
      return true;
    case Lack::OwnLanes:
      why.result.finding.second.reset();
      why.say(
          Kind::TensorMemoryMisuse, Insight::Plain,
          fmt::format(
              "{} names the first warp's lanes of tensor memory in another warp, and is taken to mean that warp's own",
              why.second),
          "the ISA gives each warp its own 32 lanes, though production code relies on the GPU to supply them",
          "add 32 * (warp % 4) to the lane, in the upper half of the address");
      return true;
    default: return false;
  }
}

}  // namespace

bool explain_tensor_conflict(Explanation& why) {
  const Lack lack = why.conflict.lack;
  const Event& first = why.conflict.first.event;
  const Agent agent = first.access.agent;
  if (lack == Lack::LiveColumns) {
    explain_freed_columns(why);
  } else if (lack == Lack::OrderBeforeExit && agent == Agent::TensorPipe) {
    explain_pending_at_exit(why);
  } else if (lack == Lack::Order && why.conflict.lacks_only_scope && first.is_async() &&
             (agent == Agent::TensorPipe || why.conflict.second.event.access.agent == Agent::TensorPipe)) {
    explain_narrow_relay(why);
  } else if (lack == Lack::Order && agent == Agent::TensorPipe) {
    explain_pipe_operation(why);
  } else if (lack == Lack::Order && (agent == Agent::TensorLoad || agent == Agent::TensorStore)) {
    explain_register_transfer(why);
  } else {
    return explain_tensor_note(why);
  }
  return true;
}

}  // namespace fenceline::diagnose

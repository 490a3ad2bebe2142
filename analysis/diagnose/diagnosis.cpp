#include "analysis/diagnose/diagnosis.h"

#include <fmt/core.h>

#include <utility>

#include "analysis/diagnose/diagnosis_tensor_memory.h"
#include "analysis/race/conflict_log.h"
#include "support/text.h"

namespace fenceline::diagnose {
namespace {

using Family = Diagnosis::Family;

std::string_view other_thread_words(Distance distance) {
  switch (distance) {
    case Distance::Thread: return "the same thread";
    case Distance::Warp: return "another lane of its warp";
    case Distance::Block: return "another warp";
    default: return "another block";
  }
}

void explain_plain_race(Explanation& why) {
  const Conflict& conflict = why.conflict;
  const Event& first = conflict.first.event;
  const Event& second = conflict.second.event;
  const std::string_view other = other_thread_words(conflict.distance);
  if (first.op == second.op && (first.time == second.time || first.seat.warp != second.seat.warp)) {
    return why.say(Kind::DataRace, Insight::Neighbours,
                   fmt::format("{} writes bytes that it also writes in {}", why.first, other),
                   "one of the stores must come before the other",
                   "let one thread store, give each its own bytes, or use an atomic");
  }
  const std::string message = fmt::format("nothing orders {} with {}, in {}", why.first, why.second, other);
  if (conflict.distance == Distance::Grid) {
    return why.say(Kind::DataRace, Insight::Plain, message,
                   "one block must release its access, and the other acquire it",
                   fmt::format("signal with a release and an acquire at .{} scope, use atomics, or split the kernel",
                               first.seat.device == second.seat.device ? "gpu" : "sys"));
  }
  const bool in_warp = conflict.distance == Distance::Warp;
  why.say(in_warp ? Kind::MissingWarpSync : Kind::MissingBarrier, in_warp ? Insight::Neighbours : Insight::Plain,
          message,
          in_warp ? "lanes of a warp are not ordered with each other, not even by a shuffle or a vote"
                  : "both threads must pass a barrier between the two",
          fmt::format("put {} between them", why.barrier_words()));
  why.suggest_barrier(std::min(first.op, second.op), std::max(first.op, second.op));
  why.suggest_barrier(std::max(first.op, second.op), std::min(first.op, second.op));
}

void explain_map_in_use(Explanation& why) {
  const std::uint32_t change = why.conflict.second.event.op;
  why.say(Kind::CopyInFlight, Insight::Group,
          fmt::format("{} changes the tensor map that {} may still be reading", why.second, why.first),
          "a copy must be done with its tensor map before the map changes",
          fmt::format(
              "after the copy, let its thread run cp.async.bulk.commit_group and cp.async.bulk.wait_group.read 0{}",
              why.conflict.distance == Distance::Thread ? "" : fmt::format(", and then put {}", why.barrier_words())));
  const std::uint32_t copy = why.conflict.first.event.op;
  constexpr std::string_view kWait = "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;";
  why.suggest({why.before(change, kWait)});
  why.suggest({why.after(copy, kWait)});
}

void explain_disorder(Explanation& why) {
  const Event& first = why.conflict.first.event;
  const Event& second = why.conflict.second.event;
  if (first.is_strong() && second.is_strong() && first.purpose == Purpose::Data && second.purpose == Purpose::Data &&
      first.access.proxy == second.access.proxy) {
    return explain_narrow_accesses(why);
  }
  if (first.access.proxy == interpreter::Proxy::TensorMap && first.access.agent == Agent::Mbarrier)
    return explain_map_in_use(why);
  if (const Place mbarrier = mbarrier_of(why.conflict.first)) return explain_mbarrier_operation(why, mbarrier);
  if (first.is_async()) return explain_group_operation(why);
  if (explain_handover(why) || explain_split_barrier(why)) return;
  if (second.is_async() && !first.access.writes && why.conflict.distance != Distance::Grid) {
    explain_refill(why, why.conflict.first, why.conflict.second);
  } else {
    explain_plain_race(why);
    blame_early_signal(why);
  }
  blame_lone_signal(why);
}

void explain_alias(Explanation& why) {
  why.result.family = Family::Proxy;
  why.say(Kind::MissingProxyFence, Insight::Plain,
          fmt::format("no fence.proxy.alias lies between {} and {}, which reach one memory by two addresses", why.first,
                      why.second),
          "only multimem instructions may use a multimem address, and the unicast one is an alias of it",
          fmt::format("put fence.proxy.alias before {}", why.second));
  why.suggest({why.before(why.conflict.second.event.op, "fence.proxy.alias;")});
}

void explain_proxy(Explanation& why) {
  const Conflict& conflict = why.conflict;
  if (conflict.first.event.access.alias != conflict.second.event.access.alias) return explain_alias(why);
  const std::string fence =
      interpreter::is_shared(conflict.place) ? "fence.proxy.async.shared::cta;" : "fence.proxy.async.global;";
  const bool involves_peer =
      interpreter::is_shared(conflict.place) &&
      (conflict.distance > Distance::Block || interpreter::owner_of(conflict.place) != conflict.first.event.seat.block);
  const std::string ptx = involves_peer ? "fence.proxy.async;" : fence;
  const Entry* barrier = why.carrier();
  const std::string where = barrier != nullptr ? why.names.phrase(*barrier) : why.second;
  why.result.family = Family::Proxy;
  why.say(
      Kind::MissingProxyFence, Insight::Plain,
      fmt::format("no proxy fence lies between {} and {}, which works in the async proxy{}", why.first, why.second,
                  is_tolerated(conflict.lack) ? "; the ISA asks for one, though production code leaves it out" : ""),
      fmt::format("fence.proxy.async must follow the generic access and precede the asynchronous one{}",
                  involves_peer ? "; with .shared::cta it covers only the memory of the block that runs it" : ""),
      fmt::format("put fence.proxy.async before {}", where));
  if (barrier != nullptr) {
    why.relate(Role::Barrier, barrier->op);
    why.suggest({why.before(barrier->op, ptx)});
  }
  why.suggest({why.before(conflict.second.event.op, ptx)});
}

void explain_tensor_map(Explanation& why) {
  const Lack lack = why.conflict.lack;
  why.result.family = Family::TensorMap;
  const std::string acquire =
      "run fence.proxy.tensormap::generic.acquire on the map in this block, before its first use";
  if (lack == Lack::HostMapAcquire) {
    why.result.finding.second.reset();
    return why.say(Kind::MissingTensorMapFence, Insight::Plain,
                   fmt::format("{} uses a tensor map in global memory that its block has not acquired", why.second),
                   "the start of a kernel does not acquire the tensormap proxy",
                   acquire + ", or pass it as a __grid_constant__ parameter");
  }
  const bool is_released = lack == Lack::MapAcquire;
  why.say(Kind::MissingTensorMapFence, Insight::Plain,
          fmt::format("{} uses the tensor map that {} changed, with no tensormap {} between them", why.second,
                      why.first, is_released ? "acquire" : "release"),
          "a changed map needs a tensormap release, and then an acquire in each block that uses it",
          is_released ? acquire : fmt::format("put fence.proxy.tensormap::generic.release.gpu after {}", why.first));
  if (!is_released)
    why.suggest({why.after(why.conflict.first.event.op, "fence.proxy.tensormap::generic.release.gpu;")});
}

void explain_lifetime(Explanation& why) {
  const Conflict& conflict = why.conflict;
  constexpr std::string_view kClusterBarrier = "barrier.cluster.arrive; barrier.cluster.wait;";
  why.result.family = Family::Exit;
  if (conflict.lack == Lack::StartedOwner) {
    why.result.finding.second.reset();
    why.say(Kind::MissingBarrier, Insight::Plain,
            fmt::format("{} reaches into the shared memory of a block that may not have started", why.second),
            "the other block's start must come before the access",
            "put a cluster barrier before the first access to another block");
    return why.suggest({why.before(conflict.second.event.op, kClusterBarrier)});
  }
  const bool exit_is_first = conflict.lack == Lack::LiveOwner;
  const Event& user = (exit_is_first ? conflict.second : conflict.first).event;
  const std::uint32_t exit = (exit_is_first ? conflict.first : conflict.second).event.op;
  const std::string& use = exit_is_first ? why.second : why.first;
  const Agent agent = user.access.agent;
  const bool is_remote = user.seat.block != interpreter::owner_of(conflict.place);
  const std::string_view wait = agent == Agent::Copy    ? "cp.async.wait_all;"
                                : agent == Agent::Wgmma ? "wgmma.wait_group.sync.aligned 0;"
                                                        : "cp.async.bulk.wait_group.read 0;";
  why.result.first_op = user.op;
  why.result.second_op = exit;
  why.result.mbarrier = interpreter::offset_of(user.access.mbarrier);
  why.say(Kind::EarlyExit, user.is_async() ? Insight::Pending : Insight::Plain,
          fmt::format("a block can exit at {} while {}{} still uses its shared memory", why.names.at(exit), use,
                      is_remote ? ", in another block," : ""),
          "every use of a block's shared memory must end before the block does",
          agent == Agent::Mbarrier ? "wait on the operation's mbarrier before the exit, and pass a cluster barrier "
                                     "after that if the mbarrier is another block's"
          : is_remote
              ? "put a cluster barrier before the exit"
              : fmt::format("commit the operation and run {} before the exit", wait.substr(0, wait.size() - 1)));
  why.suggest({why.before(exit, is_remote || agent == Agent::Mbarrier ? kClusterBarrier : wait)});
}

void explain_early_start(Explanation& why) {
  const Side& second = why.conflict.second;
  why.result.family = Family::Launches;
  why.result.first_op = kNoOp;
  why.say(Kind::MissingGridWait, Insight::Plain,
          fmt::format("{} can run before {}, in the kernel before, as no griddepcontrol.wait precedes it", why.second,
                      why.first),
          "a dependent kernel may start early; only griddepcontrol.wait orders it after its predecessor",
          fmt::format("put griddepcontrol.wait before {}", why.second));
  const auto is_grid_wait = [](const Entry& entry) { return entry.what == Entry::What::GridWait; };
  if (const Entry* wait = first_entry(*second.journal, second.lane, second.event.time, kEndOfTime, is_grid_wait)) {
    why.blame(Role::Wait, wait->op);
    why.result.finding.repair =
        fmt::format("move the griddepcontrol.wait at {} above {}", why.names.at(wait->op), why.second);
    why.suggest({why.move(wait->op, second.event.op)});
  }
  why.suggest({why.before(second.event.op, "griddepcontrol.wait;")});
}

void explain_held_back_load(Explanation& why) {
  why.result.family = Family::Coherence;
  why.result.first_op = why.conflict.second.event.op;
  why.say(Kind::MissingGridWait, Insight::Plain,
          fmt::format("{} is non-coherent (ld.global.nc), so the assembler may move it above griddepcontrol.wait, and "
                      "it can miss {}, in the kernel before",
                      why.second, why.first),
          "ld.global.nc promises that the data does not change while the kernel runs, and the two kernels overlap",
          "use a plain load for the predecessor's output: drop __ldg, or the pointer's const __restrict__");
}

void explain_live_mbarrier(Explanation& why) {
  const Event& second = why.conflict.second.event;
  why.say(Kind::MbarrierMisuse, Insight::Producer,
          fmt::format("{} {} an mbarrier that is still live after {}", why.second,
                      second.purpose == Purpose::MbarrierInit ? "starts anew"
                      : second.access.writes                  ? "overwrites"
                                                              : "reads",
                      why.first),
          "until mbarrier.inval, nothing but its arrivals and waits may touch an mbarrier",
          "keep clear of the mbarrier's 8 bytes, or run mbarrier.inval after its last use");
}

void explain_tolerated(Explanation& why) {
  switch (why.conflict.lack) {
    case Lack::OrderOfEqualStores:
      return why.say(
          Kind::SameValueStores, Insight::Plain,
          why.first == why.second
              ? fmt::format("{} writes one value to the same bytes in several threads", why.first)
              : fmt::format("{} and {} write one value to the same bytes, in no order", why.first, why.second),
          "the ISA calls this a data race, though either order leaves the same value",
          "let one thread store, or make the stores .relaxed");
    case Lack::OrderBeforeInval:
      return why.say(Kind::MbarrierMisuse, Insight::Plain,
                     fmt::format("{} is not ordered before {}", why.first, why.second),
                     "every use of an mbarrier must happen before its invalidation",
                     fmt::format("put {} before the invalidation", why.barrier_words()));
    case Lack::BarrierBeforeExit:
      return why.say(
          Kind::MissingBarrier, Insight::Plain,
          fmt::format("{} follows {} only because the thread of that one exits instead of reaching a barrier",
                      why.second, why.first),
          "the ISA does not say that a barrier publishes what exited threads did",
          "let the thread reach the barrier before it exits");
    case Lack::ScopeOfRefill:
      if (explain_handover(why) && why.result.finding.kind == Kind::NarrowScope) return;
      return why.say(Kind::NarrowScope, Insight::Plain,
                     fmt::format("{} follows {} only through an mbarrier whose scope leaves out the other block",
                                 why.second, why.first),
                     "an arrival and a wait order two blocks only at .cluster scope",
                     "give the arrival and the wait .cluster scope");
    default:
      return why.say(
          Kind::StageReleasedEarly, Insight::Plain,
          fmt::format("{} follows the wait of only some warps of the warpgroup for {}", why.second, why.first),
          "the ISA does not say that one warp's wgmma.wait_group covers the other three, though production code relies "
          "on it",
          "let a thread of every warp arrive, or put a barrier over the warpgroup before the arrival");
  }
}

// A read can run first by mere chance: there was nothing yet to read, or the write precedes it in the same section.
bool is_meant_to_read_second(const Conflict& conflict) {
  const Event& read = conflict.first.event;
  const Event& write = conflict.second.event;
  if (conflict.lack != Lack::Order || read.access.writes || conflict.spans_launches() || conflict.handover ||
      conflict.distance == Distance::Thread)
    return false;
  if (write.is_async()) {
    return interpreter::is_shared(conflict.place) &&
           (conflict.has_first_write || has_skipped_wait(conflict.first, write.access.mbarrier));
  }
  return read.last_barrier == write.last_barrier && read.last_barrier < write.op && write.op < read.op;
}

// Likewise a store that follows, in its section, the bulk copy or the load from tensor memory whose source it
// overwrites.
bool is_meant_to_overwrite_second(const Conflict& conflict) {
  const Event& store = conflict.first.event;
  const Event& read = conflict.second.event;
  const bool is_such_a_pair = (read.access.agent == Agent::BulkRead && !store.is_async()) ||
                              (read.access.agent == Agent::TensorLoad && store.access.agent == Agent::TensorStore);
  return conflict.lack == Lack::Order && is_such_a_pair && !conflict.spans_launches() && !conflict.handover &&
         store.last_barrier == read.last_barrier && store.last_barrier < read.op && read.op < store.op;
}

Conflict with_sides_swapped(Conflict conflict) {
  std::swap(conflict.first, conflict.second);
  conflict.known_through = 0;
  conflict.handover.reset();
  conflict.neighbours_signal.reset();
  return conflict;
}

}  // namespace

Explanation::Explanation(const Names& names, const Conflict& conflict)
    : names(names), conflict(conflict), first(names.phrase(conflict.first)), second(names.phrase(conflict.second)) {
  result.finding.first = names.access(conflict.first);
  result.finding.second = names.access(conflict.second);
  result.finding.bytes = names.bytes(conflict.place, conflict.bytes);
  result.finding.occurrences = conflict.count;
  result.is_note = is_tolerated(conflict.lack);
  result.first_op = conflict.spans_launches() ? kNoOp : conflict.first.event.op;
  result.second_op = conflict.second.event.op;
  result.section = conflict.second.event.last_barrier;
  if (!conflict.spans_launches()) result.first_section = conflict.first.event.last_barrier;
  if (conflict.first.event.purpose != Purpose::Data) result.mbarrier = interpreter::offset_of(conflict.place);
  result.involves_async = conflict.first.event.is_async() || conflict.second.event.is_async();
}

void Explanation::say(Kind kind, Insight insight, std::string message, std::string missing_edge, std::string repair) {
  result.insight = insight;
  result.finding.kind = kind;
  result.finding.message = std::move(message);
  result.finding.missing_edge = std::move(missing_edge);
  result.finding.repair = std::move(repair);
}

void Explanation::relate(Role role, std::uint32_t op) {
  if (result.finding.related_site(role) == nullptr) result.finding.related.push_back({role, names.site(op)});
}

void Explanation::blame(Role role, std::uint32_t op) {
  relate(role, op);
  result.culprits.push_back(op);
}

std::string_view Explanation::barrier_words() const {
  switch (conflict.distance) {
    case Distance::Warp: return "__syncwarp() (bar.warp.sync)";
    case Distance::Cluster: return "a cluster barrier";
    case Distance::Grid: return "a release and an acquire";
    default: return "__syncthreads() (bar.sync)";
  }
}

std::string_view Explanation::barrier_ptx() const {
  return conflict.distance == Distance::Warp      ? "bar.warp.sync -1;"
         : conflict.distance == Distance::Cluster ? "barrier.cluster.arrive; barrier.cluster.wait;"
                                                  : "bar.sync 0;";
}

void Explanation::suggest_barrier(std::uint32_t after_op, std::uint32_t before_op) {
  if (conflict.distance == Distance::Grid) return;
  suggest({before(before_op, barrier_ptx())});
  suggest({after(after_op, barrier_ptx())});
}

const Entry* Explanation::carrier() const {
  if (conflict.distance == Distance::Thread) return nullptr;
  return last_entry(*conflict.first.journal, conflict.first.lane, conflict.first.event.time, conflict.known_through,
                    [&](const Entry& entry) {
                      using What = Entry::What;
                      return entry.what == What::Barrier || entry.what == What::WarpSync ||
                             entry.what == What::Release || entry.what == What::Fence;
                    });
}

void explain_refill(Explanation& why, const Side& read, const Side& copy) {
  const Distance distance = why.conflict.distance;
  const std::string reader = why.names.phrase(read);
  const std::string refill = why.names.phrase(copy);
  why.result.first_op = read.event.op;
  why.result.second_op = copy.event.op;
  why.result.finding.first = why.names.access(read);
  why.result.finding.second = why.names.access(copy);
  why.say(Kind::StageRefilled, distance == Distance::Warp ? Insight::NoWait : Insight::Refill,
          fmt::format("{} overwrites bytes that {}, in {}, may not have read yet", refill, reader,
                      other_thread_words(distance)),
          "every reader must be done before the refill starts",
          fmt::format("put {} between {} and {}", why.barrier_words(), reader, refill));
  why.suggest_barrier(read.event.op, copy.event.op);
}

Diagnosis explain(const Names& names, const Conflict& conflict) {
  if (is_meant_to_read_second(conflict) || is_meant_to_overwrite_second(conflict))
    return explain(names, with_sides_swapped(conflict));
  Explanation why(names, conflict);
  if (explain_across_kernels(why) || explain_tensor_conflict(why) || explain_early_release(why))
    return std::move(why.result);
  switch (conflict.lack) {
    case Lack::Order:
      conflict.spans_launches() && !names.grid().has_peers ? explain_early_start(why) : explain_disorder(why);
      break;
    case Lack::ProxyFence:
    case Lack::ToleratedProxyFence: explain_proxy(why); break;
    case Lack::MapRelease:
    case Lack::MapAcquire:
    case Lack::HostMapAcquire: explain_tensor_map(why); break;
    case Lack::OrderBeforeExit:
    case Lack::LiveOwner:
    case Lack::StartedOwner: explain_lifetime(why); break;
    case Lack::HeldBackLoad: explain_held_back_load(why); break;
    case Lack::Invalidation: explain_live_mbarrier(why); break;
    case Lack::Coherence:
      why.result.family = Family::Coherence;
      if (why.result.finding.second->site.opcode.starts_with("suld")) {
        why.say(Kind::DataRace, Insight::Plain, fmt::format("{} may miss what {} wrote", why.second, why.first),
                "no barrier or fence makes a surface load see a write of the running kernel",
                "read it in a later launch");
        break;
      }
      why.say(Kind::DataRace, Insight::Plain,
              fmt::format("{} is non-coherent (ld.global.nc), and may miss what {} wrote", why.second, why.first),
              "no barrier or fence makes ld.global.nc see a write of the running kernel",
              "use a plain load: drop __ldg, or the pointer's const __restrict__");
      break;
    default: explain_tolerated(why);
  }
  const auto is_volatile = [](const Access& access) { return contains(access.site.opcode, ".volatile"); };
  Finding& finding = why.result.finding;
  if (conflict.lack == Lack::Order && (is_volatile(finding.first) || (finding.second && is_volatile(*finding.second))))
    finding.missing_edge += "; volatile orders nothing";
  return std::move(why.result);
}

}  // namespace fenceline::diagnose

// Conflicts between threads that did signal each other: which half of the pattern is missing or too narrow.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/diagnose/diagnosis.h"
#include "analysis/interpreter/paths.h"
#include "support/text.h"

namespace fenceline::diagnose {
namespace {

using interpreter::Order;
using interpreter::Scope;

std::string_view scope_word(Scope scope) {
  constexpr std::array<std::string_view, 5> kWords{"cta", "cta", "cluster", "gpu", "sys"};
  return kWords[static_cast<std::size_t>(scope)];
}

// The opcode with its semantics and scope replaced, in the place where PTX writes them.
std::string requalified(std::string_view opcode, std::string_view semantics, Scope scope) {
  constexpr std::array<std::string_view, 13> kDropped{"weak",    "volatile", "relaxed", "acquire", "release",
                                                      "acq_rel", "sc",       "cta",     "cluster", "gpu",
                                                      "sys",     "gl",       "mmio"};
  constexpr std::array<std::string_view, 6> kMbarrierForms{"arrive",   "arrive_drop", "expect_tx",
                                                           "try_wait", "test_wait",   "parity"};
  std::string head;
  std::string tail;
  for (const std::string_view part : split(opcode, '.')) {
    if (head.empty()) {
      head = part == "membar" ? "fence" : part;
    } else if (std::ranges::count(kMbarrierForms, part) != 0) {
      head += fmt::format(".{}", part);
    } else if (std::ranges::count(kDropped, part) == 0) {
      tail += fmt::format(".{}", part);
    }
  }
  return fmt::format("{}.{}.{}{}", head, semantics, scope_word(scope), tail);
}

std::string_view semantics_word(Order order) {
  constexpr std::array<std::string_view, 6> kWords{"relaxed", "relaxed", "acquire", "release", "acq_rel", "sc"};
  return kWords[static_cast<std::size_t>(order)];
}

Edit strengthened(const Explanation& why, std::uint32_t op, Order order, Scope scope) {
  const KernelGrid& grid = why.names.grid();
  const Order own = grid.op(op).order;
  const Order both = own <= Order::Relaxed || own == order         ? order
                     : order == Order::Relaxed || own == Order::Sc ? own
                                                                   : Order::AcqRel;
  return {Edit::Action::SetOpcode, why.names.site(op), std::nullopt,
          requalified(grid.opcode(op), semantics_word(both), std::max(scope, grid.op(op).scope))};
}

// The widest fence of a thread in a span of time that has the half that is needed.
const Entry* widest_fence(const KernelGrid& grid, const Excerpt& journal, int lane, Time after, Time through,
                          bool (*has_half)(Order)) {
  const Entry* widest = nullptr;
  first_entry(journal, lane, after, through, [&](const Entry& entry) {
    if (entry.what != Entry::What::Fence || !has_half(grid.op(entry.op).order)) return false;
    if (widest == nullptr || grid.op(entry.op).scope > grid.op(widest->op).scope) widest = &entry;
    return false;
  });
  return widest;
}

void tell_narrow(Explanation& why, const std::vector<std::uint32_t>& narrow, Scope needed) {
  std::string list;
  std::vector<Edit> edits;
  for (const std::uint32_t op : narrow) {
    list += fmt::format("{}{}", list.empty() ? "" : " and ", why.names.phrase(Entry{.op = op}));
    edits.push_back(strengthened(why, op, Order::Relaxed, needed));
    why.result.culprits.push_back(op);
  }
  why.say(Kind::NarrowScope, Insight::Signal,
          fmt::format("the scope of {} leaves out the other {}, so {} is not ordered with {}", list,
                      needed == Scope::Sys ? "GPU" : "block", why.first, why.second),
          "the scope on each side must include the thread on the other",
          fmt::format("give {} .{} scope", list, scope_word(needed)));
  why.suggest(std::move(edits));
}

// Whether a thread that has run `choice` goes on to the one or the other, but not to both.
bool are_alternatives_after(const interpreter::Program& program, std::uint32_t choice, std::uint32_t one,
                            std::uint32_t other) {
  const interpreter::Paths paths(program);
  std::vector<bool> may_enter(program.ops.size(), true);
  may_enter[choice] = false;
  const auto leads = [&](std::uint32_t from, std::uint32_t to) {
    return std::ranges::count(paths.reachable({from + 1}, may_enter), to) != 0;
  };
  return leads(choice, one) && leads(choice, other) && !leads(one, other) && !leads(other, one);
}

// The op after the straight run of accesses that this one is in.
std::uint32_t end_of_accesses(const interpreter::Program& program, std::uint32_t access) {
  using interpreter::Category;
  for (std::uint32_t op = access + 1; op + 1 < program.ops.size(); ++op) {
    const Category category = program.ops[op].category;
    if (category == Category::Control || category > Category::Access) break;
    if (category == Category::Access) access = op;
  }
  return access + 1;
}

}  // namespace

bool explain_early_release(Explanation& why) {
  const Conflict& conflict = why.conflict;
  const bool writes_first = conflict.first.event.access.writes;
  const Side& read = writes_first ? conflict.second : conflict.first;
  const Side& write = writes_first ? conflict.first : conflict.second;
  if (conflict.lack != Lack::Order || conflict.distance != Distance::Block || conflict.spans_launches() ||
      conflict.has_first_write || !interpreter::is_shared(conflict.place) || read.event.access.writes ||
      read.event.is_async())
    return false;
  const KernelGrid& grid = why.names.grid();
  const auto is_signal = [](const Entry& entry) {
    return entry.what == Entry::What::Release || entry.what == Entry::What::Pass || entry.what == Entry::What::Barrier;
  };
  const Entry* arrival = last_entry(*read.journal, read.lane, 0, read.event.time, is_signal);
  if (arrival == nullptr || !contains(grid.opcode(arrival->op), ".arrive") || arrival->op > read.event.op) return false;
  const auto is_wait = [&](const Entry& entry) {
    return is_signal(entry) && entry.what != Entry::What::Release && !contains(grid.opcode(entry.op), ".arrive");
  };
  const auto signals_too = [&](const Entry& entry) { return entry.op == arrival->op; };
  const Entry* wait = last_entry(*write.journal, write.lane, 0, write.event.time, is_wait);
  if (wait == nullptr || wait->place != arrival->place || (wait->place != 0 && wait->time < arrival->time) ||
      first_entry(*write.journal, write.lane, 0, kEndOfTime, signals_too) != nullptr)
    return false;
  const std::string signal = why.names.phrase(*arrival);
  const std::string reader = why.names.phrase(read);
  why.result.first_op = read.event.op;
  why.result.second_op = write.event.op;
  why.result.finding.first = why.names.access(read);
  why.result.finding.second = why.names.access(write);
  why.blame(Role::Release, arrival->op);
  why.say(Kind::StageRefilled, Insight::Refill,
          fmt::format("{} hands the stage back before {} has read it, so {} can overtake that read", signal, reader,
                      why.names.phrase(write)),
          "an arrival covers only the reads that precede it",
          fmt::format("move {} below the last read of the stage", signal));
  why.suggest({why.move(arrival->op, end_of_accesses(grid.program(), read.event.op))});
  return true;
}

void explain_narrow_accesses(Explanation& why) {
  const Event& first = why.conflict.first.event;
  const Event& second = why.conflict.second.event;
  const Scope needed = scope_between(first.seat, second.seat);
  std::vector<std::uint32_t> narrow;
  if (first.access.scope < needed) narrow.push_back(first.op);
  if (second.access.scope < needed && (narrow.empty() || second.op != first.op)) narrow.push_back(second.op);
  if (!narrow.empty()) return tell_narrow(why, narrow, needed);
  why.say(
      Kind::DataRace, Insight::Plain,
      fmt::format("{} and {} overlap but differ in size, so they are not atomic to each other", why.first, why.second),
      "strong accesses are exempt from races only if they cover the same bytes", "give both one size, or order them");
}

bool explain_split_barrier(Explanation& why) {
  const Side& first = why.conflict.first;
  const Side& second = why.conflict.second;
  const KernelGrid& grid = why.names.grid();
  const auto arrives = [&](const Entry& entry) { return grid.opcode(entry.op).starts_with("barrier.cluster.arrive"); };
  const Entry* arrival = first_entry(*first.journal, first.lane, first.event.time, kEndOfTime, arrives);
  if (arrival == nullptr || why.conflict.distance == Distance::Grid || arrival->op < first.event.op) return false;
  const std::uint32_t passed = second.event.last_barrier;
  const bool has_waited = passed != kNoOp && passed > arrival->op;
  const std::string phrase = why.names.phrase(*arrival);
  if (has_waited && contains(grid.opcode(arrival->op), ".relaxed") && arrival->time < second.event.time) {
    const std::string fence =
        first.event.purpose == Purpose::MbarrierInit ? "fence.mbarrier_init.release.cluster" : "fence.acq_rel.cluster";
    why.say(Kind::MissingBarrier, Insight::Signal,
            fmt::format("{} arrives with .relaxed, so it does not put {} before {}", phrase, why.first, why.second),
            "a relaxed arrival publishes only what a fence has released",
            fmt::format("put {} before {}, or drop its .relaxed", fence, phrase));
    why.suggest({why.before(arrival->op, fence + ";")});
  } else {
    const Entry* own = last_entry(*second.journal, second.lane, 0, second.event.time, arrives);
    if (has_waited || own == nullptr || own->op != arrival->op) return false;
    why.say(Kind::MissingBarrier, Insight::Signal,
            fmt::format("{} is an arrival with no wait after it, so {} can overtake {}", phrase, why.second, why.first),
            "only barrier.cluster.wait receives what the others did before they arrived",
            fmt::format("put barrier.cluster.wait between {} and {}", phrase, why.second));
    why.suggest({why.after(arrival->op, "barrier.cluster.wait;")});
  }
  why.blame(Role::Barrier, arrival->op);
  return true;
}

void blame_lone_signal(Explanation& why) {
  const Conflict& conflict = why.conflict;
  const std::optional<Entry>& signal = conflict.neighbours_signal;
  if (!signal) return;
  const auto runs_it = [&](const Entry& entry) { return entry.op == signal->op; };
  const auto sends_it = [&](const Entry& entry) { return runs_it(entry) && entry.place == signal->place; };
  if (first_entry(*conflict.first.journal, conflict.first.lane, 0, kEndOfTime, sends_it) != nullptr) return;
  // In a cluster, a lane may stand for its warp towards each block.
  const bool has_lane_for_each =
      first_entry(*conflict.first.journal, conflict.first.lane, 0, kEndOfTime, runs_it) != nullptr;
  const std::string phrase = why.names.phrase(*signal);
  why.blame(Role::Cause, signal->op);
  // The same lanes of some other warp conflict too. A schedule in which that warp runs late does not show it.
  if (!has_lane_for_each && (signal->lanes & conflict.first_lanes) != 0) {
    return why.say(
        why.result.finding.kind, Insight::FirstFill,
        fmt::format("one thread signals for several warps by {} without waiting for them, so {} can overtake {}",
                    phrase, why.second, why.first),
        "a release covers other threads only after they have met",
        fmt::format("put a barrier over those warps before {}, outside the condition that picks the thread", phrase));
  }
  why.result.signalling_lanes = signal->lanes;
  why.result.finding.suggestions = {{why.before(signal->op, "bar.warp.sync -1;")}};
  why.say(
      why.result.finding.kind, Insight::Signal,
      fmt::format("lane {} signals for its whole warp by {} without waiting for the other lanes, so {} can overtake {}",
                  first_lane(signal->lanes), phrase, why.second, why.first),
      "a release covers the other lanes of a warp only after they have met",
      fmt::format("put __syncwarp() (bar.warp.sync) before {}, outside the condition that picks the lane", phrase));
}

void blame_early_signal(Explanation& why) {
  const Conflict& conflict = why.conflict;
  if (conflict.distance != Distance::Grid || conflict.first.event.access.writes == conflict.second.event.access.writes)
    return;
  const Side& store = conflict.first.event.access.writes ? conflict.first : conflict.second;
  const Side& load = conflict.first.event.access.writes ? conflict.second : conflict.first;
  // The lanes of one step may each have an entry, of which only the last few are kept.
  const Entry* claim = nullptr;
  for (const Entry& entry : *load.journal) {
    if (entry.what == Entry::What::Poll && entry.time < load.event.time) claim = &entry;
  }
  const KernelGrid& grid = why.names.grid();
  if (claim == nullptr || !grid.opcode(claim->op).starts_with("atom") ||
      !are_alternatives_after(grid.program(), claim->op, store.event.op, load.event.op))
    return;
  const auto releases = [](const Entry& entry) { return entry.what == Entry::What::Release; };
  if (first_entry(*store.journal, store.lane, store.event.time, kEndOfTime, releases) != nullptr) return;
  why.blame(Role::Acquire, claim->op);
  why.say(
      Kind::DataRace, Insight::Signal,
      fmt::format("{} comes only after {}, by which another block decides to read it, so {} can overtake it",
                  why.names.phrase(store), why.names.phrase(*claim), why.names.phrase(load)),
      "a signal publishes only what precedes it, whatever its release and acquire",
      "store before signalling, or let the reader poll for the data itself, or for a second signal that follows it");
}

bool explain_handover(Explanation& why) {
  if (!why.conflict.handover) return false;
  const Handover& handover = *why.conflict.handover;
  const KernelGrid& grid = why.names.grid();
  const Event& write = handover.write.event;
  const std::uint32_t read = handover.read.op;
  const Scope needed = scope_between(write.seat, handover.reader);

  // A fence releases the first access only if the thread that signals knew of that access by then.
  Time since = why.conflict.first.event.time;
  if (write.seat.warp != why.conflict.first.event.seat.warp || handover.write.lane != why.conflict.first.lane) {
    const auto is_barrier = [](const Entry& entry) {
      return entry.what == Entry::What::Barrier || entry.what == Entry::What::WarpSync;
    };
    if (const Entry* barrier = first_entry(*handover.write.journal, handover.write.lane, since, write.time, is_barrier))
      since = barrier->time;
  }
  const Entry* release_fence =
      widest_fence(grid, *handover.write.journal, handover.write.lane, since, write.time, interpreter::releases);
  const Entry* acquire_fence = widest_fence(grid, *handover.reader_journal, handover.reader_lane, handover.read.time,
                                            why.conflict.second.event.time, interpreter::acquires);
  const bool write_releases = interpreter::releases(grid.op(write.op).order);
  const bool read_acquires = interpreter::acquires(grid.op(read).order);

  std::vector<std::uint32_t> narrow;
  for (const std::uint32_t op : {write.op, read}) {
    if (grid.op(op).scope < needed && std::ranges::count(narrow, op) == 0) narrow.push_back(op);
  }
  if (!write_releases && release_fence != nullptr && grid.op(release_fence->op).scope < needed)
    narrow.push_back(release_fence->op);
  if (!read_acquires && acquire_fence != nullptr && grid.op(acquire_fence->op).scope < needed)
    narrow.push_back(acquire_fence->op);
  const bool lacks_release = !write_releases && release_fence == nullptr;
  const bool lacks_acquire = !read_acquires && acquire_fence == nullptr;
  if (narrow.empty() && !lacks_release && !lacks_acquire) return false;

  why.blame(Role::Release, write.op);
  why.blame(Role::Acquire, read);
  if (!lacks_release && !lacks_acquire) {
    tell_narrow(why, narrow, needed);
    return true;
  }
  const std::string signal = why.names.phrase(handover.write);
  const std::string poll = why.names.phrase(handover.read);
  const std::string fence = fmt::format("fence.acq_rel.{};", scope_word(needed));
  const std::string make_release =
      fmt::format("make {} a release at .{} scope, or put a fence before it", signal, scope_word(needed));
  const std::string make_acquire =
      fmt::format("make {} an acquire at .{} scope, or put a fence after it", poll, scope_word(needed));
  std::vector<Edit> by_opcode;
  std::vector<Edit> by_fence;
  if (lacks_release) {
    by_opcode.push_back(
        strengthened(why, write.op, lacks_acquire && read == write.op ? Order::AcqRel : Order::Release, needed));
    by_fence.push_back(why.before(write.op, fence));
    why.say(
        Kind::MissingRelease, Insight::Signal,
        fmt::format("{} signals with no release{}, so {} is not ordered before {}", signal,
                    lacks_acquire ? fmt::format(", and {} sees it with no acquire", poll) : "", why.first, why.second),
        "a relaxed write publishes nothing that precedes it",
        lacks_acquire ? fmt::format("{}; and {}", make_release, make_acquire) : make_release);
  } else {
    why.say(
        Kind::MissingAcquire, Insight::Signal,
        fmt::format("{} sees {} with no acquire, so {} is not ordered before {}", poll, signal, why.first, why.second),
        "a relaxed read receives nothing of what the signal announces", make_acquire);
  }
  if (lacks_acquire) {
    if (!lacks_release || read != write.op) by_opcode.push_back(strengthened(why, read, Order::Acquire, needed));
    by_fence.push_back(why.after(read, fence));
  }
  why.suggest(std::move(by_opcode));
  why.suggest(std::move(by_fence));
  return true;
}

}  // namespace fenceline::diagnose

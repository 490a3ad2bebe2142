// Conflicts whose first access is asynchronous: which of commit, wait and barrier is missing or out of place.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/diagnosis.h"

namespace fenceline::diagnose {
namespace {

using What = Entry::What;

class GroupStory {
 public:
  explicit GroupStory(Explanation& why)
      : why_(why),
        conflict_(why.conflict),
        issue_(conflict_.first.event),
        agent_(issue_.access.agent),
        carrier_(why.carrier()) {
    commit_ = first_since(issue_.time, [&](const Entry& entry) { return is_commit(entry); });
    wait_ =
        first_since(issue_.time, [&](const Entry& entry) { return is_wait(entry) && entry.through >= issue_.time; });
    if (conflict_.distance == Distance::Thread) deadline_ = conflict_.second.event.time;
    if (carrier_ != nullptr) deadline_ = carrier_->time;
  }

  void tell() {
    if (const std::optional<Handover>& handover = conflict_.handover) {
      const Event& signal = handover->write.event;
      if (wait_ != nullptr && wait_->time < signal.time && explain_handover(why_)) return;
      if (deadline_ == 0 && signal.seat.warp == issue_.seat.warp) {
        signal_ = {.what = What::Release, .op = signal.op, .time = signal.time};
        carrier_ = &signal_;
        deadline_ = signal.time;
      }
    }
    if (commit_ != nullptr) why_.relate(Role::Commit, commit_->op);
    if (carrier_ != nullptr) why_.relate(Role::Barrier, carrier_->op);
    const auto last_in_time = [&](auto fits) {
      return last_entry(*conflict_.first.journal, conflict_.first.lane, issue_.time, deadline_, fits);
    };
    const Entry* read_wait = last_in_time([&](const Entry& entry) {
      return entry.what == What::Wait && entry.agent == Agent::BulkRead && entry.through >= issue_.time;
    });
    const Entry* short_wait = last_in_time([&](const Entry& entry) { return is_wait(entry); });

    if (agent_ == Agent::BulkWrite && read_wait != nullptr) return tell_read_only_wait(*read_wait);
    if (wait_ != nullptr && (deadline_ == 0 || is_pipelined_wait())) return tell_missing_barrier();
    if (wait_ != nullptr && carrier_ != nullptr && is_meant_for_second(short_wait != nullptr)) return tell_late_wait();
    if (short_wait == nullptr || is_reused_after_loop(*short_wait) || serves_earlier_round(*short_wait))
      return tell_missing_wait();
    if (commit_ == nullptr || commit_->time > short_wait->time) return tell_missing_commit(*short_wait);
    tell_wrong_count(*short_wait);
  }

 private:
  template <typename Fits>
  const Entry* first_since(Time time, Fits fits) const {
    return first_entry(*conflict_.first.journal, conflict_.first.lane, time, kEndOfTime, fits);
  }
  bool is_bulk() const { return agent_ == Agent::BulkRead || agent_ == Agent::BulkWrite; }
  bool is_of_our_groups(const Entry& entry) const {
    return is_bulk() ? entry.agent == Agent::BulkRead || entry.agent == Agent::BulkWrite : entry.agent == agent_;
  }
  bool is_commit(const Entry& entry) const { return entry.what == What::Commit && is_of_our_groups(entry); }
  bool is_wait(const Entry& entry) const {
    return entry.what == What::Wait && (agent_ == Agent::BulkWrite ? entry.agent == agent_ : is_of_our_groups(entry));
  }

  std::string commit_ptx() const {
    return is_bulk()                ? "cp.async.bulk.commit_group;"
           : agent_ == Agent::Wgmma ? "wgmma.commit_group.sync.aligned;"
                                    : "cp.async.commit_group;";
  }
  // The groups that a wait at that time may leave pending.
  std::ptrdiff_t newer_groups(Time time) const {
    return std::ranges::count_if(*conflict_.first.journal, [&](const Entry& entry) {
      return is_commit(entry) && interpreter::has_lane(entry.lanes, conflict_.first.lane) &&
             entry.time > commit_->time && entry.time <= time;
    });
  }
  // It spares the newer groups, so that the pipeline keeps its overlap.
  std::string wait_ptx() const {
    const bool is_committed = commit_ != nullptr && commit_->time <= deadline_;
    const std::ptrdiff_t spared = is_committed ? newer_groups(deadline_) : 0;
    switch (agent_) {
      case Agent::BulkRead: return fmt::format("cp.async.bulk.wait_group.read {};", spared);
      case Agent::BulkWrite: return fmt::format("cp.async.bulk.wait_group {};", spared);
      case Agent::Wgmma: return fmt::format("wgmma.wait_group.sync.aligned {};", spared);
      default: return is_committed ? fmt::format("cp.async.wait_group {};", spared) : "cp.async.wait_all;";
    }
  }

  // Hopper's operations have one name for all the ways in which their wait can fail.
  Kind kind_or(Kind usual) const {
    if (agent_ == Agent::Wgmma) return Kind::StageReleasedEarly;
    if (agent_ == Agent::BulkRead) return Kind::SourceReused;
    return usual == Kind::MissingWait && conflict_.second.event.access.writes ? Kind::CopyInFlight : usual;
  }
  // Two writes that collide mostly follow from a fault that a reader shows better.
  Insight insight_or(Insight usual) const {
    return issue_.access.writes && conflict_.second.event.access.writes && conflict_.second.event.is_async()
               ? Insight::Consequence
               : usual;
  }
  std::string needed_edge() const {
    return fmt::format("the wait for {} must come before {}", why_.first,
                       carrier_ != nullptr ? why_.names.phrase(*carrier_) : why_.second);
  }

  // The wait belongs to a later round than the barrier: it follows the loop that holds both barrier and copy, or it
  // spares groups that were committed after the barrier.
  bool is_pipelined_wait() const {
    if (carrier_ == nullptr || !is_meant_for_second(true)) return false;
    if (carrier_->op < issue_.op && issue_.op < wait_->op) return true;
    const Entry* later = first_since(carrier_->time, [&](const Entry& entry) { return is_commit(entry); });
    return later != nullptr && later->time < wait_->time && wait_->through < later->time;
  }

  // No count would make the loop's own wait cover the copy of its last round.
  bool is_reused_after_loop(const Entry& wait) const {
    const Event& second = conflict_.second.event;
    return second.access.writes && wait.op < issue_.op && issue_.op < second.op && agent_ == Agent::Copy;
  }

  // The wait has had its own barrier, and the pipeline has moved on since. Lowering its count would stall that round.
  bool serves_earlier_round(const Entry& wait) const {
    const auto is_handover = [](const Entry& entry) {
      return entry.what == What::Barrier || entry.what == What::Release;
    };
    const Entry* handover = first_since(wait.time, is_handover);
    if (handover == nullptr || handover->time >= deadline_ || commit_ == nullptr) return false;
    const Entry* commit = first_since(handover->time, [&](const Entry& entry) { return is_commit(entry); });
    const auto is_same_round = [&](const Entry& entry) { return entry.op == handover->op && entry.time <= deadline_; };
    return commit != nullptr && commit->time < deadline_ && first_since(handover->time, is_same_round) == nullptr;
  }

  // Whether the wait lies between the barrier and the second access, and not in some later round.
  bool is_meant_for_second(bool has_earlier_wait) const {
    const Side& second = conflict_.second;
    const Entry* next =
        first_since(carrier_->time, [&](const Entry& entry) { return &entry == wait_ || entry.what == What::Barrier; });
    if (next != wait_) return false;
    if (carrier_->op < wait_->op && wait_->op < second.event.op) return true;
    const Entry* last = last_entry(*second.journal, second.lane, 0, second.event.time, [&](const Entry& entry) {
      return entry.op == wait_->op || entry.op == carrier_->op;
    });
    if (last != nullptr && last->op == wait_->op) return true;
    const bool takes_one_path = last != nullptr && carrier_->op < second.event.op && second.event.op < wait_->op;
    return !has_earlier_wait && !takes_one_path && carrier_->op < wait_->op;
  }

  void tell_read_only_wait(const Entry& wait) {
    why_.blame(Role::Wait, wait.op);
    why_.say(
        Kind::PublishedEarly, Insight::Group,
        fmt::format(
            "{} relies on {}, but {} is wait_group.read, which frees the source and says nothing of the destination",
            why_.second, why_.first, why_.names.phrase(wait)),
        needed_edge(), "drop .read from the wait");
    why_.suggest({{Edit::Action::SetOpcode, why_.names.site(wait.op), std::nullopt, "cp.async.bulk.wait_group"}});
  }

  void tell_missing_barrier() {
    const bool is_overwrite = issue_.access.writes && !conflict_.has_first_write &&
                              !conflict_.second.event.access.writes && carrier_ == nullptr;
    Insight insight = conflict_.has_first_write && !conflict_.second.event.access.writes ? Insight::FirstFill
                                                                                         : Insight::NoBarrierAfterWait;
    if (is_overwrite) insight = Insight::Plain;
    if (conflict_.distance == Distance::Warp) insight = Insight::Neighbours;
    const Kind kind = conflict_.distance == Distance::Warp   ? Kind::MissingWarpSync
                      : conflict_.distance == Distance::Grid ? Kind::DataRace
                                                             : Kind::MissingBarrier;
    why_.result.finding.related.clear();
    why_.blame(Role::Wait, wait_->op);
    why_.say(kind_or(kind), insight_or(insight),
             fmt::format("{} is waited for at {}, but {} lies between that wait and {}, in another thread", why_.first,
                         why_.names.at(wait_->op), kind == Kind::DataRace ? "no release and acquire" : "no barrier",
                         why_.second),
             "a wait covers only the thread that runs it; a barrier must carry it to the others",
             fmt::format("put {} after the wait", why_.barrier_words()));
    why_.suggest_barrier(wait_->op, conflict_.second.event.op);
  }

  void tell_late_wait() {
    const std::string barrier = why_.names.phrase(*carrier_);
    why_.blame(Role::Wait, wait_->op);
    why_.say(kind_or(Kind::WaitAfterBarrier), insight_or(Insight::LateWait),
             fmt::format("{} is waited for at {}, after {}, so {} in another thread can overtake it", why_.first,
                         why_.names.at(wait_->op), barrier, why_.second),
             needed_edge(), fmt::format("move the wait above {}", barrier));
    const bool serves_later_ones = wait_->through > carrier_->time && commit_ != nullptr;
    if (commit_ != nullptr && commit_->time > carrier_->time && commit_->op != wait_->op) {
      why_.suggest({why_.move(commit_->op, carrier_->op), why_.move(wait_->op, carrier_->op)});
    }
    why_.suggest({why_.move(wait_->op, carrier_->op)});
    if (serves_later_ones) why_.suggest({why_.before(carrier_->op, wait_ptx())});
  }

  void tell_missing_wait() {
    const std::uint32_t target = carrier_ != nullptr ? carrier_->op : conflict_.second.event.op;
    const bool needs_barrier = deadline_ == 0;
    const std::string where = carrier_ != nullptr ? why_.names.phrase(*carrier_) : why_.second;
    const std::string ptx = wait_ptx();
    why_.say(kind_or(Kind::MissingWait), insight_or(Insight::NoWait),
             fmt::format("{} may still be in flight at {}: no wait for it comes first", why_.first, why_.second),
             needed_edge(),
             fmt::format("put {}{} before {}", ptx.substr(0, ptx.size() - 1),
                         needs_barrier ? fmt::format(" and then {}", why_.barrier_words()) : "", where));
    std::vector<Edit> edits{why_.before(target, ptx)};
    if (commit_ == nullptr && agent_ != Agent::Copy) edits.insert(edits.begin(), why_.before(target, commit_ptx()));
    if (needs_barrier && conflict_.distance != Distance::Grid) edits.push_back(why_.before(target, why_.barrier_ptx()));
    why_.suggest(std::move(edits));
    if (wait_ == nullptr) return;
    why_.relate(Role::Wait, wait_->op);
    why_.suggest({why_.move(wait_->op, target)});
  }

  void tell_missing_commit(const Entry& wait) {
    why_.blame(Role::Wait, wait.op);
    const std::string phrase = why_.names.phrase(wait);
    why_.say(Kind::MissingCommit, insight_or(Insight::Group),
             fmt::format("{} is {}, so {} does not cover it and {} can overtake it", why_.first,
                         commit_ == nullptr ? "never committed"
                                            : fmt::format("committed only at {}", why_.names.at(commit_->op)),
                         phrase, why_.second),
             "wait_group waits only for operations that are already in a group",
             fmt::format("{} above {}", commit_ == nullptr ? "put a commit_group" : "move the commit", phrase));
    if (commit_ != nullptr) why_.suggest({why_.move(commit_->op, wait.op)});
    why_.suggest({why_.after(issue_.op, commit_ptx())});
    why_.suggest({why_.before(wait.op, commit_ptx())});
  }

  void tell_wrong_count(const Entry& wait) {
    const std::ptrdiff_t newer = newer_groups(wait.time);
    why_.blame(Role::Wait, wait.op);
    why_.say(kind_or(Kind::WrongWaitCount), insight_or(Insight::Group),
             fmt::format("{} leaves the group of {} pending, so {} can overtake it", why_.names.phrase(wait),
                         why_.first, why_.second),
             fmt::format("only {} newer group{} been committed, and the wait spares more", newer,
                         newer == 1 ? " has" : "s have"),
             fmt::format("lower the wait's count to {}", newer));
    why_.suggest({{Edit::Action::SetLastOperand, why_.names.site(wait.op), std::nullopt, std::to_string(newer)}});
  }

  Explanation& why_;
  const Conflict& conflict_;
  const Event& issue_;
  Agent agent_;
  const Entry* carrier_;
  const Entry* commit_ = nullptr;
  const Entry* wait_ = nullptr;  // the first that completes it, whenever that ran
  Time deadline_ = 0;            // when the issuer had to have waited; 0 if nothing leads from it to the second
  Entry signal_;
};

// A producer that fills one stage twice, and has waited for nothing new in between, upsets every phase that follows.
bool explain_unheld_producer(Explanation& why, Place mbarrier) {
  const Conflict& conflict = why.conflict;
  const Side& earlier = conflict.first;
  if (conflict.distance != Distance::Thread || conflict.is_own_pass ||
      conflict.second.event.access.mbarrier != mbarrier)
    return false;
  const Entry* last =
      last_entry(*earlier.journal, earlier.lane, earlier.event.time, conflict.second.event.time,
                 [](const Entry& entry) { return entry.what == What::Pass || entry.what == What::Barrier; });
  const Entry* arrival =
      last_entry(*earlier.journal, earlier.lane, earlier.event.time, conflict.second.event.time,
                 [&](const Entry& entry) { return entry.what == What::Release && entry.place == mbarrier; });
  if (arrival == nullptr || (last != nullptr && !last->is_stale)) return false;
  if (last != nullptr) why.relate(Role::Acquire, last->op);
  why.say(Kind::StageRefilled, Insight::Producer,
          fmt::format("{} refills a stage that its consumers may not have released, and that may not even be full yet",
                      why.second),
          "the consumers' release of a stage must come before its refill",
          "wait on the stage's empty mbarrier before the copy, with a parity that flips each time round the ring");
  return true;
}

}  // namespace

void explain_group_operation(Explanation& explanation) { GroupStory(explanation).tell(); }

bool has_skipped_wait(const Side& read, Place mbarrier) {
  // It may release a stage between its wait and its read. After two, that wait was for an earlier round.
  constexpr int kRounds = 2;
  bool waits = false;
  int releases = kRounds;
  for (const Entry& entry : *read.journal) {
    waits |= entry.what == What::Pass && has_lane(entry.lanes, read.lane) && entry.place != mbarrier;
    if (entry.time > read.event.time) continue;
    if (entry.what == What::Pass && entry.place == mbarrier) releases = 0;
    const bool repeats = &entry != read.journal->data() && (&entry)[-1].op == entry.op;
    if (entry.what == What::Release && entry.place != 0 && !repeats) ++releases;
  }
  return mbarrier != 0 && waits && releases >= kRounds;
}

void explain_mbarrier_operation(Explanation& why, Place mbarrier) {
  const Conflict& conflict = why.conflict;
  const std::optional<Entry>& pass = conflict.pass;
  const bool overwrites = conflict.second.event.access.writes;
  const bool is_collision = overwrites && conflict.first.event.access.writes && conflict.second.event.is_async();
  why.result.mbarrier = interpreter::offset_of(mbarrier);
  if (is_collision && explain_unheld_producer(why, mbarrier)) return;
  if (pass && conflict.is_own_pass && !why.names.grid().ops[pass->op].result_is_used) {
    why.blame(Role::Acquire, pass->op);
    return why.say(Kind::MissingWait, is_collision ? Insight::Consequence : Insight::Phase,
                   fmt::format("{} can fail, and nothing tests its result, so {} can overtake {}",
                               why.names.phrase(*pass), why.second, why.first),
                   "try_wait and test_wait order nothing unless they return true",
                   "repeat the wait until it returns true");
  }
  if (pass && pass->is_stale && conflict.is_own_pass) {
    why.blame(Role::Acquire, pass->op);
    return why.say(Kind::WrongParity, is_collision ? Insight::Consequence : Insight::Phase,
                   fmt::format("{} can pass at once, on {}, so {} does not wait for {}", why.names.phrase(*pass),
                               pass->through == 0 ? "an mbarrier that has completed no phase"
                                                  : "a phase that the thread has already waited for",
                               why.second, why.first),
                   "the wait must name the phase in which the copy completes",
                   "wait with parity 0 first, and flip the parity with each use of this mbarrier");
  }
  if (pass && pass->through >= conflict.first.event.time) {
    const std::string wait = why.names.phrase(*pass);
    why.blame(Role::Acquire, pass->op);
    if (why.names.grid().op(pass->op).order == interpreter::Order::Relaxed) {
      why.suggest({why.after(pass->op, "fence.acq_rel.cluster;")});
      return why.say(Kind::MissingAcquire, Insight::Signal,
                     fmt::format("{} is relaxed, so it does not put {} before {}", wait, why.first, why.second),
                     "only an acquiring wait shows what completed on an mbarrier",
                     "drop .relaxed from the wait, or put an acquire fence after it");
    }
    if (conflict.is_own_pass) {
      return why.say(Kind::WrongExpectedBytes, Insight::Signal,
                     fmt::format("the phase that {} passes can end before {} does, so {} can overtake it", wait,
                                 why.first, why.second),
                     "a phase lasts only until its arrivals and its expected bytes are in",
                     "announce all the bytes with expect_tx before the phase's last arrival");
    }
    why.suggest({why.before(conflict.second.event.op, "bar.sync 0;")});
    return why.say(Kind::MissingBarrier, is_collision ? Insight::Consequence : Insight::Group,
                   fmt::format("another thread waits for {} at {}, but no barrier lies between that wait and {}",
                               why.first, why.names.at(pass->op), why.second),
                   "a wait covers only the thread that runs it",
                   "let every thread that uses the data wait on the mbarrier, or put a barrier after the wait");
  }
  // A reader that has waited for an earlier phase wants the earlier contents.
  const bool skips_wait = !overwrites && has_skipped_wait(conflict.second, mbarrier);
  const bool wants_old_contents =
      pass && conflict.is_own_pass && !overwrites && !skips_wait && !conflict.has_first_write;
  if (wants_old_contents && conflict.distance != Distance::Thread && why.carrier() == nullptr) {
    return explain_refill(why, conflict.second, conflict.first);
  }
  if (pass && conflict.is_own_pass && !skips_wait) why.relate(Role::Acquire, pass->op);
  const Bytes where = why.names.bytes(mbarrier, 0);
  why.say(!overwrites                          ? Kind::MissingWait
          : conflict.first.event.access.writes ? Kind::CopyInFlight
                                               : Kind::SourceReused,
          is_collision         ? Insight::Consequence
          : skips_wait         ? Insight::SkippedWait
          : wants_old_contents ? Insight::Plain
                               : Insight::FirstFill,
          fmt::format("{} may still be in flight at {}: no wait for the phase in which it completes comes first",
                      why.first, why.second),
          "no barrier or fence completes the copy; only a successful wait on its mbarrier does",
          fmt::format("wait on the mbarrier at byte {} of {} before {}, in a loop until the wait succeeds",
                      where.offset, where.object, why.second));
}

}  // namespace fenceline::diagnose

#include "generator/pipelines/schedule.h"

namespace fenceline::pipelines {
namespace {

using kernels::Reach;
using kernels::Steps;
using kernels::Transport;
using enum kernels::Step;

void add_group_schedules(std::vector<Schedule>& table) {
  const Steps right_loop = {Fetch, Commit, Wait, Meet, Consume, Meet};
  const Steps right_end = {Commit, Wait, Meet, Consume};
  const auto add = [&](std::string_view name, std::string_view summary, Reach reach, int least_stages,
                       const Steps& loop, const Steps& epilogue) {
    table.push_back({name, summary, Transport::Groups, reach, least_stages, {{Fetch, Commit}, loop, epilogue}});
    if (reach == Reach::Nobody) table.back().steps.closing = {WaitAll};
  };

  add("wait-barrier", "Each thread waits for its copy, and then the block meets.", Reach::WholeBlock, 1, right_loop,
      right_end);
  add("drain", "The epilogue waits for all copies at once.", Reach::WholeBlock, 2, right_loop,
      {WaitAll, Meet, Consume});
  add("one-barrier", "One barrier both publishes a tile and frees the stage before it.", Reach::WholeBlock, 2,
      {WaitEarly, Meet, Fetch, Commit, Consume}, {WaitEarly, Meet, Commit, Consume});
  add("warp-barrier", "Only the warp meets.", Reach::OwnWarp, 1, {Fetch, Commit, Wait, WarpSync, Consume, WarpSync},
      {Commit, Wait, WarpSync, Consume});
  add("barrier-wait", "The wait comes after the barrier.", Reach::OwnThread, 1,
      {Fetch, Commit, Meet, Wait, Consume, Meet}, {Commit, Meet, Wait, Consume});
  add("one-barrier-wait", "The wait comes after the loop's only barrier.", Reach::OwnThread, 2,
      {Meet, WaitEarly, Fetch, Commit, Consume}, {Meet, WaitEarly, Commit, Consume});
  add("barrier-drain", "The loop is right, but the epilogue waits after its barrier.", Reach::OwnThread, 2, right_loop,
      {Meet, WaitAll, Consume});
  add("no-barrier", "Each thread waits, and the block never meets.", Reach::OwnThread, 1,
      {Fetch, Commit, Wait, Consume}, {Commit, Wait, Consume});
  add("early-refill", "No barrier keeps a refill behind the stage's readers.", Reach::OwnThread, 1,
      {Fetch, Commit, Wait, Meet, Consume}, right_end);
  add("no-wait", "A barrier stands in for the wait.", Reach::Nobody, 1, {Fetch, Commit, Meet, Consume, Meet},
      {Meet, Consume});
  add("loose-wait", "The wait leaves one group too many in flight.", Reach::Nobody, 1,
      {Fetch, Commit, WaitLoosely, Meet, Consume, Meet}, {Commit, WaitLoosely, Meet, Consume});
  add("late-commit", "The commit comes after the wait that counts on it.", Reach::Nobody, 1,
      {Fetch, Wait, Commit, Meet, Consume, Meet}, right_end);
  add("no-commit", "The loop's copies are in no group, so its wait does not cover them.", Reach::Nobody, 1,
      {Fetch, Wait, Meet, Consume, Meet}, right_end);
  add("no-empty-commit", "The epilogue keeps the loop's wait count but commits nothing.", Reach::Nobody, 2, right_loop,
      {Wait, Meet, Consume});
}

void add_mbarrier_schedules(std::vector<Schedule>& table) {
  const auto add = [&](std::string_view name, std::string_view summary, Reach reach, const Steps& loop) {
    const Steps prologue = {Fetch, ArriveAfterCopies};
    table.push_back({name, summary, Transport::Mbarrier, reach, 1, {prologue, loop, {WaitFull, Consume}, {WaitAll}}});
  };

  add("mbarrier", "Copies complete on the stage's mbarrier.", Reach::WholeBlock,
      {Fetch, ArriveAfterCopies, WaitFull, Consume, Meet});
  add("mbarrier-ring", "A second mbarrier hands each stage back, with no block barrier.", Reach::WholeBlock,
      {WaitEmpty, Fetch, ArriveAfterCopies, WaitFull, Consume, Release});
  add("mbarrier-early-refill", "Nothing keeps a refill behind the stage's readers.", Reach::OwnThread,
      {Fetch, ArriveAfterCopies, WaitFull, Consume});
  add("mbarrier-early-release", "A stage is handed back before it is read.", Reach::OwnThread,
      {WaitEmpty, Fetch, ArriveAfterCopies, WaitFull, Release, Consume});
  add("mbarrier-plain-arrive", "The loop's arrival does not wait for its copies.", Reach::Nobody,
      {Fetch, ArriveFull, WaitFull, Consume, Meet});
}

void add_bulk_load_schedules(std::vector<Schedule>& table) {
  const auto add = [&](std::string_view name, std::string_view summary, Reach reach, const Steps& loop) {
    table.push_back({name, summary, Transport::BulkLoad, reach, 1, {{Fetch}, loop, {WaitFull, Consume}}});
  };

  add("bulk", "Every thread waits for the bulk copy's mbarrier.", Reach::WholeBlock,
      {Fetch, WaitFull, Consume, ProxyFence, Meet});
  add("bulk-leader-waits", "The leader waits for the bulk copy, and then the block meets.", Reach::WholeBlock,
      {Fetch, LeaderWaitsFull, Meet, Consume, ProxyFence, Meet});
  add("bulk-ring", "A second mbarrier hands each stage back, with no block barrier.", Reach::WholeBlock,
      {WaitEmpty, Fetch, WaitFull, Consume, ProxyFence, Release});
  add("bulk-unfenced-refill", "No proxy fence between reads and the refill, which can overtake them.", Reach::Nobody,
      {Fetch, WaitFull, Consume, Meet});
  add("bulk-barrier-only", "A barrier stands in for the mbarrier wait.", Reach::Nobody,
      {Fetch, Meet, Consume, LeaderWaitsFull, ProxyFence, Meet});
  add("bulk-wrong-parity", "Readers wait for parity 0 in every round.", Reach::Nobody,
      {Fetch, WaitForParityZero, Consume, LeaderWaitsFull, ProxyFence, Meet});
  add("bulk-early-refill", "The barrier comes before the reads that the refill must follow.", Reach::Nobody,
      {Fetch, WaitFull, ProxyFence, Meet, Consume});
  add("bulk-early-release", "A stage is handed back before it is read.", Reach::Nobody,
      {WaitEmpty, Fetch, WaitFull, ProxyFence, Release, Consume});
}

void add_bulk_store_schedules(std::vector<Schedule>& table) {
  const Steps right_loop = {Produce, ProxyFence, Meet, Send, WaitRead, Meet};
  const Steps right_end = {WaitWritten, Meet, ReadBack};
  const auto add = [&](std::string_view name, std::string_view summary, Reach reach, const Steps& loop,
                       const Steps& closing) {
    table.push_back({name, summary, Transport::BulkStore, reach, 1, {.loop = loop, .closing = closing}});
  };

  add("store", "Write, fence, meet, bulk store; the stage is reused after the leader's wait and a barrier.",
      Reach::WholeBlock, right_loop, right_end);
  add("store-no-proxy-fence", "The bulk store reads plain stores with no proxy fence.", Reach::Nobody,
      {Produce, Meet, Send, WaitRead, Meet}, right_end);
  add("store-early-reuse", "Only the leader's wait covers its store, and no barrier follows it.", Reach::Nobody,
      {Produce, ProxyFence, Meet, Send, WaitRead}, right_end);
  add("store-read-wait", "The output is read after a wait that covers only the source.", Reach::Nobody, right_loop,
      {WaitAllRead, Meet, ReadBack, WaitWritten});
}

}  // namespace

std::span<const Schedule> schedules() {
  static const std::vector<Schedule> all = [] {
    std::vector<Schedule> table;
    add_group_schedules(table);
    add_mbarrier_schedules(table);
    add_bulk_load_schedules(table);
    add_bulk_store_schedules(table);
    return table;
  }();
  return all;
}

std::span<const Handoff> handoffs() {
  using enum kernels::Exchange::Side;
  static const std::vector<Handoff> all = {
      {"flag", "A release store meets an acquire poll.", true, {}},
      {"flag-fences", "Relaxed accesses stand between fences.", true, {.release = Fenced, .acquire = Fenced}},
      {"flag-poll-acquire", "One acquire load ends a relaxed poll.", true, {.acquire = PollThenAcquire}},
      {"flag-no-release", "Nothing releases.", false, {.release = Relaxed}},
      {"flag-no-acquire", "Nothing acquires.", false, {.acquire = Relaxed}},
      {"flag-cta-scope",
       "The fences do not reach the other block.",
       false,
       {.release = BlockFenced, .acquire = BlockFenced}},
      {"flag-no-barrier", "The leader signals without waiting for its block.", false, {.meets_first = false}},
  };
  return all;
}

}  // namespace fenceline::pipelines

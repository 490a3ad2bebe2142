// Asynchronous operations that end on an mbarrier. Their landing publishes their own accesses, and nothing that their
// thread did (ISA 8.9.1.1).
#include "analysis/host/machine.h"

namespace fenceline::host {

using litmus::Op;

race::Clock Machine::done_by(const trace::Seat& seat, trace::Agent agent, trace::Time time) {
  race::Clock clock;
  clock[race::Past::Ordered] = {seat.block, {{race::channel_of(agent, seat.index), 1, time}}};
  return clock;
}

void Machine::copy_onto_mbarriers(Move move, const litmus::Instruction& instruction) {
  const int thread = move.thread;
  const race::Point issue = ordering().new_point();
  ordering().arrive(next_step_of(thread), issue);
  for (const auto [location, mbarrier, source] : operands_by_block(instruction)) {
    const trace::Seat seat = layout_->seat_beside(thread, copy_agents_++);
    const trace::Actor actor = next_step_of(seat, site_of(thread));
    ordering().seat(seat);
    ordering().leave(actor, issue);
    copy(actor, location, move.position);
    ordering().unseat(seat.warp);
    race::Clock accesses;
    for (const trace::Agent agent : {trace::Agent::Copy, trace::Agent::BulkRead, trace::Agent::BulkWrite})
      accesses.join(done_by(seat, agent, actor.time));
    threads_[thread].landings.push_back({threads_[thread].next, mbarrier, threads_[thread].path.value(), accesses});
  }
}

void Machine::arrive_after_copies(const Step& step) {
  const litmus::Instruction& instruction = at(test(), step.site);
  const auto [thread, index] = step.site;
  ThreadState& state = threads_[thread];
  const int mbarrier = instruction.mbarrier;
  state.spin.note_own_effect();
  state.path.add(index, memory_[mbarrier].back().name);
  if (!instruction.no_increment)
    update_mbarrier(step.actor, {.order = trace::Order::Relaxed}, mbarrier, -1, 0, state.path);
  state.path.add(index);
  state.landings.push_back(
      {index, mbarrier, state.path.value(), done_by(layout_->seat(thread), trace::Agent::Copy, step.actor.time)});
}

// Our reading: complete-tx happens in the mbarrier's block.
void Machine::land(Move move) {
  std::vector<Landing>& landings = threads_[move.thread].landings;
  const Landing landing = landings[move.position];
  landings.erase(landings.begin() + move.position);
  const Site site{move.thread, landing.index};
  const Op op = at(test(), site).op;
  const bool arrives = op == Op::CpAsyncArrive || op == Op::TmemCommit;
  const trace::Seat seat = layout_->seat_beside(layout_->owner_of(landing.mbarrier, move.thread), copy_agents_++);
  const trace::Actor actor = next_step_of(seat, site);
  ordering().seat(seat);
  ordering().clocks(seat.warp).acquire(actor.lanes, landing.brings);
  Digest name;
  name.add(landing.name, memory_[landing.mbarrier].back().name);
  update_mbarrier(
      actor,
      {.order = trace::Order::Release, .reach = op == Op::CpAsyncArrive ? trace::Scope::Cta : trace::Scope::Cluster},
      landing.mbarrier, arrives ? 1 : 0, arrives ? 0 : -1, name);
  ordering().arrive(actor, timeline_[threads_[move.thread].task].ended);
  ordering().unseat(seat.warp);
}

void Machine::update_mbarrier(const trace::Actor& actor, trace::MemoryAccess access, int mbarrier, int arrivals,
                              litmus::Value copies, const Digest& name) {
  access.writes = access.is_atomic = true;
  access.scope = trace::Scope::Sys;
  tell(actor, access, {mbarrier}, latest(mbarrier));
  const litmus::Value word = mbarrier_after(layout_->site_of(actor.op), mbarrier, arrivals, copies);
  commit({mbarrier}, latest(mbarrier), {word}, {.name = name.value(), .atomic = true});
}

}  // namespace fenceline::host

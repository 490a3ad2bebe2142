#include "analysis/host/exploration.h"

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "analysis/host/machine.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Op;

// A machine grows with its schedule, and so does the time that it takes to fork it.
constexpr std::size_t kStepsOfShortSchedule = 100;

std::optional<std::string> reason_not_followed(const litmus::Test& test, Site site) {
  const litmus::Instruction& instruction = at(test, site);
  for (const int location : {instruction.location, instruction.source}) {
    if (location == litmus::kNone || test.locations[location].alias_of == litmus::kNone) continue;
    if (test.locations[location].alias_proxy != litmus::Proxy::Generic) return "aliases of other proxies";
    if (!is_access(instruction.op) || uses_async_proxy(test)) return "copies together with aliases";
  }
  if (instruction.non_coherent) return "ld.global.nc";
  if (instruction.proxy != litmus::Proxy::Generic && instruction.proxy != litmus::Proxy::Async &&
      instruction.op != Op::ProxyFence) {
    return "textures, surfaces and constants";
  }
  const bool is_barrier = instruction.op == Op::BarrierSync || instruction.op == Op::BarrierArrive;
  if (is_barrier &&
      (instruction.operands.size() > 2 || std::ranges::any_of(instruction.operands, &litmus::Operand::is_register))) {
    return "barriers with a quorum or a computed id";
  }
  return std::nullopt;
}

std::set<Obstacle> find_obstacles(const litmus::Test& test) {
  std::set<Obstacle> obstacles;
  for (const Site site : all_sites(test)) {
    if (const auto reason = reason_not_followed(test, site)) obstacles.insert({site, *reason});
  }
  return obstacles;
}

// Depth first. A machine is copied only when one of its moves is made, and the last move takes the machine itself.
void search(const Layout& layout, const Limits& limits, Exploration& found) {
  struct Choice {
    std::unique_ptr<Machine> machine;
    std::vector<Move> moves;
  };
  std::vector<Choice> path;
  std::unordered_set<std::uint64_t> visited;
  for (auto machine = std::make_unique<Machine>(layout, limits, found);;) {
    std::vector<Move> moves = machine->run_to_choice();
    const bool is_new = !machine->is_cut_off() && visited.insert(machine->digest()).second;
    const std::size_t length = machine->steps() / kStepsOfShortSchedule;
    found.states += (is_new ? 1 : 0) + length * length;
    found.out_of_states =
        found.states > limits.states || (found.states > limits.states_with_a_race && !found.races.empty());
    if (found.out_of_states) return;
    if (is_new && machine->may_stay_here(moves)) {
      ++found.schedules;
      machine->report_hang();
    }
    if (is_new && !moves.empty()) path.push_back({std::move(machine), std::move(moves)});
    if (path.empty()) return;
    Choice& last = path.back();
    machine = last.moves.size() == 1 ? std::move(last.machine) : std::make_unique<Machine>(*last.machine);
    machine->make(last.moves.back());
    last.moves.pop_back();
    if (last.moves.empty()) path.pop_back();
  }
}

// A proxy fence bears only on the races of the memory that it covers, so each memory can have a search of its own.
std::vector<int> samples_of_memories(const litmus::Test& test) {
  const auto fences_one_space = [&](Site site) { return at(test, site).fenced_space != litmus::FencedSpace::All; };
  if (!uses_async_proxy(test) || std::ranges::none_of(all_sites(test), fences_one_space)) return {litmus::kNone};
  std::vector<int> samples;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (std::ranges::none_of(samples, [&](int sample) { return in_same_memory(test, sample, location); }))
      samples.push_back(location);
  }
  return samples;
}

Exploration explore_as_written(const litmus::Test& test, const Limits& limits) {
  Exploration found;
  found.obstacles = find_obstacles(test);
  for (const int sample : samples_of_memories(test)) {
    if (found.is_complete()) search(Layout(test, sample), limits, found);
  }
  if (found.doubted_acquire && found.empty() && found.hangs.empty())
    found.obstacles.insert({*found.doubted_acquire, "an acquire of a write that its own thread led to"});
  return found;
}

}  // namespace

void Faults::take(Faults& others) {
  races.insert(others.races.begin(), others.races.end());
  tolerated.insert(others.tolerated.begin(), others.tolerated.end());
  shared_handles.insert(others.shared_handles.begin(), others.shared_handles.end());
  unallocated.insert(others.unallocated.begin(), others.unallocated.end());
  surplus_arrivals.insert(others.surplus_arrivals.begin(), others.surplus_arrivals.end());
  others = {};
}

Conflict Conflict::between(Side one, Side other, int location) {
  return {std::min(one, other), std::max(one, other), location};
}

// The orders of fence.sc multiply the states, and only take schedules and races away. So a test that is sound with
// fence.acq_rel in their place is sound.
Exploration explore(const litmus::Test& test, const Limits& limits) {
  litmus::Test weaker = test;
  for (litmus::Thread& thread : weaker.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      if (instruction.order == litmus::Order::Sc) instruction.order = litmus::Order::AcqRel;
    }
  }
  Exploration found = explore_as_written(weaker, limits);
  const bool is_sound = found.is_complete() && found.empty() && found.hangs.empty();
  return is_sound || weaker.threads == test.threads ? found : explore_as_written(test, limits);
}

}  // namespace fenceline::host

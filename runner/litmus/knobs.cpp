#include "runner/litmus/knobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/harness/stress.h"

namespace fenceline::runner {
namespace {

constexpr int kMostFirstRoles = 4;
constexpr double kSecondsForAnAccess = 2e-9;
constexpr double kSecondsForAWarpsReductions = 40e-9;

std::vector<int> numbers_below(std::size_t end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

int first_roles(const litmus::Test& test) { return std::min(static_cast<int>(test.threads.size()), kMostFirstRoles); }

int pairs_of_blocks(const harness::Layout& layout) {
  return layout.clusters > 2 ? layout.clusters : layout.clusters - 1;
}

Knobs litmus_knobs(const litmus::Test& test, const harness::Layout& layout, bool simulated) {
  std::vector<Knob> knobs;
  const auto add = [&](std::string name, std::vector<int> on_hardware, std::vector<int> in_simulator = {}) {
    knobs.push_back(
        {std::move(name), simulated && !in_simulator.empty() ? std::move(in_simulator) : std::move(on_hardware)});
  };
  // These aim at caches, which the simulator lacks. It takes them when told to, and a seed's draws pass them by.
  const auto add_for_hardware = [&](std::string name, std::vector<int> choices, std::vector<int> in_simulator = {}) {
    add(std::move(name), std::move(choices), std::move(in_simulator));
    knobs.back().is_drawn = !simulated;
  };
  if (layout.can_rotate) add("rotate", {1, 0});
  if (layout.can_rotate && test.threads.size() > 1) add_for_hardware("first", numbers_below(first_roles(test)));
  if (layout.can_batch) add("batch", {1, 4, 8}, {1, 4});
  if (layout.can_be_lean) add_for_hardware("lean", {0, 1});
  const bool has_little_memory = layout.has_home(harness::Home::Constants);
  add("groups",
      has_little_memory ? std::vector{4, 1, 16, 32, 64}
                        : std::vector{1024, 1, 4, 16, 32, 64, 128, 256, 512, 2048, 4096},
      {1, 2, 4, 8});
  if (!layout.solo) add("teams", {4, 1, 2, 8, 16}, {1, 2, 4});
  add("rounds", {8, 4, 12, 16, 32, 64, 128}, {4});
  if (layout.clusters > 1)
    add("hop", {17, 1, 3, 5, 9, 33, 49, 67, 83, 99, 131, 199, 265, 397}, {17, 1, 3, 5, 9, 33, 67, 131, 265});
  if (layout.can_rotate && layout.clusters > 1) add_for_hardware("same_sm", numbers_below(pairs_of_blocks(layout) + 1));
  if (layout.can_rotate && layout.team_warps > 1) add("warp_hop", {1, 3});
  if (test.threads.size() > 1) add("lane_mul", {1, 3, 31});
  if (layout.clusters > 1) add("sync", {0, 4, 8, 1}, {0, 4});
  add("jitter", {0, 64, 256, 1024, 4096, 16384}, {0, 16});
  add("stress", {0, 1, 2, 4, 8, 32, 128}, {0, 1});
  add("stress_lines", {4096, 1, 2, 4, 16, 64, 262144}, {64});
  add("stress_with", {1, 2, 3, 4, 6});
  add("stress_every", {1, 2, 8, 32}, {1});
  std::vector<int> stressors{litmus::kNone};
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    if (harness::can_be_jammed(test, thread)) stressors.push_back(thread);
  }
  add("stress_by", stressors);
  if (layout.can_hammer) add_for_hardware("hammer", {0, 1000, 2000, 4000, 8000}, {0, 16});
  if (!layout.has_shared) add("preload_late", {0, 1});
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].used || layout.storage[location].owner != litmus::kNone) continue;
    const std::string& name = test.locations[location].name;
    add(name + ".mul", {1, 3, 9, 33, 1031});
    add(name + ".spread", {1, 2, 4, 8, 32}, {1, 2});
    add(name + ".cold", {0, 1});
  }
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    add(fmt::format("P{}.delay", thread), {0, 64, 200, 500, 1000, 2000, 4000, 8000}, {0, 16});
    if (layout.has_shared) add(fmt::format("P{}.congest", thread), {0, 1, 4, 16, 64}, {0, 1});
    if (harness::starts_bulk_copies(test.threads[thread]))
      add(fmt::format("P{}.backlog", thread), {0, 1, 4, 16, 64}, {0});
    const std::vector<int> subsets =
        numbers_below(std::size_t{1} << harness::preloadable_locations(test, thread).size());
    if (subsets.size() > 1) add(fmt::format("P{}.preload", thread), subsets);
  }
  return Knobs(std::move(knobs));
}

// A slice takes one warp's access at a time, and a reduction's lanes one by one if they share a word.
double stress_seconds(const Knobs& knobs, const Settings& settings, std::size_t threads) {
  const auto knob = [&](const char* name) -> double { return knobs.value(settings, name, 1); };
  const bool by_all = knobs.value(settings, "rotate") == 0 && knob("stress_by") == litmus::kNone;
  const double accesses = knob("groups") * knob("teams") * (by_all ? threads : 1) * knob("rounds") / knob("batch") *
                          knob("stress") / knob("stress_every");
  const bool reduces = (knobs.value(settings, "stress_with") & harness::kStressReductions) != 0;
  return accesses * (kSecondsForAnAccess + (reduces ? kSecondsForAWarpsReductions / knob("stress_lines") : 0));
}

harness::Variant variant_of(const Knobs& knobs, const Settings& settings) {
  const bool rotate = knobs.value(settings, "rotate") != 0;
  return {rotate, knobs.value(settings, "batch", 1), rotate ? knobs.value(settings, "first") : 0,
          knobs.value(settings, "lean") != 0};
}

bool asks_for_stress(const Knobs& knobs, const Settings& settings, int threads) {
  std::vector<std::string> names{"sync", "jitter", "stress", "hammer"};
  for (int thread = 0; thread < threads; ++thread) {
    for (const char* name : {"delay", "preload"}) names.push_back(fmt::format("P{}.{}", thread, name));
  }
  return std::ranges::any_of(names, [&](const std::string& name) { return knobs.value(settings, name) != 0; });
}

// A GPU deals the first blocks of a grid to its multiprocessors in turn, so those that are a whole turn apart meet.
std::vector<int> block_shifts(const Knobs& knobs, const Settings& settings, int blocks, int multiprocessors) {
  const int paired = knobs.value(settings, "same_sm");
  const int groups = knobs.value(settings, "groups");
  std::vector<int> shifts{0};
  for (int block = 1; block < blocks; ++block) {
    shifts.push_back((shifts.back() + (block == paired ? multiprocessors : knobs.value(settings, "hop"))) % groups);
  }
  if (paired == blocks) shifts.back() = multiprocessors % groups;
  return shifts;
}

}  // namespace fenceline::runner

#include "runner/litmus/knobs.h"

#include <fmt/core.h>

#include <numeric>

#include "generator/harness/provocation.h"

namespace fenceline::runner {

Knobs litmus_knobs(const litmus::Test& test, const harness::Layout& layout, bool simulated) {
  std::vector<Knob> knobs;
  const auto add = [&](std::string name, std::vector<int> on_hardware, std::vector<int> in_simulator = {}) {
    knobs.push_back(
        {std::move(name), simulated && !in_simulator.empty() ? std::move(in_simulator) : std::move(on_hardware)});
  };
  if (layout.can_rotate) add("rotate", {1, 0});
  if (layout.can_batch) add("batch", {1, 4, 8}, {1, 4});
  add("groups", {1024, 1, 4, 16, 32, 64, 128, 256, 512, 2048, 4096}, {1, 2, 4, 8});
  if (!layout.solo) add("teams", {4, 1, 2, 8, 16}, {1, 2, 4});
  add("rounds", {8, 4, 12, 16, 32, 64, 128}, {4});
  if (layout.clusters > 1) add("hop", {17, 1, 3, 5, 9, 33, 67, 131, 265});
  if (layout.can_rotate && layout.team_warps > 1) add("warp_hop", {1, 3});
  if (test.threads.size() > 1) add("lane_mul", {1, 3, 31});
  if (layout.clusters > 1) add("sync", {0, 4, 8, 1}, {0, 4});
  add("jitter", {0, 64, 256, 1024, 4096}, {0, 16});
  add("stress", {0, 1, 2, 4, 8, 32}, {0, 1});
  add("stress_lines", {4096, 1, 2, 4, 16, 64, 262144}, {64});
  add("stress_with", {1, 2, 3, 4, 6});
  add("stress_every", {1, 2, 8, 32}, {1});
  if (!layout.has_shared) add("preload_late", {0, 1});
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].used || layout.storage[location].owner != litmus::kNone) continue;
    const std::string& name = test.locations[location].name;
    add(name + ".mul", {1, 3, 9, 33, 1031});
    add(name + ".spread", {1, 2, 4, 8, 32}, {1, 2});
    add(name + ".cold", {0, 1});
  }
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    add(fmt::format("P{}.delay", thread), {0, 64, 200, 500, 1000, 2000, 4000}, {0, 16});
    if (layout.has_shared) add(fmt::format("P{}.congest", thread), {0, 1, 4, 16, 64}, {0, 1});
    if (harness::starts_bulk_copies(test.threads[thread])) add(fmt::format("P{}.backlog", thread), {0, 1, 4, 16}, {0});
    std::vector<int> subsets(std::size_t{1} << harness::preloadable_locations(test, thread).size());
    std::iota(subsets.begin(), subsets.end(), 0);
    if (subsets.size() > 1) add(fmt::format("P{}.preload", thread), subsets);
  }
  return Knobs(std::move(knobs));
}

harness::Variant variant_of(const Knobs& knobs, const Settings& settings) {
  return {knobs.value(settings, "rotate") != 0, knobs.value(settings, "batch", 1)};
}

std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs) {
  std::string cold_sources;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].written) cold_sources += test.locations[location].name + ".cold=1,";
  }
  std::vector<Settings> points;
  for (const char* text :
       {"", "teams=8,rounds=4", "teams=8,rounds=16", "batch=8,rounds=128", "batch=4", "groups=256", "groups=64,teams=2",
        "groups=16,teams=1,rounds=4", "groups=4,teams=4", "groups=8,teams=4", "rotate=0,groups=1,teams=1,rounds=4"}) {
    points.push_back(knobs.adapt(cold_sources + text));
  }
  // Writes reach the two halves of a large GPU's L2 cache far apart in time only while a slice of it is jammed.
  if (!layout.has_shared) {
    std::string preloads;
    for (int thread = 0; thread < std::ssize(test.threads); ++thread) preloads += fmt::format(",P{}.preload=3", thread);
    for (const char* jam : {"stress=2,stress_lines=2,sync=1,teams=4,rounds=12", "stress=8,stress_lines=2,rounds=16",
                            "stress=2,stress_lines=2,stress_with=3", "stress=8,stress_lines=4,stress_every=8"}) {
      points.push_back(knobs.adapt(jam));
      points.push_back(knobs.adapt(jam + preloads));
    }
  }
  // Most faults of asynchronous copies need one thread held back, or a stale line in its cache.
  for (int thread = 0; thread < std::ssize(test.threads) && layout.has_shared; ++thread) {
    for (const char* provocation : {"backlog=16", "congest=64", "preload=1", "preload=2"}) {
      points.push_back(knobs.adapt(fmt::format("{}groups=64,teams=2,P{}.{}", cold_sources, thread, provocation)));
    }
  }
  points.push_back(knobs.adapt("batch=8,rounds=128,groups=2048"));
  return points;
}

}  // namespace fenceline::runner

#include "runner/litmus/knobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/harness/provocation.h"
#include "support/interleaved.h"

namespace fenceline::runner {
namespace {

std::vector<int> numbers_below(std::size_t end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Each block with the one before it, and the last with the first.
int pairs_of_blocks(const harness::Layout& layout) {
  return layout.clusters > 2 ? layout.clusters : layout.clusters - 1;
}

// Most faults of asynchronous copies need one thread held back, or a stale line in its cache.
std::vector<std::string> holding_one_thread_back(const litmus::Test& test) {
  std::vector<std::string> texts;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    for (const char* provocation : {"backlog=16", "congest=64", "preload=1", "preload=2", "delay=1000"}) {
      texts.push_back(fmt::format("groups=64,teams=2,P{}.{}", thread, provocation));
    }
  }
  return texts;
}

// With fences in the other threads, one access must fall behind its successor for as long as the whole cycle takes.
// That happens while a slice of the L2 cache is jammed, and the threads that follow in the cycle start one by one.
std::vector<std::string> jamming_the_cache(const litmus::Test& test) {
  const auto threads = static_cast<int>(test.threads.size());
  std::string preloads;
  for (int thread = 0; thread < threads; ++thread) preloads += fmt::format(",P{0}.preload=1,P{0}.preload=3", thread);
  const std::string light = "stress=2,stress_lines=2,sync=1,rounds=12";
  const std::string heavy = "stress=8,stress_lines=2,rounds=16";
  std::string delays = ",jitter=1024";
  for (int thread = 0; thread < threads; ++thread) delays += fmt::format(",P{}.delay=2000", thread);
  std::vector<std::string> texts{
      light, heavy, light + delays, light + preloads, heavy + preloads, heavy + ",sync=1" + delays};
  for (int jammed = threads; jammed-- > 0;) {
    if (!harness::can_be_jammed(test, jammed)) continue;
    std::string text = fmt::format("groups=32,sync=1,rounds=32,jitter=1024,stress_by={}", jammed);
    for (int step = 1; step < std::min(threads, 4); ++step) {
      text += fmt::format(",P{}.delay={}", (jammed + step) % threads, 500 << step);
    }
    for (const char* jam : {",stress=8,stress_lines=2", ",rotate=0,stress=8,stress_lines=2",
                            ",rotate=0,stress=32,stress_lines=1", ",rotate=0,stress=8,stress_lines=2,stress_with=4"}) {
      texts.push_back(text + jam);
    }
  }
  return texts;
}

// An access that misses the L2 cache while the others hit it may take effect after its successor, across a fence.cta
// too.
std::vector<std::string> missing_the_cache(const litmus::Test& test, const harness::Layout& layout) {
  std::vector<std::string> texts;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].written) continue;
    const std::string cold = test.locations[location].name + ".cold=1";
    texts.insert(texts.end(),
                 {cold, test.locations[location].name + ".spread=32", cold + ",groups=4096,teams=1,rounds=4"});
  }
  return texts;
}

// Blocks on one multiprocessor share its L1 cache, where one may see the other's store before anyone else does.
std::vector<std::string> sharing_a_multiprocessor(const harness::Layout& layout) {
  std::vector<std::string> texts;
  for (int pair = 1; layout.can_rotate && pair <= pairs_of_blocks(layout); ++pair) {
    for (const char* jam : {"stress=2,stress_lines=2,sync=1,rounds=12", "stress=8,stress_lines=2,rounds=16"}) {
      texts.push_back(fmt::format("same_sm={},{}", pair, jam));
    }
  }
  return texts;
}

// With an acquire or a fence in every thread, only a store that the two halves of the L2 cache see at different times
// is left.
std::vector<std::string> splitting_the_cache(const litmus::Test& test, const harness::Layout& layout) {
  std::vector<std::string> texts;
  if (!layout.can_hammer) return texts;
  std::string preloads;
  std::string delays;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    preloads += fmt::format(",P{0}.preload=1,P{0}.preload=3", thread);
    delays += fmt::format(",P{}.delay=1000", thread);
  }
  const std::string hammer = "hammer=4000,stress_lines=4,sync=1,rounds=16,teams=16,";
  for (const std::string& timing :
       {std::string("groups=128,jitter=256,P0.delay=1000"), std::string("groups=128,P0.delay=500"),
        "rotate=0,groups=32,teams=8,jitter=1024" + delays}) {
    texts.insert(texts.end(), {hammer + timing, hammer + timing + preloads});
  }
  return texts;
}

}  // namespace

Knobs litmus_knobs(const litmus::Test& test, const harness::Layout& layout, bool simulated) {
  std::vector<Knob> knobs;
  const auto add = [&](std::string name, std::vector<int> on_hardware, std::vector<int> in_simulator = {}) {
    knobs.push_back(
        {std::move(name), simulated && !in_simulator.empty() ? std::move(in_simulator) : std::move(on_hardware)});
  };
  if (layout.can_rotate) add("rotate", {1, 0});
  if (layout.can_rotate && test.threads.size() > 1) add("first", numbers_below(test.threads.size()));
  if (layout.can_batch) add("batch", {1, 4, 8}, {1, 4});
  add("groups", {1024, 1, 4, 16, 32, 64, 128, 256, 512, 2048, 4096}, {1, 2, 4, 8});
  if (!layout.solo) add("teams", {4, 1, 2, 8, 16}, {1, 2, 4});
  add("rounds", {8, 4, 12, 16, 32, 64, 128}, {4});
  if (layout.clusters > 1) add("hop", {17, 1, 3, 5, 9, 33, 67, 131, 265});
  if (layout.can_rotate && layout.clusters > 1) add("same_sm", numbers_below(pairs_of_blocks(layout) + 1));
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
  if (layout.can_hammer) add("hammer", {0, 1000, 2000, 4000, 8000}, {0, 16});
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
    if (harness::starts_bulk_copies(test.threads[thread])) add(fmt::format("P{}.backlog", thread), {0, 1, 4, 16}, {0});
    const std::vector<int> subsets =
        numbers_below(std::size_t{1} << harness::preloadable_locations(test, thread).size());
    if (subsets.size() > 1) add(fmt::format("P{}.preload", thread), subsets);
  }
  return Knobs(std::move(knobs));
}

harness::Variant variant_of(const Knobs& knobs, const Settings& settings) {
  const bool rotate = knobs.value(settings, "rotate") != 0;
  return {rotate, knobs.value(settings, "batch", 1), rotate ? knobs.value(settings, "first") : 0};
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

std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs) {
  std::string cold_sources;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].written) cold_sources += test.locations[location].name + ".cold=1,";
  }
  // A short run gets through only the first few, so those that provoke come before those that are merely fast.
  std::vector<std::string> texts = layout.has_shared
                                       ? holding_one_thread_back(test)
                                       : interleaved(jamming_the_cache(test), missing_the_cache(test, layout));
  texts.insert(texts.begin(), "");
  std::ranges::copy(sharing_a_multiprocessor(layout), std::back_inserter(texts));
  std::ranges::copy(splitting_the_cache(test, layout), std::back_inserter(texts));
  const std::vector<std::string> in_order = texts;
  for (int first = 1; layout.can_rotate && first < std::ssize(test.threads); ++first) {
    for (const std::string& text : in_order) texts.push_back(fmt::format("{},first={}", text, first));
  }
  texts.insert(texts.end(), {"teams=8,rounds=4", "teams=8,rounds=16", "batch=8,rounds=128", "batch=4"});
  // Tests whose blocks wait for each other fit only in the smaller of these.
  texts.insert(texts.end(), {"groups=256", "groups=64,teams=2", "groups=16,teams=1,rounds=4", "groups=4,teams=4",
                             "rotate=0,groups=1,teams=1,rounds=4"});
  std::vector<Settings> points(texts.size());
  std::ranges::transform(texts, points.begin(),
                         [&](const std::string& text) { return knobs.adapt(cold_sources + text); });
  points.push_back(knobs.adapt("batch=8,rounds=128,groups=2048"));
  return points;
}

}  // namespace fenceline::runner

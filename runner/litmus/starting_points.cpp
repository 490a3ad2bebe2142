#include "runner/litmus/starting_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <string>

#include "generator/harness/stress.h"
#include "support/interleaved.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

// See settings_from. Each list is in the order that exposed most in the least time, over 2,300 tests on an H200.
using Patterns = std::vector<std::string>;

constexpr int kQuietBlocks = 128;  // about one for each multiprocessor of a large GPU
// Of several values for one knob, the last that it has counts.
constexpr const char* kPreloads = ",P*.preload=1,P*.preload=3,P*.preload=7";

// An access falls behind its successor while its slice of the L2 cache is jammed. Blocks on one multiprocessor share
// its L1 cache, where one may see the other's store before anyone else does.
std::string light_jam(const char* more = "") {
  return fmt::format("first=@,stress=2,stress_lines=2,sync=1,rounds=12{}", more);
}

std::string heavy_jam(const char* more = "") {
  return fmt::format("first=@,stress=8,stress_lines=2,rounds=16{}", more);
}

// With fences in the other threads, it must stay behind for as long as the whole cycle takes. So they start one by one.
std::string staggered(const char* jam) {
  return fmt::format(
      "groups=32,sync=1,rounds=32,jitter=1024,stress_by=@,P@1.delay=1000,P@2.delay=2000,P@3.delay=4000,{}", jam);
}

// With an acquire or a fence in every thread, all that is left is a store which the two halves of the L2 cache see at
// different times. That lasts under a microsecond, so the threads start in the order of the cycle, on quiet
// multiprocessors. The hammer works best with two warps in a block for each line.
std::string splitting_the_cache(const harness::Layout& layout, int lines, const char* more = "") {
  return fmt::format(
      "rotate=0,groups={},teams={},hop=5,sync=1,jitter=256{},*.spread=8,P*.delay=1000,P@0.delay=500,P@1.delay=500,"
      "stress_lines={},hammer={}{}",
      std::bit_floor<unsigned>(kQuietBlocks / layout.clusters),
      std::bit_floor<unsigned>(std::max(2 * lines / layout.team_warps, 1)), kPreloads, lines, lines == 1 ? 2000 : 4000,
      more);
}

// Most faults of shared memory need one thread held back, a copy that misses the cache, or a stale line.
Patterns for_shared_memory(const harness::Layout& layout) {
  const std::string few = "groups=64,teams=2,";
  return {few + "*.cold=1,*.spread=32",
          few + "P@0.congest=64",
          few + "P@1.congest=64",
          few + "stress=8,stress_lines=2",
          splitting_the_cache(layout, 1),
          "*.cold=1",
          "groups=512,teams=2,sync=1,P@0.congest=64,P@0.backlog=16,P@1.backlog=16",
          light_jam(kPreloads),
          staggered("stress=8,stress_lines=2"),
          "@.spread=32",
          few + "P@0.backlog=16",
          few + "P@0.preload=1",
          few + "P@0.preload=2",
          few + "P@0.delay=1000"};
}

Patterns best_for(Aim::Kind kind, const harness::Layout& layout) {
  if (layout.has_shared) return for_shared_memory(layout);
  if (kind == Aim::Kind::StaleLoad) {
    return {light_jam(kPreloads), "first=@,*.cold=1", light_jam(",same_sm=@2"),
            splitting_the_cache(layout, 2, ",stress=8"),
            "first=@,groups=512,*.cold=1,@.spread=32,P@1.delay=2000" + std::string(kPreloads)};
  }
  if (kind == Aim::Kind::SplitStore) {
    return {light_jam(",same_sm=@1"), splitting_the_cache(layout, 2), splitting_the_cache(layout, 1),
            "first=@,@.spread=8", splitting_the_cache(layout, 4)};
  }
  return {light_jam(),
          light_jam(",same_sm=@2"),
          light_jam(",same_sm=@1"),
          "first=@,@.spread=32",
          heavy_jam(),
          "first=@,*.cold=1",
          staggered("rotate=0,stress=8,stress_lines=2"),
          light_jam(kPreloads)};
}

// For a run that has time left.
Patterns the_rest(const harness::Layout& layout) {
  if (layout.has_shared) return for_shared_memory(layout);
  Patterns patterns{light_jam(",jitter=1024,P*.delay=2000"),
                    heavy_jam(kPreloads),
                    heavy_jam(",sync=1,jitter=1024,P*.delay=2000"),
                    heavy_jam(",same_sm=@1"),
                    heavy_jam(",same_sm=@2"),
                    "first=@,@.cold=1",
                    "first=@,@.cold=1,groups=4096,teams=1,rounds=4",
                    staggered("first=@,stress=8,stress_lines=2"),
                    staggered("rotate=0,stress=32,stress_lines=1"),
                    staggered("rotate=0,stress=8,stress_lines=2,stress_with=4")};
  for (const Aim::Kind kind : {Aim::Kind::LateStore, Aim::Kind::StaleLoad, Aim::Kind::SplitStore})
    patterns = interleaved(best_for(kind, layout), patterns);
  return patterns;
}

// The aims take turns.
template <typename PatternsOf>
void add_aimed(std::vector<std::string>& texts, const std::vector<Aim>& aims, const litmus::Test& test,
               const harness::Layout& layout, const PatternsOf& patterns_of) {
  std::multimap<std::size_t, std::string> by_turn;
  for (const Aim& aim : aims) {
    Patterns patterns = patterns_of(aim.kind);
    if (!layout.has_shared && !harness::can_be_jammed(test, aim.thread))
      std::erase_if(patterns, [](const std::string& pattern) { return contains(pattern, "stress_by=@"); });
    for (std::size_t turn = 0; turn < patterns.size(); ++turn)
      by_turn.emplace(turn, settings_from(patterns[turn], aim, test, layout));
  }
  for (auto& [turn, text] : by_turn) texts.push_back(std::move(text));
}

}  // namespace

std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs, const std::vector<Aim>& aims) {
  std::vector<std::string> texts{""};
  for (const char* size :
       {"rounds=16", "teams=8,rounds=16", "groups=4096,rounds=4", "groups=4096,teams=1,rounds=16,hop=83",
        "groups=4096,teams=2,rounds=8,hop=83", "groups=4096,teams=1,rounds=16,hop=49"}) {
    for (const int batch : {4, 1, 8}) texts.push_back(fmt::format("lean=1,hop=67,batch={},{}", batch, size));
  }
  add_aimed(texts, aims, test, layout, [&](Aim::Kind kind) { return best_for(kind, layout); });
  if (!aims.empty())
    add_aimed(texts, aims_at_each_thread(test), test, layout, [&](Aim::Kind) { return the_rest(layout); });
  texts.insert(texts.end(), {"teams=8,rounds=4", "teams=8,rounds=16", "batch=8,rounds=128", "batch=4"});
  // Tests whose blocks wait for each other fit only in the smaller of these.
  texts.insert(texts.end(), {"groups=256", "groups=64,teams=2", "groups=16,teams=1,rounds=4", "groups=4,teams=4",
                             "rotate=0,groups=1,teams=1,rounds=4"});
  std::string cold_sources;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].written) cold_sources += test.locations[location].name + ".cold=1,";
  }
  std::vector<Settings> points;
  std::set<Settings> known;
  for (const std::string& text : texts) {
    const Settings settings = knobs.adapt(cold_sources + text);
    if (known.insert(settings).second) points.push_back(settings);
  }
  points.push_back(knobs.adapt("batch=8,rounds=128,groups=2048"));
  return points;
}

}  // namespace fenceline::runner

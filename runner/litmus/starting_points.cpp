#include "runner/litmus/starting_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/harness/stress.h"
#include "runner/litmus/knobs.h"
#include "support/interleaved.h"

namespace fenceline::runner {
namespace {

constexpr int kQuietBlocks = 128;  // about one for each multiprocessor of a large GPU
constexpr const char* kLightJam = "stress=2,stress_lines=2,sync=1,rounds=12";
constexpr const char* kHeavyJam = "stress=8,stress_lines=2,rounds=16";

// Of two values for one knob, the last that it has counts.
std::string preloading_all(const litmus::Test& test) {
  std::string text;
  for (std::size_t thread = 0; thread < test.threads.size(); ++thread) {
    text += fmt::format(",P{0}.preload=1,P{0}.preload=3", thread);
  }
  return text;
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
  const std::string preloads = preloading_all(test);
  std::string delays = ",jitter=1024";
  for (int thread = 0; thread < threads; ++thread) delays += fmt::format(",P{}.delay=2000", thread);
  std::vector<std::string> texts{kLightJam,
                                 kHeavyJam,
                                 kLightJam + delays,
                                 kLightJam + preloads,
                                 kHeavyJam + preloads,
                                 kHeavyJam + (",sync=1" + delays)};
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
    for (const char* jam : {kLightJam, kHeavyJam}) {
      texts.push_back(fmt::format("same_sm={},{}", pair, jam));
    }
  }
  return texts;
}

bool starts_with_a_store(const litmus::Thread& thread) {
  const auto access = std::ranges::find_if(
      thread.code, [](const litmus::Instruction& instruction) { return instruction.location != litmus::kNone; });
  return access != thread.code.end() && access->op != litmus::Op::Load;
}

// With an acquire or a fence in every thread, all that is left is a store which the two halves of the L2 cache see at
// different times. That lasts under a microsecond, so the threads start in the order of the cycle, on quiet
// multiprocessors. The hammer works best with two warps in a block for each line.
std::vector<std::string> splitting_the_cache(const litmus::Test& test, const harness::Layout& layout) {
  std::vector<std::string> texts;
  if (!layout.can_hammer) return texts;
  const auto threads = static_cast<int>(test.threads.size());
  std::string common = fmt::format("rotate=0,groups={},hop=5,sync=1,jitter=256{}",
                                   std::bit_floor<unsigned>(kQuietBlocks / layout.clusters), preloading_all(test));
  for (const litmus::Location& location : test.locations) common += fmt::format(",{}.spread=8", location.name);
  for (int start = 0; start < threads; ++start) {
    if (!starts_with_a_store(test.threads[start])) continue;
    std::string delays;
    for (int step = 0; step < threads; ++step) {
      delays += fmt::format(",P{}.delay={}", (start + step) % threads, step < 2 ? 500 : 1000);
    }
    for (const int lines : {1, 2, 4}) {
      const unsigned teams = std::bit_floor<unsigned>(std::max(2 * lines / layout.team_warps, 1));
      texts.push_back(fmt::format("{}{},teams={},stress_lines={},hammer={}", common, delays, teams, lines,
                                  lines == 1 ? 2000 : 4000));
    }
  }
  return texts;
}

}  // namespace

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
  // The access that falls behind may be any thread's, and that thread must go first.
  const std::vector<std::string> in_order = texts;
  for (int first = 1; layout.can_rotate && first < first_roles(test); ++first) {
    for (const std::string& text : in_order) texts.push_back(fmt::format("{},first={}", text, first));
  }
  for (const char* size : {"rounds=16", "teams=8,rounds=16", "groups=512,teams=8,rounds=32"}) {
    for (const int batch : {1, 4, 8}) texts.insert(texts.begin() + 1, fmt::format("lean=1,batch={},{}", batch, size));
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

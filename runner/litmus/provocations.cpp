#include "runner/litmus/provocations.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/interleaved.h"

namespace fenceline::runner {
namespace {

constexpr int kQuietBlocks = 128;  // about one for each multiprocessor of a large GPU
// Of several values for one knob, the last that it has counts.
constexpr const char* kPreloads = ",P*.preload=1,P*.preload=3,P*.preload=7";

std::string preloaded(const std::string& pattern) { return pattern + kPreloads; }

// An access falls behind its successor while its slice of the L2 cache is jammed. Blocks on one multiprocessor share
// its L1 cache, where one may see the other's store before anyone else does.
std::string light_jam(const char* more = "") {
  return fmt::format("first=@,stress=2,stress_lines=2,sync=1,rounds=12{}", more);
}

std::string heavy_jam(const char* more = "") {
  return fmt::format("first=@,stress=8,stress_lines=2,rounds=16{}", more);
}

std::string brief_jam(const char* more) {
  return fmt::format("first=@,groups=64,sync=1,stress=8,stress_lines=2,@.spread=32{}", more);
}

// With fences in the other threads, it must stay behind for as long as the whole cycle takes. So they start one by one.
std::string staggered(const char* jam) {
  return fmt::format(
      "first=@,groups=64,sync=1,jitter=1024,stress=32,stress_lines=1,P@1.delay=1000,P@2.delay=2000,P@3.delay=4000,{}",
      jam);
}

std::string staggered_with_hammer(const char* more) {
  return preloaded(staggered("stress_every=8,hammer=4000,@.mul=1031") + more);
}

// The reader has its line long before the others are done.
std::string late_reader(const char* more) {
  return preloaded(
      fmt::format("first=@,groups=32,teams=8,jitter=256,stress=1,hammer=4000,*.mul=33,@.cold=1,"
                  "@.spread=32,P*.delay=2000,P@0.delay=8000{}",
                  more));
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

// A shared access falls behind a global one while its bank is busy.
Patterns for_late_shared_access() {
  return {
      preloaded("groups=128,teams=2,hop=1,sync=4,jitter=1024,stress=4,stress_lines=2,stress_by=@,*.cold=1,*.spread=8,"
                "*.mul=33,P*.delay=500,P@2.delay=200,P@0.congest=16"),
      preloaded("groups=256,teams=8,rounds=4,sync=1,lane_mul=3,jitter=4096,stress=4,stress_lines=1,stress_by=@,"
                "*.mul=1031,P@0.delay=2000,P@0.congest=4,P@2.congest=1"),
      "groups=64,teams=2,hop=67,sync=1,jitter=1024,*.mul=1031,P@1.delay=200,P@0.congest=16",
      preloaded("groups=256,teams=2,rounds=4,sync=1,jitter=4096,stress=4,stress_lines=1,"
                "stress_by=@,*.mul=1031,P@0.delay=4000,P@2.congest=1"),
      "P*.congest=1",
      "jitter=1024,*.mul=33",
      "groups=128,teams=2,rounds=4,sync=4,jitter=4096,*.cold=1,*.mul=1031,P@2.delay=8000,P*.congest=16,P@1.congest=4",
      preloaded(
          "groups=128,teams=8,sync=1,stress=4,stress_lines=2,*.mul=33,P@0.delay=4000,P@0.congest=4,P@1.congest=16"),
      "groups=64,teams=2,P@0.congest=64",
      "groups=64,teams=2,P@1.congest=64"};
}

// A few multiprocessors jam one slice for long.
Patterns for_late_global_access_beside_shared_ones() {
  const std::string jam =
      "rounds=4,jitter=4096,stress=128,stress_lines=1,stress_every=8,stress_by=@,"
      "P*.delay=500,P@2.delay=2000,P*.congest=1,";
  return {preloaded(jam +
                    "groups=512,teams=1,*.spread=8,@.cold=1,P@0.delay=200,P@3.delay=8000,P@0.congest=0,P@0.backlog=16"),
          std::string("groups=256,teams=2,rounds=4,sync=4,jitter=64,stress=8,stress_lines=2,"
                      "stress_by=@,*.spread=8,P@2.delay=2000,P*.congest=1"),
          jam + "groups=256,teams=2,sync=4,@.mul=1031,P@1.delay=0,P@0.congest=4",
          preloaded(jam + "groups=512,teams=1,@.spread=8,P@0.delay=200,P@3.delay=8000,P@0.congest=0,P@0.backlog=16"),
          "groups=128,teams=2,sync=4,jitter=4096,stress=8,stress_lines=2,*.spread=8,P@2.delay=8000",
          preloaded(jam + "groups=256,teams=1,rounds=16,sync=4,stress_by=-1,*.spread=8,P@1.delay=0,P@0.congest=4"),
          "groups=128,teams=2,sync=4,stress=8,stress_lines=2,P@2.delay=500,P@3.delay=4000",
          "groups=256,teams=2,sync=4,@.mul=1031",
          std::string("groups=64,rounds=32,hop=1,sync=1,jitter=4096,stress=8,stress_lines=2,"
                      "stress_by=@,*.cold=1,P@2.delay=4000,P@3.delay=4000")};
}

// A copy is late if it misses the cache, meets a jam, or queues behind other copies.
Patterns for_late_copy() {
  const std::string few = "groups=64,teams=2,rounds=4,@.cold=1,P*.delay=500,P@0.delay=0,";
  return {preloaded(few + "jitter=4096,stress=128,stress_lines=1,stress_every=8,*.spread=32"),
          preloaded("groups=512,teams=1,rounds=4,hop=1,stress=4,stress_lines=16,*.cold=1,*.mul=33,"
                    "@.spread=8,P@1.congest=64,P@2.congest=16"),
          few + "jitter=256,stress=32,stress_lines=2,P*.congest=4,P@2.congest=64",
          few + "stress=8,stress_lines=4,*.cold=1,*.spread=32",
          "groups=512,teams=1,*.cold=1,P*.congest=16,P@0.backlog=16",
          "groups=512,teams=2,hop=67,stress=8,stress_lines=2,stress_every=2,*.cold=1,P@1.delay=4000",
          preloaded(few + "jitter=256,stress=8,stress_lines=2,@.mul=33,P@0.delay=500"),
          "groups=64,teams=2,P@0.congest=64",
          "groups=64,teams=2,jitter=4096,stress=8,stress_lines=2,@.cold=1,P@1.backlog=64",
          "groups=512,teams=1,*.cold=1,P@1.delay=8000,P*.congest=16,P@0.backlog=16",
          "groups=256,teams=1,rounds=12,jitter=4096,*.mul=1031,P@0.delay=1000,P*.congest=4",
          "groups=512,teams=2,sync=1,P@0.congest=64,P@0.backlog=16,P@1.backlog=16"};
}

Patterns for_stale_load() {
  return {preloaded(light_jam(",rounds=4,@.mul=33")),
          late_reader(",sync=4,stress_lines=16,stress_every=32,*.spread=4,@.spread=32,P@1.delay=500"),
          late_reader(",stress_lines=262144,stress_by=@,preload_late=1,P@2.delay=500"),
          preloaded("first=@,groups=256,teams=8,rounds=12,hop=5,jitter=256,stress=2,stress_lines=262144,"
                    "preload_late=1,P*.delay=500,P@0.delay=4000,P@2.delay=0"),
          "first=@,groups=128,hop=5,sync=1,jitter=64,stress=8,stress_lines=2,*.cold=1",
          preloaded("first=@,groups=64,teams=16,rounds=4,sync=1,jitter=16384,*.cold=1,*.mul=33")};
}

Patterns for_late_load() {
  return {
      preloaded(brief_jam(",preload_late=1,@.spread=8")),
      preloaded(brief_jam(",same_sm=@3,preload_late=1,@.cold=1,P@0.delay=200,P@1.delay=1000")),
      light_jam(",stress_every=2,same_sm=@2"),
      staggered("sync=4,stress_by=@,hammer=1000,same_sm=@2,*.cold=1,@.spread=32,P@1.delay=8000,P@3.delay=1000"),
      brief_jam(",teams=2,hammer=4000,same_sm=@2,@.cold=1,P*.delay=500"),
      preloaded("first=@,groups=64,teams=2,sync=1,stress=2,stress_lines=1,hammer=8000,same_sm=@3,*.cold=1,*.mul=1031"),
      preloaded("first=@,groups=256,sync=1,jitter=256,stress_lines=2,hammer=4000,@.cold=1,@.mul=1031,P@1.delay=1000"),
      staggered("groups=32,stress=8,stress_by=@,hammer=4000"),
      staggered("stress_by=@,hammer=4000,same_sm=@2,@.cold=1,@.mul=1031,P@0.delay=1000,P@1.delay=8000,P@3.delay=1000")};
}

Patterns for_late_store() {
  return {
      light_jam(",rounds=8,stress_every=2,same_sm=@1"),
      staggered_with_hammer(",stress_lines=2,@.spread=32,P@1.delay=500,P@3.delay=0"),
      staggered("groups=32,lane_mul=3,stress_lines=2,stress_by=@,@.spread=8,P@1.delay=200,P@2.delay=500,P@3.delay=0"),
      staggered_with_hammer(",*.cold=1,P@1.delay=500"),
      preloaded("first=@,teams=2,@.spread=32"),
      staggered_with_hammer(",stress_by=@,*.spread=8"),
      preloaded(light_jam(",stress=1")),
      staggered_with_hammer(",stress_by=@,*.mul=1031,*.spread=8,@.spread=32"),
      preloaded("first=@,groups=32,rounds=12,hop=67,sync=1,stress_lines=1,hammer=4000,*.cold=1,"
                "@.spread=32,@.mul=1031,P@1.delay=500,P@2.delay=200"),
      light_jam(",groups=256,same_sm=@2"),
      "groups=32,rounds=16,jitter=1024,stress=8,stress_lines=2,stress_with=4,stress_by=@,P@1.delay=1000",
      staggered_with_hammer(",stress_by=@,preload_late=1,*.cold=1,*.spread=8,@.mul=33")};
}

Patterns for_split_store(const harness::Layout& layout) {
  return {light_jam(",rounds=4,stress=8,stress_every=2,same_sm=@1"),
          std::string("first=@,groups=256,teams=8,rounds=4,hop=67,stress=2,stress_lines=262144,"
                      "stress_every=2,same_sm=@3,P@0.delay=2000,P@3.delay=500"),
          "first=@,groups=32,rounds=16,sync=1,stress=8,stress_lines=2,@.mul=1031,P@3.delay=4000",
          splitting_the_cache(layout, 2),
          splitting_the_cache(layout, 1),
          splitting_the_cache(layout, 4)};
}

}  // namespace

Patterns patterns_for(const Aim& aim, const litmus::Test& test, const harness::Layout& layout) {
  if (aim.kind == Aim::Kind::LateCopy) return for_late_copy();
  if (is_in_block(test.locations[aim.location])) return for_late_shared_access();
  if (layout.has_shared) return for_late_global_access_beside_shared_ones();
  if (aim.kind == Aim::Kind::StaleLoad) return for_stale_load();
  if (aim.kind == Aim::Kind::SplitStore) return for_split_store(layout);
  return aim.kind == Aim::Kind::LateLoad ? for_late_load() : for_late_store();
}

Patterns further_patterns(const harness::Layout& layout) {
  if (layout.has_shared) {
    return interleaved(for_late_copy(),
                       interleaved(for_late_shared_access(), for_late_global_access_beside_shared_ones()));
  }
  const Patterns others{"first=@,*.cold=1",
                        "first=@,groups=32,teams=1,rounds=4,*.mul=33,*.cold=1",
                        light_jam(",jitter=1024,P*.delay=2000"),
                        heavy_jam(),
                        heavy_jam(kPreloads),
                        heavy_jam(",sync=1,jitter=1024,P*.delay=2000"),
                        heavy_jam(",same_sm=@1"),
                        heavy_jam(",same_sm=@2"),
                        "first=@,@.cold=1",
                        "first=@,@.cold=1,groups=4096,teams=1,rounds=4",
                        splitting_the_cache(layout, 2, ",stress=8"),
                        staggered("rotate=0,groups=32,rounds=32,stress_by=@"),
                        staggered("rotate=0,groups=32,rounds=32,stress_by=@,stress=8,stress_lines=2"),
                        staggered("rotate=0,groups=32,rounds=16,stress_by=@,stress=8,stress_lines=2,stress_with=4")};
  return interleaved(interleaved(for_split_store(layout), for_stale_load()), interleaved(others, for_late_store()));
}

}  // namespace fenceline::runner

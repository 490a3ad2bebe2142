// What a thread does before its role to make rare outcomes likely. All of it is steered by kernel parameters, none of
// it stands between two of the role's instructions, and none of it writes the test's locations.
#pragma once

#include <string>
#include <vector>

#include "generator/emit/ptx_text.h"
#include "generator/harness/layout.h"
#include "generator/harness/role.h"

namespace fenceline::harness {

inline constexpr int kCacheLineBytes = 128;

// The bits of `stress_with`.
inline constexpr int kStressStores = 1;
inline constexpr int kStressLoads = 2;
inline constexpr int kStressReductions = 4;

// The global locations that `thread` loads or copies, which `preload` has one bit for.
std::vector<int> preloadable_locations(const litmus::Test& test, int thread);

// Whether the thread has two accesses to global memory, which a jam could make change places.
bool can_be_jammed(const litmus::Test& test, int thread);

// Whether the thread starts bulk copies, which `backlog` can hold up.
bool starts_bulk_copies(const litmus::Thread& thread);

// The shared memory that `congest` and `backlog` use.
std::string declare_congestion(const Layout& layout);

// It reads only a timer, so it orders no access.
void write_idling(PtxText& text, const std::string& nanoseconds);

class StressWriter {
 public:
  // Before the loop over rounds.
  StressWriter(PtxText& text, const Layout& layout);

  // Every `sync` rounds, blocks wait a little for each other.
  void rendezvous(const std::string& round);
  // Accesses to scratch lines, from some or all multiprocessors. On a few lines they jam a few slices of the L2 cache,
  // so that one of a test's locations falls far behind the others. They come as the round starts (kNone), or
  // just before one thread's role, whose accesses alone then queue behind them.
  void stress(int thread);
  // An L2 cache in two halves shows a store in the near half while it still queues for its home in the far one. For
  // `hammer` cycles, one block fills that queue with slow reductions, and a few others compete for the home slice with
  // quick ones, which hold up no fence there. The seed picks the blocks, so that some launches get the halves right.
  void hammer();
  // Loads that leave lines in L1, where they can go stale: as the round starts, or `late`, just before the role.
  // Returns the loaded registers.
  std::vector<std::string> preload(const litmus::Test& test, const RoleContext& context, bool late);
  // A fixed wait plus a random one.
  void delay(int thread);
  // Stores that all fall in one bank of shared memory, in the block that the role's first such access goes to.
  void congest(const litmus::Test& test, int thread);
  // Bulk stores to scratch memory, which the role's own bulk copies must queue behind.
  void backlog(int thread);
  // Uses loaded values, so that the assembler keeps the loads.
  void absorb(const std::vector<std::string>& loaded);
  // After the loop.
  void finish();

 private:
  template <typename Body>
  void repeat(const std::string& parameter, const Body& body);
  template <typename Body>
  void repeat_for(const std::string& cycles, const char* label, const Body& body);
  void stress_once();
  std::string stressed_line(const std::string& number);
  std::string next_random();

  PtxText& text_;
  const Layout& layout_;
  std::string random_;  // the same in all lanes of a warp
  std::string absorbed_;
  bool has_backlog_ = false;
};

}  // namespace fenceline::harness

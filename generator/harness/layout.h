// Where a test's threads, barriers and locations go on a GPU.
//
// A *team* is the warps of one block that play one of the test's blocks; each lane of a role's warp plays a different
// instance. A block holds several teams, which share the test's barriers: that makes instances wait for each other,
// but puts no barrier between two instructions that the test leaves unordered.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "litmus/test.h"

namespace fenceline::harness {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupWarps = 4;

// All four count from 0: the test's cluster, the block in it, the warp in the team, and the part of the warp.
struct Seat {
  int cluster = 0;
  int rank = 0;
  int warp = 0;
  int part = 0;
  int warpgroup_barrier = litmus::kNone;  // for a thread that uses wgmma: three more warps follow `warp`
  bool joins_cluster_barrier = false;     // it has no arrival, but the hardware counts every thread
  bool owes_cluster_wait = false;
};

struct HardwareBarrier {
  int id = 0;
  int warps = 0;  // of one team
};

struct Storage {
  bool used = false;
  bool written = false;
  bool tensor = false;  // global, and reached through a tensor map
  int bytes = 4;        // of one instance's slot; the value is its first word

  // Shared memory only.
  int owner = litmus::kNone;     // the thread that initialises it and reads its final value
  int variable = litmus::kNone;  // the location whose .shared variable it uses: multicast needs equal offsets
  bool drained = false;          // an mbarrier that copies complete on
  int arrivals = 0;
  int unexpected_copies = 0;  // those delivered less those expected
};

// What the device and its driver must offer.
struct Target {
  int arch = 70;
  bool arch_specific = false;  // sm_90a, and no later architecture
  int ptx_version = 63;
};

struct Layout {
  std::vector<Seat> seats;                                  // by thread
  std::vector<Storage> storage;                             // by location
  std::map<std::pair<int, int>, HardwareBarrier> barriers;  // by thread and instruction
  Target target;
  std::vector<std::string> compiled_roles;  // by thread, if a compiler's code plays them: see compiled_role.h

  int warp_size = kWarpSize;  // a wavefront may be wider
  int clusters = 1;
  int cluster_size = 1;
  int team_warps = 1;
  int parts = 1;      // a warp is split among this many threads of the test
  bool solo = false;  // one instance a block, because instances may take different paths to a barrier

  bool has_shared = false;
  bool has_barriers = false;
  bool has_spins = false;
  bool can_rotate = false;  // one GPU thread may play every role, each for a different instance
  bool can_batch = false;   // one GPU thread may play its role for several instances in step
  bool can_hammer = false;  // different blocks meet in global memory alone

  int team_instances() const { return solo ? 1 : warp_size / parts; }
  bool has_warpgroups() const;
  bool has_tensor_maps() const;
};

// Throws Unsupported for a test that one kernel cannot express. `solo` asks for one instance a block where possible.
Layout plan_layout(const litmus::Test& test, bool solo = false);

// ".version", ".target" and ".address_size".
std::string module_header(const Target& target);

// Whether a jump passes over the instruction, so that it may run other than exactly once.
bool is_conditional(const litmus::Thread& thread, int index);
// Such a loop is bounded apart from the thread's spins: if it ended when they gave up, the others would wait for ever.
bool repeats_barrier(const litmus::Thread& thread, int jump);
int label_index(const litmus::Thread& thread, const std::string& label);
// Whether it has a backward jump or an mbarrier wait.
bool may_spin(const litmus::Thread& thread);

// The lanes that meet at the thread's bar.warp.sync, and the blocks that a multicast reaches.
std::uint32_t warp_sync_mask(const litmus::Test& test, const Layout& layout, int thread);
std::uint32_t multicast_mask(const Layout& layout, const litmus::Instruction& copy);

// The steps of plan_layout, in its order.
Target plan_target(const litmus::Test& test);
void plan_barriers(const litmus::Test& test, Layout& layout);
void plan_storage(const litmus::Test& test, Layout& layout);

}  // namespace fenceline::harness

// Where a test's threads, barriers and locations go on a GPU.
//
// A *team* is the warps of one block that play one of the test's blocks; each lane of a role's warp plays a different
// instance. A block holds several teams, which share the test's barriers: that makes instances wait for each other,
// but puts no barrier between two instructions that the test leaves unordered.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "generator/emit/ptx_text.h"
#include "generator/harness/target.h"
#include "litmus/test.h"

namespace fenceline::harness {

using emit::Parameter;
using emit::PtxText;

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupWarps = 4;

struct HardwareBarrier {
  int id = 0;
  int warps = 0;  // of one team
};

// A barrier does not wait for a thread that has ended, but a role's thread lives on into the next round. So it comes
// to each barrier that its code left out, once that code is over. This adds order, so it can only hide an outcome.
struct StandIn {
  litmus::Op op = litmus::Op::BarrierArrive;
  HardwareBarrier barrier;
  std::set<int> uses;  // the instructions that make it needless
  // In a shared warp it must come sooner: before the bar.warp.sync that follows this many others.
  int warp_syncs_before = litmus::kNone;
};

// All four count from 0: the test's cluster, the block in it, the warp in the team, and the part of the warp.
struct Seat {
  int cluster = 0;
  int rank = 0;
  int warp = 0;
  int part = 0;
  int warpgroup_barrier = litmus::kNone;  // for a thread that uses wgmma: three more warps follow `warp`
  bool joins_cluster_barrier = false;     // it has no arrival, but the hardware counts every thread
  std::vector<StandIn> stand_ins;
};

// Where the slots of a global location lie: see proxies.h.
enum class Home { Arena, Mirrors, Constants };

// An alias has no storage of its own, only a `mapping`.
struct Storage {
  bool used = false;
  bool written = false;
  bool tensor = false;          // global, and reached through a tensor map
  bool by_async_proxy = false;  // a bulk copy or a wgmma touches it
  int bytes = 4;                // of one instance's slot, which begins with the value
  Home home = Home::Arena;
  int mapping = 0;
  bool feeds_tcgen05 = false;  // a shared operand, which is a whole core matrix
  int column = litmus::kNone;  // in tensor memory. It has a shared slot too, for its final value

  // Shared memory only.
  int owner = litmus::kNone;     // the thread that initialises it and reads its final value
  int variable = litmus::kNone;  // the location whose .shared variable it uses: multicast needs equal offsets
  bool drained = false;          // an mbarrier that copies complete on
  bool tallied = false;          // the next two vary between runs, so roles count them: see MbarrierTally
  int arrivals = 0;
  int unexpected_copies = 0;  // those delivered less those expected
  int copy_bytes = 16;        // what each of them is to the mbarrier
  int mixed_bytes = 0;        // if they differ in size: their sum, which one instruction expects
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

  // Threads that the test puts in one warp have a warp each, unless they use bar.warp.sync. A warp is no scope, so the
  // model allows the same outcomes, and the hardware's barriers and wgmma take only whole warps.
  bool parts_warps = false;

  // A test with tcgen05 is solo, but each role keeps its warp's other lanes: see tensor_memory.h.
  bool keeps_lanes = false;
  bool is_pair = false;
  int tmem_columns = 0;  // what a block allocates

  bool has_wide_wgmma = false;  // of an operand that a tensor copy touches
  bool has_shared = false;
  bool has_uncounted_barriers = false;  // as in a loop; these have no stand-ins
  bool has_barriers = false;
  bool has_spins = false;
  bool can_rotate = false;  // one GPU thread may play every role, each for a different instance
  bool can_batch = false;   // one GPU thread may play its role for several instances in step
  bool can_be_lean = false;
  bool can_flip = false;    // see flipping.h
  bool can_hammer = false;  // different blocks meet in global memory alone

  int team_instances() const { return solo ? 1 : warp_size / parts; }
  // The narrowest accumulator of an mma.
  int location_columns() const { return is_pair ? 32 : 8; }
  bool has_warpgroups() const;
  bool has_tensor_maps() const;
  bool has_home(Home home) const;
  // Whether one can add order, which a wait for the cluster after the end of the code cannot.
  bool has_stand_ins() const;
};

// Throws Unsupported for a test that one kernel cannot express.
Layout lay_out_harness(const litmus::Test& test);
// The same for a kernel that has only ordinary memory. `solo` asks for one instance a block where possible.
Layout lay_out(const litmus::Test& test, bool solo = false);

// What a run's report must say of the layout.
std::vector<std::string> notes_on(const Layout& layout);

// Whether its operand counts copies that an mbarrier is to expect.
bool expects_copies(const litmus::Instruction& instruction);

// The lanes that meet at the thread's bar.warp.sync, and the blocks that a multicast reaches.
std::uint32_t warp_sync_mask(const litmus::Test& test, const Layout& layout, int thread);
std::uint32_t multicast_mask(const Layout& layout, const litmus::Instruction& multicast);

// Steps of lay_out, in its order.
void arrange_barriers(const litmus::Test& test, Layout& layout);
void arrange_storage(const litmus::Test& test, Layout& layout);

}  // namespace fenceline::harness

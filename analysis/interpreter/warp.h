// The state of running threads. Each lane has its own place in the program; those at one op run together.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/interpreter/program.h"
#include "analysis/interpreter/visits.h"
#include "analysis/trace/observer.h"

namespace fenceline::interpreter {

// A register's tags: one for the lanes in which it is unknown, and one for those in which it depends on a guess.
struct Taint {
  Mask unknown = 0;
  Mask loaded = 0;
  Tag origin = 0;
  Tag buffers = 0;

  Tag tag(int lane) const { return has_lane(unknown, lane) ? origin : has_lane(loaded, lane) ? buffers : 0; }
  Tag tag_across(Mask lanes) const { return (unknown & lanes) != 0 ? origin : (loaded & lanes) != 0 ? buffers : 0; }
  void add(const Taint& other, Mask lanes);
  void add(Tag tag, Mask lanes) {
    add(is_unknown(tag) ? Taint{lanes, 0, tag, 0} : Taint{0, tag != 0 ? lanes : 0, 0, tag}, lanes);
  }
  void clear(Mask lanes);
};

inline void Taint::add(const Taint& other, Mask lanes) {
  if ((other.unknown & lanes) != 0) origin = other.origin;
  if ((other.loaded & lanes) != 0) buffers |= other.buffers;
  unknown |= other.unknown & lanes;
  loaded |= other.loaded & lanes;
}

inline void Taint::clear(Mask lanes) {
  unknown &= ~lanes;
  loaded &= ~lanes;
  if (loaded == 0) buffers = 0;
}

enum class Wait : std::uint8_t {
  Warp,          // for other lanes, at a warp-wide instruction
  BarrierLanes,  // for the rest of its warp, at a barrier
  Barrier,
  Cluster,
  Warpgroup,
  Registers,     // at setmaxnreg.inc
  TensorMemory,  // for free columns, or for the peer's warp
  Change,        // spinning, with nothing new to see
  Halted,
  Count,
};

// The commit groups of one kind that some lane has not yet waited for.
class CommitGroups {
 public:
  void commit(Mask lanes, Time time) { groups_.push_back({lanes, time}); }
  // Retires all but each lane's newest `spared` groups, and gives the time of the newest one retired, or 0.
  PerLane<Time> wait(Mask lanes, std::uint32_t spared);

 private:
  struct Group {
    Mask lanes;
    Time time;
  };
  std::vector<Group> groups_;
};

// An asynchronous operation that has not landed.
struct Transfer {
  Actor issuer;
  Agent agent = Agent::Copy;
  std::function<void()> read;  // takes the source; may run well before `write`
  std::function<void()> write;
  Place mbarrier = 0;  // signalled last: with `bytes`, or else with an arrival
  std::optional<std::uint32_t> bytes;
};

struct CallFrame {
  std::uint32_t call = 0;  // the op
  int routine = 0;
  std::vector<Word> saved_registers;  // of a routine that was already running
};

struct SpinWatch {
  std::uint32_t op = 0;
  Mask lanes = 0;
  std::uint64_t progress = 0;
  std::uint64_t fingerprint = 0;
  std::uint32_t repeats = 0;
};

// What a register has to do with wgmma.
struct WgmmaUse {
  Time issued = 0;
  std::uint32_t op = 0;
  bool is_accumulator = false;
  bool written = false;  // by an ordinary instruction, since the last wgmma.fence
};

struct Fork;

// Lanes that a guess, or a value with a symbol, sent down one path of a fork.
struct OpenFork {
  const Fork* fork = nullptr;
  Mask lanes = 0;
  Taint taint;
  PerLane<Symbol> path{};
};

struct Block;
struct TensorMemory;
class Exemplar;

struct Warp {
  std::uint32_t number = 0;
  std::uint32_t index = 0;  // within its block
  Block* block = nullptr;
  Exemplar* exemplar = nullptr;  // if its cluster may come to stand for others
  std::vector<Row> registers;
  std::vector<Taint> taints;
  std::vector<PerLane<Symbol>> symbols;  // only while tracing
  std::vector<OpenFork> forks;
  std::vector<Inputs> inputs;  // by lane, once there are any

  Mask live = 0;
  Mask blocked = 0;
  Mask yielded = 0;  // others go first
  std::array<Mask, static_cast<std::size_t>(Wait::Count)> waiting{};
  PerLane<std::uint32_t> next_ops{};  // of lanes that are not active

  Mask active = 0;
  std::uint32_t next_op = 0;
  std::uint32_t merge_op = 0;  // on reaching it, the active lanes are chosen afresh

  Mask polled = 0;
  std::uint64_t slept_at = 0;
  std::vector<SpinWatch> spins;
  PerLane<std::uint32_t> refused_at{};  // one past the op of a wait that was made to fail
  PerLane<std::uint32_t> last_polls{};
  PerLane<Place> polled_places{};
  Mask polled_mbarrier = 0;  // the lanes whose last poll was not of memory
  // The yielded lanes keep polling this place, and found this there.
  Place watched_place = 0;
  std::optional<std::uint64_t> watched_state;
  Time stalled_until = 0;

  int barrier = 0;  // the one that Wait::Barrier lanes are at
  PerLane<std::uint32_t> cluster_arrivals{};
  Mask cluster_pending = 0;              // have arrived, and not yet waited
  PerLane<std::uint32_t> last_stores{};  // one past the op of the lane's last store since its last barrier
  std::vector<std::vector<CallFrame>> stacks;
  std::uint32_t local_end = 0;

  CommitGroups copy_groups;
  CommitGroups bulk_groups;
  CommitGroups bulk_read_groups;  // the same groups, as wait_group.read retires them
  CommitGroups wgmma_groups;
  std::vector<Transfer> transfers;
  std::vector<WgmmaUse> wgmma_uses;       // for each register, from the first wgmma instruction on
  std::vector<Slot> tensor_load_results;  // that the simulator has yet to fill
  Time wgmma_done = 0;
  bool wgmma_fenced = false;  // since the last wgmma.mma_async
  bool wgmma_started = false;
  std::uint64_t warpgroup_instructions = 0;
  std::uint32_t thread_registers = 0;  // as setmaxnreg left them; 0 before the first

  Mask waiting_for(Wait reason) const { return waiting[static_cast<std::size_t>(reason)]; }
  Place mbarrier_polled_by(int lane) const { return has_lane(polled_mbarrier, lane) ? polled_places[lane] : 0; }
  // The op at which a blocked lane stopped.
  std::uint32_t blocked_at(int lane) const { return next_ops[lane] - 1; }
  void jump(Mask lanes, std::uint32_t op);
  // Takes the lanes out of the active set, to go on from `next_op`.
  void set_aside(Mask lanes);
  void block_lanes(Mask lanes, Wait reason);
  void wake(Mask lanes);
};

struct NamedBarrier {
  std::uint32_t arrived_warps = 0;
  std::uint32_t arrivers = 0;          // a bit for each warp; one that only arrived may have exited since
  std::uint32_t expected_threads = 0;  // 0 for the whole block
  Actor first;
};

// The warpgroup instructions that some of its warps have run, and others not yet.
struct WarpgroupSeries {
  struct Instruction {
    Actor first;
    std::uint64_t form = 0;
    std::size_t warps = 0;
  };
  std::vector<Instruction> open;
  std::uint64_t closed = 0;
  bool has_diverged = false;
};

struct Cluster;

struct Block {
  std::uint32_t number = 0;
  Cluster* cluster = nullptr;
  std::vector<Warp> warps;
  std::uint32_t live_warps = 0;
  std::array<NamedBarrier, kClusterBarrier> barriers{};
  std::vector<WarpgroupSeries> warpgroups;
  std::uint32_t spare_registers = 0;  // in units of one for each thread of a warp
  std::vector<Actor> last_stores_of_exited;
  std::optional<Actor> skipped_barrier;         // an aligned one that those threads did not come to
  std::shared_ptr<TensorMemory> tensor_memory;  // from its first use on
  std::optional<Actor> saw_failed_cancel;
};

struct Cluster {
  std::vector<Block> blocks;
  std::uint32_t live_threads = 0;
  std::uint32_t arrived_threads = 0;
  std::uint32_t rounds = 0;

  // The rank of the block in which a shared address lies, as `from` sees it. It may be that of no block.
  std::uint32_t rank_of_address(const Program& program, const Block& from, std::uint64_t address) const {
    const auto own = static_cast<std::uint32_t>(&from - blocks.data());
    const std::uint32_t field = static_cast<std::uint32_t>(address) >> kOwnerShift;
    if (field > 1 || (field == 1 && program.odd_block_bit == kZero)) return field ^ kMappedAddress >> kOwnerShift;
    return program.odd_block_bit == kZero ? own : (own & ~1U) | field;
  }
};

struct Mbarrier {
  std::uint32_t expected = 0;
  std::int64_t pending = 0;
  std::int64_t bytes_due = 0;
  std::uint32_t phase = 0;
  std::uint32_t in_flight = 0;

  // Of the current phase, for reports.
  std::uint64_t bytes_expected = 0;
  std::uint64_t bytes_issued = 0;
  std::optional<Actor> last_expect;
  std::uint32_t last_expect_bytes = 0;
};

}  // namespace fenceline::interpreter

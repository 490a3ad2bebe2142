// One run of one launch: the state that handlers work on. The scheduler decides who runs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/interpreter/guesses.h"
#include "analysis/interpreter/run.h"
#include "analysis/interpreter/warp.h"
#include "support/random.h"

namespace fenceline::interpreter {

// Where an unknown value came from: an op, or else bytes of the parameters.
struct Origin {
  std::uint32_t op = 0;
  std::uint32_t parameter_offset = 0;
  std::uint32_t parameter_bytes = 0;

  auto operator<=>(const Origin&) const = default;
};

struct Machine {
  const Program& program;
  const LaunchShape& shape;
  Memory& memory;
  const Schedule& schedule;
  Observer* observer;
  Numbering numbering;
  Random random;
  Guesses* guesses;  // null for the simulator, which guesses nothing
  Paths* paths = guesses == nullptr ? nullptr : &guesses->paths_of(program);
  bool traces = guesses != nullptr && guesses->traces;
  Symbol read_by_warp = 0;  // of what the running step has read for all its lanes at once

  Outcome outcome;
  Occupancy occupancy;
  Time time = 0;
  // Rises whenever something happens that a spinning thread could see.
  std::uint64_t progress = 1;
  // Loops that polled and time slices used up, since a block last started or ended.
  std::uint64_t starvation = 0;
  std::uint64_t clock_skew = 0;  // see spinning.cpp
  std::uint32_t shared_limit = 0;
  bool some_halted = false;

  std::vector<std::unique_ptr<Cluster>> clusters;
  std::vector<Warp*> warps;
  std::map<Place, Mbarrier> mbarriers;
  std::vector<Origin> origins;
  std::map<Origin, Tag> origin_tags;
  // Takes a cluster that has not started out of the launch, if the schedule will have it, and gives its number.
  std::function<std::optional<std::uint64_t>()> cancel_cluster;

  Tag unknown_from(const Origin& origin);
  // Each keeps only the first for its op.
  void raise(Fault fault);
  void raise(Halt halt);

  void start_cluster(std::uint64_t cluster);
  void exit_lanes(Warp& warp, const Actor& actor);
};

// barriers.cpp: each is called again when threads exit, since those are not waited for.
void try_arriving_at_barrier(Machine& machine, Warp& warp);
void try_completing_barrier(Machine& machine, Block& block, int barrier);
void try_completing_cluster_barrier(Machine& machine, Cluster& cluster);

void try_completing_warpgroup_commit(Machine& machine, const Warp& member);

// warpgroups.cpp: the warps of a warpgroup must run the same series of warpgroup instructions. Two are the same if they
// have one `form`.
void note_warpgroup_instruction(Machine& machine, Warp& warp, const Actor& actor, std::uint64_t form);
void check_warpgroups_at_exit(Machine& machine, const Block& block);

// spinning.cpp: the lanes, of which some have polled, have just gone back to the head of a loop.
void pause_spinning(Machine& machine, Warp& warp, const Actor& branch);
// A guess, since the loop may also count or look elsewhere: such a warp goes last, but it does go.
bool polls_in_vain(const Machine& machine, const Warp& warp);
std::uint64_t clock_of(const Machine& machine);

// gathering.cpp: runs the warp-wide instructions whose lanes have all come.
void run_gathered(Machine& machine, Warp& warp);

// transfers.cpp
void start_transfer(Machine& machine, Warp& warp, Transfer transfer);
void land_transfer(Machine& machine, Warp& warp, std::size_t index);
// Those of `agent` that the lanes issued up to `through`. For Agent::BulkRead, only their sources are read.
void land_transfers(Machine& machine, Warp& warp, Agent agent, Mask lanes, Time through);
void arrive_at_mbarrier(Machine& machine, const Actor& actor, Place place, std::uint32_t count);
void try_completing_phase(Machine& machine, Place place, Mbarrier& mbarrier);
Fault wrong_expected_bytes(Place place, const Mbarrier& mbarrier);

// deadlock.cpp: reports why no thread can go on.
void diagnose_deadlock(Machine& machine);
// The same, for blocks that fill the GPU while others have yet to start.
Fault lack_of_room(const Machine& machine);

}  // namespace fenceline::interpreter

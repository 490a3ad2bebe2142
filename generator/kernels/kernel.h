// A self-checking kernel, described as the parts that it runs one after another.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "generator/kernels/code.h"
#include "support/launch_shape.h"

namespace fenceline::kernels {

// How tiles move, and how their arrival is signalled.
enum class Transport {
  Plain,      // loads and stores
  Groups,     // cp.async with commit_group and wait_group
  Mbarrier,   // cp.async that completes on an mbarrier
  BulkLoad,   // cp.async.bulk into shared memory
  Tensor,     // the same through a tensor map, which the kernel builds
  BulkStore,  // cp.async.bulk out of shared memory
};

// Whose slot of a tile each thread reads.
enum class Mapping { Identity, Transposed, Rotated, Swizzled, Broadcast, Random };

inline constexpr std::array kMappings = {Mapping::Identity, Mapping::Transposed, Mapping::Rotated,
                                         Mapping::Swizzled, Mapping::Broadcast,  Mapping::Random};

std::string_view to_string(Mapping mapping);

// How far a tile's words travel from the thread that copies them, in growing order.
enum class Reach { Nobody, OwnThread, OwnWarp, WholeBlock };

enum class Meeting { Block, Named, Vote, Mbarrier, Cluster, Warp, None };

// One statement of a schedule. It concerns the tile k of its loop, and one that fills a stage the tile being fetched.
enum class Step {
  Fetch,
  Commit,
  Wait,         // for the group of tile k, after the fetch
  WaitEarly,    // the same before the fetch
  WaitLoosely,  // leaves one group too many
  WaitNewest,
  WaitAll,
  Meet,
  WarpSync,
  Consume,
  ProxyFence,
  LeaderFences,
  ArriveAfterCopies,
  ArriveFull,
  WaitFull,
  LeaderWaitsFull,
  WaitForParityZero,
  WaitEmpty,
  Release,
  LaneReleases,  // for its warp
  SignalFull,    // these four are named barriers between the two roles
  AwaitFull,
  SignalEmpty,
  AwaitEmpty,
  Produce,
  Send,
  WaitRead,
  WaitAllRead,
  WaitWritten,
  ReadBack,
};
using Steps = std::vector<Step>;

// The prologue fetches the first stages - 1 tiles, and the epilogue consumes as many. With a `producer` loop, which the
// last warp runs for every tile, the other warps run `loop` for every tile.
struct Schedule {
  Steps prologue;
  Steps loop;
  Steps epilogue;
  Steps closing;
  Steps producer;
};

// Tiles go through shared memory, and every word that is read is verified.
struct Stream {
  Transport transport = Transport::Groups;
  Schedule schedule;
  Mapping mapping = Mapping::Identity;
  Meeting meeting = Meeting::Block;
  int stages = 2;
  int tiles = 3;  // in each round
  int buffers = 1;
  int slot_bytes = 4;       // what one thread copies or reads of each tile
  bool is_ragged = false;   // the input ends inside the last tile
  bool predicated = false;  // only some threads copy, and all read
  bool multiplies = false;  // it is read by wgmma

  bool has_roles() const { return !schedule.producer.empty(); }
  bool has_copier_threads() const;
  Reach reach() const;
};

// Blocks pass data to each other.
struct Exchange {
  enum class Kind {
    Flag,     // each to its neighbour
    Counter,  // a barrier of the grid
    Ticket,   // all to the last that arrives
    Lock,
    Push,  // to a peer's shared memory
    Pull,
  };
  // How a side orders its data against its signal.
  enum class Side { Ordered, Fenced, PollThenAcquire, BlockFenced, Relaxed };

  Kind kind = Kind::Flag;
  Side release = Side::Ordered;
  Side acquire = Side::Ordered;
  bool meets_first = true;  // the block passes a barrier before its leader signals
  bool meets_after = true;
};

using Part = std::variant<Stream, Exchange>;

struct Kernel {
  std::string name;
  std::string entry = "generated";
  std::vector<std::string> remarks;
  Extent block{64};
  int blocks = 1;
  int cluster = 1;
  int rounds = 1;  // of a loop round all the parts
  bool keeps_loops = true;
  std::vector<Part> parts;
  std::string fault;  // empty if it is right by construction, which is decided without the checker
};

Code code_of(const Kernel& kernel);

}  // namespace fenceline::kernels

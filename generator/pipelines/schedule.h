// The orders in which a pipeline may copy, wait, synchronize and read, right and wrong, as tables of CUDA statements.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace fenceline::pipelines {

// How tiles move, and how their arrival is signalled.
enum class Transport {
  Groups,     // cp.async with commit_group and wait_group
  Mbarrier,   // cp.async that completes on an mbarrier
  BulkLoad,   // cp.async.bulk into shared memory
  BulkStore,  // cp.async.bulk out of shared memory
};

// The readers for which a schedule is right, in order of growing reach.
enum class Reach { Nobody, OwnThread, OwnWarp, WholeBlock };

using Statements = std::vector<std::string_view>;

// The prologue runs for the first kAhead tiles and the epilogue for the last; `k` is the tile.
struct Schedule {
  std::string_view name;
  std::string_view summary;
  Transport transport = Transport::Groups;
  Reach reach = Reach::Nobody;
  int least_stages = 1;
  Statements prologue;
  Statements loop;
  Statements epilogue;
  Statements closing;
};

// How two blocks tell each other that their results are ready.
struct Handoff {
  std::string_view name;
  std::string_view summary;
  bool is_right = false;
  Statements by_leader;
  bool meets_first = true;  // the block passes a barrier before its leader signals
};

std::span<const Schedule> schedules();
std::span<const Handoff> handoffs();

}  // namespace fenceline::pipelines

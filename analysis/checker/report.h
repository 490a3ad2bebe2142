// What the checker found in one launch. A report owns its text, so it outlives the module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diagnose/finding.h"
#include "analysis/interpreter/launch.h"
#include "support/launch_shape.h"

namespace fenceline::checker {

using namespace diagnose;
using diagnose::to_string;

enum class Verdict { Clean, Hazard, Inconclusive };

std::string_view to_string(Verdict verdict);
// As an option takes it: "96,2".
std::string to_string(const Extent& extent);

// What a clean verdict rests on.
struct Caveat {
  enum class Topic { DependsOnBuffer, NeverExecuted, OtherLaunches, StartsAtZero, Schedules, DeviceSize };

  Topic topic = Topic::NeverExecuted;
  std::string message;
  std::vector<Site> sites;
};

// Why there is no verdict.
struct Doubt {
  // Under a Guess the launch ran to its end, but the verdict depends on something that it leaves out.
  enum class Cause { UnknownInstruction, UnknownValue, Budget, Guess };

  Cause cause = Cause::Budget;
  std::string message;
  std::optional<Site> site;
};

// A finding that holds only under a condition: "with --grid 4". The request names the option that settles it.
Doubt doubt_from(const Finding& finding, std::string_view condition, std::string_view request);

struct BufferUse {
  std::string name;    // as the launch gave it, or "arg N" or "arg N+OFFSET"
  int parameter = -1;  // the first argument that points to it
  std::size_t parameter_offset = 0;
  std::uint64_t read_end = 0;  // one past the highest byte touched; 0 if none was
  std::uint64_t written_end = 0;
};

// An instruction that ran, for whoever looks for a place to put a barrier.
struct Executed {
  int function = 0;
  int instruction = 0;
  std::uint64_t threads = 0;  // how often a thread reached it, whatever its guard said, in the first schedule
};

struct Statistics {
  int schedules = 0;
  std::uint64_t steps = 0;            // warp instructions, over all schedules
  std::uint64_t blocks_left_out = 0;  // of the first run, each proved to behave like one that ran
  std::uint64_t accesses = 0;         // to shared and global memory
  std::uint64_t shadow_bytes = 0;     // at its peak
  std::uint64_t touched_bytes = 0;
  // Of data in the first block's shared memory that was replaced unread: the least in any run on zeros that ended.
  std::optional<std::uint64_t> unread_bytes;
};

struct Report {
  Verdict verdict = Verdict::Clean;  // a hazard outranks a doubt
  std::string kernel;
  LaunchShape shape;  // with the defaults filled in; shared_bytes is what was touched, unless it was given
  std::uint32_t multiprocessors = 0;  // of the GPU that was assumed
  std::vector<Finding> hazards;
  std::vector<Finding> notes;
  std::vector<Caveat> caveats;
  std::vector<Doubt> doubts;
  std::vector<BufferUse> buffers;                    // with zeros for the contents that were not given
  std::vector<interpreter::BufferContents> witness;  // the contents, other than zeros, that showed the first hazard
  std::vector<std::string> variables_used;           // of the module, in any run
  std::vector<Executed> executed;
  Statistics statistics;

  // Whatever it leaves open, no thread was halted.
  bool ran_to_its_end() const;
};

}  // namespace fenceline::checker

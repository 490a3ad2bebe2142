// Runs one launch of a Program on one schedule.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/interpreter/memory.h"
#include "analysis/interpreter/occupancy.h"
#include "analysis/interpreter/program.h"
#include "analysis/trace/observer.h"
#include "support/launch_shape.h"

namespace fenceline::interpreter {

struct Guesses;
class Exemplars;

struct Schedule {
  enum class Turns : std::uint8_t { Forward, Backward, Random, Ranked };
  enum class Landing : std::uint8_t { Late, Early, Random };

  // Except under Random, a warp runs until it must wait. Ranked gives each turn to the first warp that can run, in an
  // order drawn once: a chain of flags that no one polls needs its warps to run one after the other.
  Turns turns = Turns::Forward;
  Landing landing = Landing::Late;
  std::uint64_t seed = 1;
  std::uint32_t switch_odds = 1;        // random turns end at one in this many strong accesses and synchronizations
  std::uint32_t resident_clusters = 1;  // more start whenever these cannot go on
  bool refuses_first_wait = false;      // try_wait and test_wait fail once before each success
  bool outlasts_polls = false;          // a loop that counts its polls keeps the turn, so that it may give up
  // For the simulator: a copy moves its data when it lands, turns also end at weak accesses, approximate results
  // count as known, and only what would stop a GPU is a fault.
  bool simulates = false;
  // When the observer is asked for an older value than the one that a strong load would find.
  Staleness staleness = Staleness::Never;
  std::vector<std::uint64_t> only_clusters;  // if any, the others do not run
  // For some shuffles, by op: what a lane gets from one that takes no part.
  std::map<std::uint32_t, std::uint32_t> absent_lanes;
};

struct Limits {
  std::uint64_t steps = 0;
  std::uint64_t memory_bytes = 0;
  Occupancy occupancy;
  std::function<void(std::uint64_t steps, std::uint64_t blocks_begun)> on_progress;  // about once a second
};

// What is wrong with the kernel whatever orders its accesses.
struct Fault {
  enum class Kind : std::uint8_t {
    InvalidAccess,
    DivergentBarrier,
    Deadlock,
    WrongParity,
    WrongExpectedBytes,
    MbarrierMisuse,
    RegistersInFlight,
    MissingWgmmaFence,
    BarrierMisuse,
    RegisterPool,
    NotResident,
    TensorMemoryMisuse,
    CancelMisuse,
  };

  Kind kind = Kind::Deadlock;
  std::string detail;  // reads on from the actor's instruction: "waits for ever: ..."
  Actor actor;
  std::optional<Actor> other;
  Place place = 0;
  std::optional<std::uint32_t> right_bytes;  // what the expect_tx should have said
  bool stopped_threads = false;
  bool needs_guess = false;  // guessed contents led the thread there, or gave it the address
};

// Why some threads could not be run to their end.
struct Halt {
  // UnfitContents: what was guessed is no input of this kernel, as it fails an assertion or indexes past an array.
  enum class Cause : std::uint8_t { UnknownInstruction, UnknownValue, Budget, Trap, UnfitContents };

  Cause cause = Cause::Budget;
  std::string message;
  std::optional<std::uint32_t> op;
};

struct Outcome {
  std::vector<Fault> faults;
  std::vector<Halt> halts;
  std::uint64_t steps = 0;
  std::uint64_t peak_bytes = 0;  // as the budget counts them
  Time end_time = 0;
  bool blocks_waited_for_blocks = false;  // that had not started
  bool is_stuck = false;                  // the last fault says why
  bool was_cut_short = false;             // by the observer
  bool schedule_can_matter = false;       // an mbarrier or a barrier over part of a block was used

  struct Coverage {
    std::uint64_t reached = 0;  // by this many threads
    bool ran = false;           // with a true guard
    bool steered_by_buffer = false;
    Tag steered_by = 0;  // the guesses that its guard, or its choice of a target, rests on
    std::uint8_t comparisons_noted = 0;
    std::uint32_t polls_outlasted = 0;  // at the branch of a polling loop
    bool may_give_up_later = false;     // it was still counting when it had to let others go first

    void add(const Coverage& more) {
      reached += more.reached;
      ran |= more.ran;
      steered_by_buffer |= more.steered_by_buffer;
      steered_by |= more.steered_by;
      may_give_up_later |= more.may_give_up_later;
    }
  };
  std::vector<Coverage> coverage;  // for each op
  Tag steering_buffers = 0;
  std::uint32_t shared_end = 0;  // one past the highest shared address touched
  std::string printed;           // by printf, in the simulator
};

// The parameters are already in `memory`. Throws InputError if a missing one reaches a branch or an address.
// With `exemplars`, which need `guesses`, the outcome holds only if they have not given up after leaving some out.
Outcome run(const Program& program, const LaunchShape& shape, Memory& memory, const Schedule& schedule,
            const Limits& limits, Observer* observer = nullptr, const Numbering& numbering = {},
            Guesses* guesses = nullptr, Exemplars* exemplars = nullptr);

}  // namespace fenceline::interpreter

// A launch that runs in turns, so that others can run beside it in the same memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "analysis/interpreter/run.h"

namespace fenceline::interpreter {

class RunningGrid {
 public:
  // Waiting: only a write from outside can help it.
  enum class State : std::uint8_t { Busy, Waiting, Ended };

  // As for `run`. It keeps the parameters that are in `memory` now, and puts them back for each turn. Grids that are
  // alive at once must be numbered apart.
  RunningGrid(const Program& program, const LaunchShape& shape, Memory& memory, const Schedule& schedule,
              const Limits& limits, Observer* observer = nullptr, const Numbering& numbering = {},
              Guesses* guesses = nullptr, Exemplars* exemplars = nullptr);
  RunningGrid(RunningGrid&&) noexcept;
  ~RunningGrid();

  // Runs until it ends, or has polled or computed for a while. Its time goes on from `now`, if that is later.
  State advance(bool others_wrote, Time now = 0);
  // Whether its last turn did something that another grid could see.
  bool has_written() const;
  Time time() const;
  // The instruction that made an unknown value.
  std::string origin_of(Tag tag) const;
  // Runs what is left of it alone, so one that is Waiting hangs.
  Outcome finish(Time now = 0);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace fenceline::interpreter

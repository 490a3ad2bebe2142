// One launch in the interpreter, on the one schedule that gives the program its results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/interpreter/running_grid.h"
#include "runner/stand_in/status.h"
#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

struct KernelEnd {
  Status status = Status::Success;
  std::string reason;  // of a failure
  std::string printed;
};

class KernelRun {
 public:
  enum class Turn : std::uint8_t { Ended, WentOn, Stalled };

  // Launches that run side by side need numbers of their own, from `first` on.
  KernelRun(const KernelWork& work, int device, const interpreter::Numbering& first);
  KernelRun(const KernelRun&) = delete;
  KernelRun& operator=(const KernelRun&) = delete;

  Turn take_turn();
  // Runs what is left with no help from outside, so a stalled kernel gives up or is found to hang.
  KernelEnd finish();
  const interpreter::Numbering& next_numbers() const { return next_numbers_; }

 private:
  KernelEnd end_of(interpreter::Outcome outcome) const;
  void note_lost_result();

  const interpreter::Program& program_;
  interpreter::Memory& memory_;
  interpreter::Numbering next_numbers_;
  std::uint64_t steps_ = 0;
  std::optional<std::uint64_t> last_step_;  // once it is alone
  interpreter::Tag lost_tag_ = 0;
  std::optional<interpreter::RunningGrid> grid_;
};

}  // namespace fenceline::runner::stand_in

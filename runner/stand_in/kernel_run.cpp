#include "runner/stand_in/kernel_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/interpreter/failure.h"
#include "runner/stand_in/code.h"
#include "runner/stand_in/heap.h"
#include "runner/stand_in/launches.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr std::uint64_t kMostSteps = 1'000'000'000;
constexpr std::uint64_t kStepsToGiveUp = 1 << 23;
constexpr std::uint64_t kMostInterpreterBytes = std::uint64_t{8} << 30;
constexpr int kQuietTurnsOfStall = 16;

struct NeverGivesUp {};

void write_parameters(const interpreter::Program& program, const recording::Launch& launch,
                      interpreter::Memory& memory) {
  std::uint64_t& end = memory.regions()[interpreter::kParameterRegion].bytes;
  end = 0;
  for (std::size_t index = 0; index < launch.parameters.size(); ++index) {
    const std::uint32_t offset = program.parameters[index].offset;
    memory.write(interpreter::region_base(interpreter::kParameterRegion) + offset,
                 std::as_bytes(std::span(launch.parameters[index])), 0);
    end = offset + launch.parameters[index].size();
  }
}

Status status_of(interpreter::Failure::Kind kind) {
  using enum interpreter::Failure::Kind;
  switch (kind) {
    case InvalidAccess: return Status::IllegalAddress;
    case Assertion: return Status::Assert;
    case Hang: return Status::LaunchTimeout;
    case Other: return Status::LaunchFailure;
    case NotFollowed: break;
  }
  return Status::NotSupported;
}

}  // namespace

KernelRun::KernelRun(const KernelWork& work, int device, const interpreter::Numbering& first)
    : program_(work.kernel->module->program(work.kernel->name, device)), memory_(the<Heap>().memory_of(device)) {
  const LaunchShape& shape = work.launch.shape;
  const std::uint64_t warps = (shape.block.count() + interpreter::kWarpSize - 1) / interpreter::kWarpSize;
  next_numbers_ = {static_cast<std::uint32_t>(first.block + shape.grid.count()),
                   static_cast<std::uint32_t>(first.warp + shape.grid.count() * warps)};
  const auto on_progress = [this](std::uint64_t steps, std::uint64_t /*blocks*/) {
    steps_ = steps;
    if (last_step_ && steps > *last_step_) throw NeverGivesUp{};
  };
  write_parameters(program_, work.launch, memory_);
  grid_.emplace(program_, shape, memory_,
                interpreter::Schedule{.landing = interpreter::Schedule::Landing::Early, .simulates = true},
                interpreter::Limits{kMostSteps, kMostInterpreterBytes, occupancy_of(program_, shape), on_progress},
                nullptr, first);
}

void KernelRun::note_lost_result() { lost_tag_ = interpreter::merge(lost_tag_, memory_.take_lost_tag()); }

// The host may have written since the last turn, unseen.
KernelRun::Turn KernelRun::take_turn() {
  using enum interpreter::RunningGrid::State;
  for (int turn = 0; turn < kQuietTurnsOfStall; ++turn) {
    const interpreter::RunningGrid::State state = grid_->advance(turn == 0);
    note_lost_result();
    if (state == Ended) return Turn::Ended;
    if (grid_->has_written()) break;
    if (state == Waiting) return Turn::Stalled;
  }
  return Turn::WentOn;
}

KernelEnd KernelRun::finish() {
  last_step_ = steps_ + kStepsToGiveUp;
  try {
    interpreter::Outcome outcome = grid_->finish();
    note_lost_result();
    return end_of(std::move(outcome));
  } catch (const NeverGivesUp&) {
    return {Status::LaunchTimeout, "it waits for something that nothing does"};
  }
}

KernelEnd KernelRun::end_of(interpreter::Outcome outcome) const {
  if (const std::optional<interpreter::Failure> failure = interpreter::failure_of(program_, outcome))
    return {status_of(failure->kind), failure->message, std::move(outcome.printed)};
  if (lost_tag_ == 0) return {.printed = std::move(outcome.printed)};
  return {Status::NotSupported,
          fmt::format("it stores the result of {}, which is not computed", grid_->origin_of(lost_tag_)),
          std::move(outcome.printed)};
}

}  // namespace fenceline::runner::stand_in

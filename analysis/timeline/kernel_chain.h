// The timeline of some kernels: in one stream, each launched as a programmatic dependent of the one before; or side by
// side, after others that set memory up. The last is judged, alone and against the others. Buffers are shared by name,
// so "arg 0" of two launches is one buffer unless they name theirs.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "analysis/interpreter/binding.h"
#include "analysis/interpreter/kernel_grid.h"
#include "analysis/interpreter/occupancy.h"
#include "analysis/interpreter/run.h"
#include "analysis/race/detector.h"

namespace fenceline::timeline {

struct KernelLaunch {
  const ptx::Module* module = nullptr;
  interpreter::Launch launch;
};

// Either of the first two excludes the last.
struct Company {
  std::span<const KernelLaunch> setup;   // each ends before the next begins
  std::span<const KernelLaunch> beside;  // those that run the judged kernel are judged with it
  std::span<const KernelLaunch> earlier;
};

// A kernel with its arguments, ready to run.
struct BoundKernel {
  BoundKernel(const ptx::Module& module, const interpreter::Launch& launch, const std::vector<trace::Place>& variables);

  const interpreter::Launch& launch;
  std::vector<trace::Place> variables;
  interpreter::Program program;
  interpreter::Binding binding;
  LaunchShape shape;
  interpreter::Occupancy occupancy;
};

class KernelChain {
 public:
  // Puts the variables of the modules in `memory`. The launches must outlive it.
  KernelChain(const Company& company, const ptx::Module& module, const interpreter::Launch& last,
              interpreter::Memory& memory);
  KernelChain(const KernelChain&) = delete;

  // Both by launch.
  const std::deque<BoundKernel>& kernels() const { return kernels_; }
  const std::deque<interpreter::KernelGrid>& grids() const { return grids_; }

  // Makes the buffers of all the kernels, and leaves the parameters of the one that runs first.
  void prepare(interpreter::Buffers& buffers) const;
  // `run_kernel` runs one under the detector, and returns the time at its end.
  using RunKernel = std::function<trace::Time(const BoundKernel&, const trace::Numbering&)>;
  void run(interpreter::Buffers& buffers, race::Detector& detector, const RunKernel& run_kernel) const;

  // The rest takes the place of `run` where there is a setup or a launch beside.
  bool runs_side_by_side() const { return setups_ != 0 || grids_.back().has_peers; }
  struct Stage {
    interpreter::Memory& memory;
    interpreter::Buffers& buffers;
    const interpreter::Schedule& schedule;
    interpreter::Limits limits;  // of each
    race::Detector* detector = nullptr;
    std::vector<race::Moorings> moorings;  // from `moor`, if there is a detector
    interpreter::Guesses* guesses = nullptr;
  };
  std::vector<race::Moorings> moor(race::Ordering& ordering) const;
  // By launch. The last outcome also holds those of the others that are judged.
  std::vector<interpreter::Outcome> run_side_by_side(const Stage& stage) const;

 private:
  std::size_t setups_;
  std::deque<BoundKernel> kernels_;
  std::deque<interpreter::KernelGrid> grids_;
};

}  // namespace fenceline::timeline

#include "analysis/timeline/kernel_chain.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "analysis/timeline/timeline.h"

namespace fenceline::timeline {

BoundKernel::BoundKernel(const ptx::Module& module, const interpreter::Launch& launch,
                         const std::vector<trace::Place>& variables)
    : launch(launch),
      variables(variables),
      program(interpreter::link(module, module.kernel(launch.kernel), variables)),
      binding(interpreter::bind_arguments(*program.kernel, launch)),
      shape(interpreter::shape_of(program, launch)),
      occupancy(interpreter::occupancy_of(program, launch, shape)) {}

KernelChain::KernelChain(const Company& company, const ptx::Module& module, const interpreter::Launch& last,
                         interpreter::Memory& memory)
    : setups_(company.setup.size()) {
  std::map<std::pair<const ptx::Module*, std::uint32_t>, std::vector<trace::Place>> variables;
  const auto bind = [&](const ptx::Module& own, const interpreter::Launch& launch) {
    const auto [loaded, is_new] = variables.try_emplace({&own, launch.device});
    if (is_new) loaded->second = interpreter::load_variables(own, memory);
    kernels_.emplace_front(own, launch, loaded->second);
  };
  bind(module, last);
  for (const std::span<const KernelLaunch> others : {company.earlier, company.beside, company.setup}) {
    for (const KernelLaunch& each : std::views::reverse(others)) bind(*each.module, each.launch);
  }
  const bool spans_devices =
      std::ranges::any_of(company.beside, [&](const KernelLaunch& each) { return each.launch.device != last.device; });

  trace::Numbering next;
  for (const BoundKernel& kernel : kernels_) {
    trace::Grid& grid = grids_.emplace_back(kernel.program, kernel.shape);
    grid.launch = grids_.size() - 1;
    grid.has_peers = !company.beside.empty() && grid.launch >= setups_;
    grid.is_judged =
        grid.has_peers ? kernel.program.kernel == kernels_.back().program.kernel : &kernel == &kernels_.back();
    grid.device = kernel.launch.device;
    if (spans_devices) grid.widest_scope = trace::Scope::Sys;
    grid.first = next;
    next.block += grid.blocks;
    next.warp += grid.blocks * grid.warps_per_block();
  }
}

void KernelChain::prepare(interpreter::Buffers& buffers) const {
  for (const BoundKernel& kernel : kernels_) buffers.fill(kernel.launch.buffers, kernel.variables);
  for (const BoundKernel& kernel : std::views::reverse(kernels_))
    buffers.set_parameters(kernel.program, kernel.binding);
}

void KernelChain::run(interpreter::Buffers& buffers, race::Detector& detector, const RunKernel& run_kernel) const {
  Timeline timeline;
  trace::Time time = 0;
  for (const trace::Grid& grid : grids_) {
    const int index = timeline.enqueue({.is_kernel = true, .is_programmatic = true}, detector.ordering());
    timeline.try_to_begin(index, detector.ordering());
    const Task& task = timeline[index];
    race::Moorings moorings{task.begun, task.ended};
    if (task.prerequisite) moorings.prerequisite = timeline[*task.prerequisite].ended;
    detector.begin(grid, moorings);
    const BoundKernel& kernel = kernels_[index];
    if (index > 0) buffers.set_parameters(kernel.program, kernel.binding);
    time = run_kernel(kernel, {grid.first.block, grid.first.warp, time});
    timeline.finish(index, detector.ordering());
  }
}

}  // namespace fenceline::timeline

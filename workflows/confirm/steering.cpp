#include "workflows/confirm/steering.h"

#include <algorithm>

#include "runner/kernels/replica_memory.h"

namespace fenceline::workflows {
namespace {

Kernel with_random_contents(Kernel kernel, const runner::BufferPlan& buffer, Random& random) {
  std::vector<interpreter::BufferContents>& buffers = kernel.launch.buffers;
  auto given = std::ranges::find(buffers, buffer.name, &interpreter::BufferContents::name);
  if (given == buffers.end()) given = buffers.insert(given, {.name = buffer.name});
  given->contents = runner::input_pattern(buffer.bytes, random);
  return kernel;
}

bool stays_within(const runner::LaunchPlan& plan, const checker::Report& report) {
  return std::ranges::all_of(report.buffers, [&](const checker::BufferUse& use) {
    const auto planned = std::ranges::find(plan.buffers, use.name, &runner::BufferPlan::name);
    if (planned == plan.buffers.end()) return true;  // a variable of the module
    return std::max(use.read_end, use.written_end) <= planned->bytes && (planned->is_written || use.written_end == 0);
  });
}

}  // namespace

void mark_steering_buffers(runner::LaunchPlan& plan, const Kernel& kernel, const checker::Report& report) {
  if (std::ranges::count(report.caveats, checker::Caveat::Topic::DependsOnBuffer, &checker::Caveat::topic) == 0) return;
  Random random(1);
  Kernel filled = kernel;
  for (runner::BufferPlan& buffer : plan.buffers) {
    if (!buffer.takes_pattern()) continue;
    Kernel trial = with_random_contents(filled, buffer, random);
    // A buffer that is also written may be a flag or a ticket, which random contents could keep from ever matching.
    buffer.steers = buffer.is_written;
    if (buffer.steers) continue;
    const checker::Report changed = check_kernel(trial);
    buffer.steers = changed.verdict != report.verdict || !changed.doubts.empty() || !stays_within(plan, changed);
    if (!buffer.steers) filled = std::move(trial);
  }
}

}  // namespace fenceline::workflows

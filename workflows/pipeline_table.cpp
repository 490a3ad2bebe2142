#include "workflows/pipeline_table.h"

#include <span>

#include "support/parallel.h"
#include "workflows/check/kernel.h"
#include "workflows/self_check.h"

namespace fenceline::workflows {
namespace {

using results::ScheduleCell;
using results::ScheduleRow;

ScheduleCell checked_cell(std::string_view column, const pipelines::Pipeline& pipeline) {
  const checker::Report report = check_pipeline(pipeline);
  ScheduleCell cell{column, name_of(pipeline), report.verdict};
  const std::vector<checker::Finding>& findings = report.hazards.empty() ? report.notes : report.hazards;
  for (const checker::Finding& finding : findings) cell.kinds.insert(to_string(finding.kind));
  return cell;
}

ScheduleRow checked_row(const pipelines::Schedule& schedule) {
  ScheduleRow row{schedule.name};
  for (const pipelines::Mapping mapping : pipelines::kMappings) {
    row.cells.push_back(checked_cell(to_string(mapping), {.schedule = &schedule, .mapping = mapping, .stages = 3}));
  }
  if (has_copier_threads(schedule)) {
    row.cells.push_back(checked_cell("predicated", {.schedule = &schedule, .stages = 3, .predicated = true}));
  }
  return row;
}

}  // namespace

checker::Report check_pipeline(const pipelines::Pipeline& pipeline) {
  const KernelSource source = generated_source(kernel_of(pipeline), kernels::Language::Ptx);
  return check_kernel(load_kernel(source, launches_for(source, {}).front()));
}

std::vector<ScheduleRow> schedule_table(const std::function<void(std::string_view schedule)>& progress) {
  const std::span<const pipelines::Schedule> schedules = pipelines::schedules();
  std::vector<ScheduleRow> table;
  in_parallel(
      schedules.size(), [&](std::size_t index) { return checked_row(schedules[index]); },
      [&](std::size_t index, std::future<ScheduleRow>& row) {
        progress(schedules[index].name);
        table.push_back(row.get());
      });
  return table;
}

}  // namespace fenceline::workflows

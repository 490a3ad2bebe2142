// Which schedule is safe for which mapping, as the checker finds it.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "analysis/checker/report.h"
#include "generator/pipelines/pipeline.h"
#include "results/schedule_table.h"

namespace fenceline::workflows {

checker::Report check_pipeline(const pipelines::Pipeline& pipeline);

// Checks a three-stage pipeline for each cell.
std::vector<results::ScheduleRow> schedule_table(const std::function<void(std::string_view schedule)>& progress);

}  // namespace fenceline::workflows

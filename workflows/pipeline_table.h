// Which schedule is safe for which mapping, as the checker finds it.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/checker/report.h"
#include "generator/pipelines/pipeline.h"

namespace fenceline::workflows {

struct ScheduleCell {
  std::string_view column;  // a mapping, or "predicated"
  std::string test;
  checker::Verdict verdict = checker::Verdict::Inconclusive;
  std::set<std::string_view> kinds;  // of its hazards, or else of its notes
};

struct ScheduleRow {
  std::string_view schedule;
  std::vector<ScheduleCell> cells;
};

// Compiles it and checks the launch in its header. Throws Unavailable without a CUDA compiler.
checker::Report check_pipeline(const pipelines::Pipeline& pipeline);

// Checks a three-stage pipeline for each cell.
std::vector<ScheduleRow> schedule_table(const std::function<void(std::string_view schedule)>& progress);

nlohmann::ordered_json to_json(const ScheduleRow& row, const ScheduleCell& cell);

// A Markdown table, aligned to read as plain text too.
std::string to_text(const std::vector<ScheduleRow>& table);

}  // namespace fenceline::workflows

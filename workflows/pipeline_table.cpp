#include "workflows/pipeline_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/parallel.h"
#include "workflows/check/kernel.h"

namespace fenceline::workflows {
namespace {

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

std::vector<std::string> row_words(const ScheduleRow& row, std::size_t columns) {
  std::vector<std::string> words = {std::string(row.schedule)};
  std::set<std::string_view> kinds;
  for (const ScheduleCell& cell : row.cells) {
    const bool noted = cell.verdict == checker::Verdict::Clean && !cell.kinds.empty();
    words.emplace_back(noted ? "note" : cell.verdict == checker::Verdict::Hazard ? "HAZARD" : to_string(cell.verdict));
    kinds.insert(cell.kinds.begin(), cell.kinds.end());
  }
  words.resize(columns - 1, "-");
  words.emplace_back();
  for (const std::string_view kind : kinds) words.back() += fmt::format("{}{}", words.back().empty() ? "" : ", ", kind);
  return words;
}

}  // namespace

checker::Report check_pipeline(const pipelines::Pipeline& pipeline) {
  const KernelSource source{name_of(pipeline) + ".cu", source_of(pipeline), true};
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

nlohmann::ordered_json to_json(const ScheduleRow& row, const ScheduleCell& cell) {
  return {{"test", cell.test},
          {"schedule", row.schedule},
          {"mapping", cell.column},
          {"verdict", to_string(cell.verdict)},
          {"kinds", cell.kinds}};
}

std::string to_text(const std::vector<ScheduleRow>& table) {
  std::vector<std::string> heading = {"schedule"};
  for (const pipelines::Mapping mapping : pipelines::kMappings) heading.emplace_back(to_string(mapping));
  heading.insert(heading.end(), {"predicated", "finding"});
  std::vector<std::vector<std::string>> lines = {heading, std::vector<std::string>(heading.size())};
  for (const ScheduleRow& row : table) lines.push_back(row_words(row, heading.size()));

  std::vector<std::size_t> widths(heading.size());
  for (std::size_t column = 0; column < widths.size(); ++column) {
    for (const auto& line : lines) widths[column] = std::max(widths[column], line[column].size());
    lines[1][column].assign(widths[column], '-');
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      text += fmt::format("| {:{}} ", line[column], widths[column]);
    }
    text += "|\n";
  }
  return text;
}

}  // namespace fenceline::workflows

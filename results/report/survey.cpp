#include "results/report/survey.h"

#include <algorithm>
#include <tuple>

namespace fenceline::results {
namespace {

// Calls `visit` with each run of points that agree on `key`.
template <typename Key, typename Visit>
void for_each_run_of(std::span<const SurveyPoint> points, Key SurveyPoint::* key, const Visit& visit) {
  while (!points.empty()) {
    const auto end =
        std::ranges::find_if(points, [&](const SurveyPoint& point) { return point.*key != points[0].*key; });
    visit(points.first(end - points.begin()));
    points = points.subspan(end - points.begin());
  }
}

void read_points(const Store& store, const Selection& selection, Survey& survey) {
  std::map<Id, int> night_of;
  for (int night = 0; night < std::ssize(survey.nights); ++night) night_of[survey.nights[night]] = night;
  const std::map<Id, int> gpu_of = selection.number_gpus(survey.gpus);
  Query row = store.database().query(R"sql(
    SELECT id, sweep, device, test, finished, 1.0 * sought / max(instances, 1),
           CASE WHEN forbidden > 0 THEN 0
                WHEN status = 'skipped' THEN 6
                WHEN status != 'ran' THEN 1
                WHEN instances = 0 OR unknown > 0 THEN 2
                WHEN sought > 0 OR sought_while_tuning > 0 THEN 3
                WHEN sought_verdict = 'forbidden' THEN 5
                ELSE 4 END
    FROM results)sql");
  while (row.next()) {
    if (!selection.has(row.integer(1), row.integer(2))) continue;
    const SurveyPoint point{.test = row.integer(3),
                            .result = row.integer(0),
                            .finished = row.real(4),
                            .rate = static_cast<float>(row.real(5)),
                            .gpu = gpu_of.at(row.integer(2)),
                            .night = night_of.at(row.integer(1)),
                            .standing = static_cast<Standing>(row.integer(6))};
    ++survey.totals[{point.night, point.gpu}][row.integer(6)];
    survey.points.push_back(point);
  }
}

}  // namespace

std::vector<SurveyCell> SurveyTest::cells() const {
  std::vector<SurveyCell> cells;
  for_each_run_of(points, &SurveyPoint::gpu, [&](std::span<const SurveyPoint> history) {
    SurveyCell& cell = cells.emplace_back(SurveyCell{history, &history.back()});
    for (const SurveyPoint& point : history) {
      if (point.standing == Standing::Forbidden) cell.shown = &point;
    }
  });
  return cells;
}

Survey survey_store(const Store& store, const Selection& selection) {
  Survey survey;
  for (const auto& entry : selection.sweeps) survey.nights.push_back(entry.first);
  std::ranges::sort(survey.nights, {}, [&](Id sweep) { return std::pair(selection.sweeps.at(sweep).started, sweep); });
  read_points(store, selection, survey);
  std::ranges::sort(survey.points, {},
                    [](const SurveyPoint& point) { return std::tuple(point.test, point.gpu, point.finished); });
  for_each_run_of(survey.points, &SurveyPoint::test, [&](std::span<const SurveyPoint> points) {
    SurveyTest& test = survey.tests.emplace_back(SurveyTest{.id = points[0].test, .points = points});
    for (const SurveyCell& cell : test.cells()) test.standing = std::min(test.standing, cell.shown->standing);
  });
  std::ranges::sort(survey.tests, {}, [](const SurveyTest& test) { return std::pair(test.standing, test.id); });
  return survey;
}

}  // namespace fenceline::results

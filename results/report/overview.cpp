#include "results/report/overview.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/hardware/rules.h"
#include "results/compare/comparison.h"
#include "results/store/summary.h"

namespace fenceline::results {
namespace {

constexpr std::size_t kChangesListedOfAKind = 200;
constexpr std::size_t kNamesListedForAReason = 4;
constexpr std::size_t kMostReasonsListed = 100;

// The GPUs on which some instance ended, in the sweeps of one name.
std::set<Gpu> working_gpus(const Store& store, const Selection& selection, const std::string& name) {
  Query ran =
      store.database().query("SELECT EXISTS (SELECT 1 FROM results WHERE sweep = ? AND device = ? AND instances > 0)");
  std::vector<Gpu> gpus;
  std::set<Gpu> working;
  for (const auto& [device, place] : selection.number_gpus(gpus)) {
    for (const auto& [id, sweep] : selection.sweeps) {
      if (sweep.name == name && ran.with(id, device).run() != 0) working.insert(gpus[place]);
    }
  }
  return working;
}

// Those that ran no test that night, though they had a part in it or ran the night before.
std::vector<std::string> idle_gpus(const Store& store, const std::string& name, const Selection& night,
                                   const Selection& before) {
  std::vector<Gpu> present;
  night.number_gpus(present);
  std::set<Gpu> idle = working_gpus(store, before, before.night_before);
  idle.insert(present.begin(), present.end());
  for (const Gpu& gpu : working_gpus(store, night, name)) idle.erase(gpu);
  std::vector<std::string> labels;
  labels.reserve(idle.size());
  for (const Gpu& gpu : idle) labels.push_back(gpu.label());
  return labels;
}

Record changes_record(const Comparison& comparison) {
  Record kinds = Record::object();
  for (const Change& change : comparison.changes()) {
    Record& kind = kinds[std::string(to_string(change.kind))];
    if (kind.is_null()) kind = {{"count", 0}, {"listed", Record::array()}};
    kind["count"] = kind["count"].get<std::uint64_t>() + 1;
    if (kind["listed"].size() < kChangesListedOfAKind) kind["listed"].push_back(comparison.record_of(change));
  }
  const Coverage& coverage = comparison.coverage();
  return {{"kinds", kinds},
          {"compared", coverage.compared},
          {"other_settings", coverage.other_settings},
          {"new", coverage.only_new}};
}

}  // namespace

Record last_night_record(const Store& store, const Selector& selector, const Selection& selection) {
  const Selection night = last_night_of(store, selector, selection);
  const Selection before = nights_before(store, selector, night);
  const std::string name = night.sweeps.empty() ? "" : night.sweeps.begin()->second.name;
  Record record{{"name", name},
                {"before", before.night_before},
                {"shortfalls", Record::array()},
                {"idle_gpus", idle_gpus(store, name, night, before)}};
  for (const auto& entry : night.sweeps) {
    const SweepExtent extent = extent_of_sweep(store, entry.first);
    if (!extent.is_complete()) record["shortfalls"].push_back(shortfall_text(extent));
  }
  if (before.sweeps.empty()) return record;
  record["changes"] = changes_record(Comparison(take_snapshot(store, before), take_snapshot(store, night)));
  return record;
}

Record sightings_record(const Store& store, const Survey& survey) {
  Query result = store.database().query(
      "SELECT coalesce(json_extract(details, '$.unseen_because'), '') FROM results "
      "WHERE id = ? AND sought_verdict = 'allowed'");
  using Counts = std::vector<std::uint64_t>;
  Counts seen(survey.gpus.size());
  std::map<std::string, Counts> unseen{{"", seen}};  // by rule
  for (const SurveyTest& test : survey.tests) {
    for (const SurveyCell& cell : test.cells()) {
      const SurveyPoint& point = *cell.shown;
      if (point.standing == Standing::Seen || point.standing == Standing::SeenInTuning) ++seen[point.gpu];
      if (point.standing == Standing::Unseen && result.with(point.result).next())
        ++unseen.try_emplace(result.text(0), survey.gpus.size()).first->second[point.gpu];
    }
  }
  Record record{{"seen", seen}, {"open", unseen[""]}, {"rules", Record::array()}};
  for (const auto& [rule, counts] : unseen | std::views::drop(1))
    record["rules"].push_back({{"rule", rule}, {"meaning", hardware::meaning_of(rule)}, {"counts", counts}});
  return record;
}

Record skipped_record(const Store& store, const Survey& survey) {
  Query reason = store.database().query("SELECT json_extract(details, '$.skipped') FROM results WHERE id = ?");
  std::map<std::string, std::set<Id>> tests_by_reason;
  for (const SurveyTest& test : survey.tests) {
    for (const SurveyCell& cell : test.cells()) {
      if (cell.shown->was_skipped && reason.with(cell.shown->result).next())
        tests_by_reason[reason.text(0)].insert(test.id);
    }
  }
  std::vector<std::pair<std::string, std::set<Id>>> groups(tests_by_reason.begin(), tests_by_reason.end());
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.second.size(); });
  Record record{{"count", groups.size()}, {"listed", Record::array()}};
  for (const auto& [text, tests] : groups | std::views::take(kMostReasonsListed)) {
    Record examples = Record::array();
    for (const Id id : tests | std::views::take(kNamesListedForAReason)) {
      const StoredTest test = store.test(id);
      examples.push_back({{"test", test.name}, {"hash", test.hash}});
    }
    record["listed"].push_back({{"reason", text}, {"count", tests.size()}, {"examples", examples}});
  }
  return record;
}

}  // namespace fenceline::results

#include "workflows/sweep/history.h"

#include <algorithm>

#include "litmus/parser.h"
#include "runner/litmus/experience.h"
#include "support/digest.h"
#include "support/error.h"

namespace fenceline::workflows {
namespace {

constexpr std::uint64_t kSightingsOfACommonOutcome = 1000;
constexpr std::size_t kMostSettingsOfRelatives = 3;

// Empty for a kernel.
std::string shape_of(const results::StoredTest& test) try {
  return test.language == "litmus" ? runner::shape_key(litmus::parse(test.text, test.name)) : "";
} catch (const InputError&) {
  return "";  // its run will say what is wrong
}

}  // namespace

void History::learn(const results::Store& store, const results::StoredDevice& device) {
  results::Query row = store.database().query(
      "SELECT t.name, t.hash, finished, sought, sought_while_tuning, settings, language, text "
      "FROM results CROSS JOIN tests t ON t.id = test "
      "WHERE device IN (SELECT id FROM devices WHERE backend = ? AND name = ?)",
      device.backend, device.name);
  std::unordered_map<std::uint64_t, std::string> shapes;
  while (row.next()) {
    const std::uint64_t test = digest_of({row.view(0), row.view(1)});
    Lesson& lesson = lessons_[test];
    const double finished = row.real(2);
    ++lesson.runs;
    lesson.last_run = std::max(lesson.last_run, finished);
    if (row.count(3) + row.count(4) == 0 || finished < lesson.last_exposure) continue;
    lesson.last_exposure = finished;
    lesson.settings = row.text(5);
    lesson.is_common = row.count(3) >= kSightingsOfACommonOutcome && !lesson.settings.empty();
    if (row.count(3) == 0) continue;  // only a trial saw it, under settings that were not kept
    const auto [shape, is_new] = shapes.try_emplace(test);
    if (is_new) shape->second = shape_of({row.text(0), row.text(1), row.text(6), row.text(7)});
    if (shape->second.empty()) continue;
    auto& rarest = rarest_[shape->second];
    rarest.emplace(row.count(3), lesson.settings);
    if (rarest.size() > kMostSettingsOfRelatives) rarest.erase(std::prev(rarest.end()));
  }
}

Lesson History::of(const results::StoredTest& test) const {
  const auto own = lessons_.find(digest_of({test.name, test.hash}));
  Lesson lesson = own == lessons_.end() ? Lesson() : own->second;
  if (rarest_.empty()) return lesson;
  if (const auto rarest = rarest_.find(shape_of(test)); rarest != rarest_.end()) {
    for (const auto& [count, settings] : rarest->second) lesson.of_relatives.push_back(settings);
  }
  return lesson;
}

}  // namespace fenceline::workflows

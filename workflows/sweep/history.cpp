#include "workflows/sweep/history.h"

#include <algorithm>

#include "support/digest.h"

namespace fenceline::workflows {
namespace {

constexpr std::uint64_t kSightingsOfACommonOutcome = 1000;
constexpr std::size_t kMostSettingsOfRelatives = 3;

std::string shape_of(std::string_view test) { return std::string(test.substr(0, test.find('+'))); }

}  // namespace

void History::learn(const results::Store& store, const results::StoredDevice& device) {
  results::Query row = store.database().query(
      "SELECT t.name, t.hash, finished, sought, sought_while_tuning, settings "
      "FROM results CROSS JOIN tests t ON t.id = test "
      "WHERE device IN (SELECT id FROM devices WHERE backend = ? AND name = ?)",
      device.backend, device.name);
  while (row.next()) {
    Lesson& lesson = lessons_[digest_of({row.view(0), row.view(1)})];
    const double finished = row.real(2);
    ++lesson.runs;
    lesson.last_run = std::max(lesson.last_run, finished);
    if (row.count(3) + row.count(4) == 0 || finished < lesson.last_exposure) continue;
    lesson.last_exposure = finished;
    lesson.settings = row.text(5);
    lesson.is_common = row.count(3) >= kSightingsOfACommonOutcome && !lesson.settings.empty();
    if (row.count(3) == 0) continue;  // only a trial saw it, under settings that were not kept
    auto& rarest = rarest_[shape_of(row.view(0))];
    rarest.emplace(row.count(3), lesson.settings);
    if (rarest.size() > kMostSettingsOfRelatives) rarest.erase(std::prev(rarest.end()));
  }
}

Lesson History::of(const results::StoredTest& test) const {
  const auto own = lessons_.find(digest_of({test.name, test.hash}));
  Lesson lesson = own == lessons_.end() ? Lesson() : own->second;
  if (const auto rarest = rarest_.find(shape_of(test.name)); rarest != rarest_.end()) {
    for (const auto& [count, settings] : rarest->second) lesson.of_relatives.push_back(settings);
  }
  return lesson;
}

}  // namespace fenceline::workflows

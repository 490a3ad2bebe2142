#include "analysis/timeline/precedence.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace fenceline::timeline {
namespace {

// A series that is missed costs only room.
constexpr std::size_t kMostSeriesTried = 16;

}  // namespace

Precedence::Precedence(Timeline timeline, race::Ordering ordering, Waits waits)
    : timeline_(std::move(timeline)),
      ordering_(std::move(ordering)),
      waits_(std::move(waits)),
      series_(timeline_.size()) {
  std::map<int, std::vector<int>> held_up;  // by the task that they wait for
  const auto settle = [&](int first) {
    for (std::vector<int> ready{first}; !ready.empty();) {
      const int task = ready.back();
      ready.pop_back();
      const Task::Phase before = timeline_[task].phase;
      if (const std::optional<int> awaited = advance(task)) held_up[*awaited].push_back(task);
      if (timeline_[task].phase == before) continue;
      if (const auto freed = held_up.extract(task))
        ready.insert(ready.end(), freed.mapped().begin(), freed.mapped().end());
    }
  };
  for (int task = 0; task < timeline_.size(); ++task) settle(task);
  for (int task = 0; task < timeline_.size(); ++task) {
    if (timeline_[task].phase == Task::Phase::Done) continue;
    waits_.erase(task);
    settle(task);
  }
}

race::Point Precedence::point_of(Moment moment) const {
  return moment.is_end ? timeline_[moment.task].ended : timeline_[moment.task].begun;
}

bool Precedence::has_ended_by(int task, Moment moment) const {
  return race::Ordering::has_mark(ordering_.past_of(point_of(moment)), series_[task], task + 1);
}

std::optional<int> Precedence::pass_waits(Moment moment) {
  const auto [first, last] = waits_.equal_range(moment.task);
  for (auto wait = first; wait != last; ++wait) {
    if (wait->second.is_before_start == moment.is_end) continue;
    const Moment awaited = wait->second.awaited;
    if (timeline_[awaited.task].phase < (awaited.is_end ? Task::Phase::Done : Task::Phase::Running))
      return awaited.task;
    ordering_.link(point_of(awaited), point_of(moment));
  }
  return std::nullopt;
}

std::optional<int> Precedence::advance(int index) {
  const Task& task = timeline_[index];
  if (task.phase == Task::Phase::Done) return std::nullopt;
  if (const std::optional<int> awaited = pass_waits({index})) return awaited;
  if (task.phase == Task::Phase::Queued && !timeline_.try_to_begin(index, ordering_)) {
    const auto open =
        std::ranges::find_if(task.after, [&](int each) { return timeline_[each].phase != Task::Phase::Done; });
    return open != task.after.end() ? *open : *task.prerequisite;
  }
  if (const std::optional<int> awaited = pass_waits({index, true})) return awaited;
  timeline_.finish(index, ordering_);
  series_[index] = choose_series(index);
  lasts_[series_[index]] = index;
  ordering_.mark(task.ended, series_[index], index + 1);
  return std::nullopt;
}

// Clocks grow with the number of series, so a task goes on with one that has ended before it.
std::uint32_t Precedence::choose_series(int index) {
  const Task& task = timeline_[index];
  const auto fits = [&](std::uint32_t series) {
    return lasts_[series] < index && has_ended_by(lasts_[series], {index, true});
  };
  std::vector<int> earlier = task.after;
  if (task.prerequisite) earlier.push_back(*task.prerequisite);
  for (const int each : earlier) {
    if (timeline_[each].phase == Task::Phase::Done && timeline_[each].stream == task.stream && fits(series_[each]))
      return series_[each];
  }
  for (std::size_t tried = 0; tried < std::min(lasts_.size(), kMostSeriesTried); ++tried) {
    if (fits(++next_tried_ % lasts_.size())) return next_tried_ % lasts_.size();
  }
  lasts_.push_back(index);
  return lasts_.size() - 1;
}

}  // namespace fenceline::timeline

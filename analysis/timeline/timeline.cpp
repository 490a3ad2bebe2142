#include "analysis/timeline/timeline.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fenceline::timeline {

int Timeline::enqueue(Work work, race::Ordering& ordering) {
  Task task{std::move(work), ordering.new_point(), ordering.new_point()};
  Tail& own = tails_[task.stream];
  if (task.is_programmatic && !own.tasks.empty() && tasks_[own.tasks.back()].is_kernel) {
    task.prerequisite = own.tasks.back();
  } else {
    task.after.insert(task.after.end(), own.tasks.begin(), own.tasks.end());
    own.tasks.clear();
  }
  own.tasks.push_back(size());
  add_legacy_order(task, own);
  tasks_.push_back(std::move(task));
  return size() - 1;
}

void Timeline::add_legacy_order(Task& task, Tail& own) {
  if (task.stream.kind == litmus::StreamKind::NonBlocking) return;
  const auto follow = [&](const Tail& tail) {
    task.after.insert(task.after.end(), tail.tasks.begin(), tail.tasks.end());
  };
  std::vector<StreamId>& ahead = ahead_of_legacy_[task.stream.device];
  if (task.stream.kind != litmus::StreamKind::Legacy) {
    follow(tails_[{.device = task.stream.device}]);
    if (std::exchange(own.precedes_legacy, false)) ahead.push_back(task.stream);
    return;
  }
  for (const StreamId& stream : std::exchange(ahead, {})) {
    follow(tails_[stream]);
    tails_[stream].precedes_legacy = true;
  }
}

std::vector<int> Timeline::all() const {
  std::vector<int> tasks(tasks_.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  return tasks;
}

std::vector<int> Timeline::in_stream(StreamId stream) const {
  std::vector<int> tasks = all();
  std::erase_if(tasks, [&](int task) { return tasks_[task].stream != stream; });
  return tasks;
}

// An event that was never recorded holds no work.
std::vector<int> Timeline::recorded(int event) const {
  const auto record = records_.find(event);
  return record == records_.end() ? std::vector<int>() : std::vector{record->second};
}

bool Timeline::are_done(const std::vector<int>& tasks) const {
  return std::ranges::all_of(tasks, [&](int task) { return tasks_[task].phase == Task::Phase::Done; });
}

bool Timeline::try_to_begin(int index, race::Ordering& ordering) {
  Task& task = tasks_[index];
  if (task.phase != Task::Phase::Queued || !are_done(task.after)) return false;
  if (task.prerequisite) {
    // launch_dependents publishes nothing, so the dependent knows only what its prerequisite began with.
    if (tasks_[*task.prerequisite].phase < (task.starts_late ? Task::Phase::Done : Task::Phase::Running)) return false;
    ordering.link(tasks_[*task.prerequisite].begun, task.begun);
  }
  for (const int earlier : task.after) ordering.link(tasks_[earlier].ended, task.begun);
  task.phase = Task::Phase::Running;
  return true;
}

// The end of a dependent kernel says nothing of its prerequisite.
void Timeline::finish(int task, race::Ordering& ordering) {
  ordering.link(tasks_[task].begun, tasks_[task].ended);
  tasks_[task].phase = Task::Phase::Done;
}

}  // namespace fenceline::timeline

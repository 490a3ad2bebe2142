#include "analysis/host/work_queue.h"

#include <numeric>

namespace fenceline::host {
namespace {

using litmus::StreamKind;

bool streams_take_turns(StreamId first, StreamId second) {
  if (first == second) return true;
  if (first.kind == StreamKind::NonBlocking || second.kind == StreamKind::NonBlocking) return false;
  return first.kind == StreamKind::Legacy || second.kind == StreamKind::Legacy;
}

}  // namespace

StreamId StreamId::of(const litmus::Test& test, int stream, int caller) {
  if (stream == litmus::kNone || test.streams[stream].kind == StreamKind::Legacy) return {};
  const StreamKind kind = test.streams[stream].kind;
  return {kind, kind == StreamKind::PerThread ? caller : stream};
}

int WorkQueue::push(Task task, bool programmatic) {
  const std::vector<int> own = in_stream(task.stream);
  const bool overlaps = programmatic && !own.empty() && tasks_[own.back()].is_kernel;
  if (overlaps) task.prerequisite = own.back();
  for (int earlier = 0; earlier < size(); ++earlier) {
    const StreamId stream = tasks_[earlier].stream;
    if (streams_take_turns(stream, task.stream) && !(overlaps && stream == task.stream)) task.after.push_back(earlier);
  }
  tasks_.push_back(std::move(task));
  return size() - 1;
}

std::vector<int> WorkQueue::all() const {
  std::vector<int> tasks(tasks_.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  return tasks;
}

std::vector<int> WorkQueue::in_stream(StreamId stream) const {
  std::vector<int> tasks = all();
  std::erase_if(tasks, [&](int task) { return tasks_[task].stream != stream; });
  return tasks;
}

bool WorkQueue::are_done(const std::vector<int>& tasks) const {
  return std::ranges::all_of(tasks, [&](int task) { return tasks_[task].phase == Task::Phase::Done; });
}

bool WorkQueue::try_to_begin(int index) {
  Task& task = tasks_[index];
  if (task.phase != Task::Phase::Queued || !are_done(task.after)) return false;
  if (task.prerequisite != litmus::kNone) {
    // launch_dependents publishes nothing, so the dependent knows only what its prerequisite began with.
    if (tasks_[task.prerequisite].phase < (task.starts_late ? Task::Phase::Done : Task::Phase::Running)) return false;
    task.begun.join(tasks_[task.prerequisite].begun);
  }
  for (const int earlier : task.after) task.begun.join(tasks_[earlier].ended);
  task.phase = Task::Phase::Running;
  return true;
}

void WorkQueue::digest(Digest& digest) const {
  digest.add(tasks_.size());
  for (const Task& task : tasks_) {
    digest.add(task.place.thread, task.place.index, task.stream.kind, task.stream.number, task.value, task.phase,
               task.starts_late && task.phase == Task::Phase::Queued);
    digest.add_all(task.after);
    task.begun.digest(digest);
    task.ended.digest(digest);
  }
}

}  // namespace fenceline::host

// Which tasks of a whole timeline come before which, for any order in which they may run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/race/ordering.h"
#include "analysis/timeline/timeline.h"

namespace fenceline::timeline {

struct Moment {
  int task = 0;
  bool is_end = false;
};

// What kernels add to the order of the calls, by waiting for each other.
struct Wait {
  Moment awaited;
  bool is_before_start = false;  // or else before the end. It is then for an earlier task.
};
using Waits = std::multimap<int, Wait>;  // by the task that waits

class Precedence {
 public:
  // No task has begun. `ordering` holds their points. Waits that form a cycle are dropped.
  Precedence(Timeline timeline, race::Ordering ordering, Waits waits);

  bool has_ended_by(int task, Moment moment) const;
  bool precedes(int task, int later) const { return has_ended_by(task, {later}); }
  bool are_concurrent(int one, int other) const { return !precedes(one, other) && !precedes(other, one); }
  // The tasks of a series end in the order of their numbers.
  std::uint32_t series_of(int task) const { return series_[task]; }

 private:
  race::Point point_of(Moment moment) const;
  // Returns the task that must move first, if this one cannot end yet.
  std::optional<int> advance(int task);
  std::optional<int> pass_waits(Moment moment);
  std::uint32_t choose_series(int task);

  Timeline timeline_;
  race::Ordering ordering_;
  Waits waits_;
  std::vector<std::uint32_t> series_;  // by task
  std::vector<int> lasts_;             // by series
  std::size_t next_tried_ = 0;
};

}  // namespace fenceline::timeline

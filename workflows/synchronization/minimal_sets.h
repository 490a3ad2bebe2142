// Lists the minimal feature sets that are enough, cheapest first, for a question where more features never hurt.
// A set that is not enough is grown as far as it stays so; every answer then needs a feature outside it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "workflows/synchronization/space.h"

namespace fenceline::workflows {

class MinimalSets {
 public:
  struct Question {
    Features floor;  // part of every answer
    std::function<bool(const Features&)> is_enough;
    std::function<int(const Features&)> cost;  // grows with every feature
    std::function<bool()> should_stop;
  };

  MinimalSets(const SynchronizationSpace& space, Question question);

  // Empty when there are no more that cost less than `cost_limit`, or the search was told to stop.
  std::optional<Features> next(int cost_limit);
  // `answer` failed some further test, so the sets just above it are candidates after all.
  void look_above(const Features& answer);
  bool is_exhausted() const { return queue_.empty(); }

 private:
  void offer(Features features);
  void branch(const Features& features, const Features& insufficient);
  const Features* known_insufficient(const Features& features) const;
  bool ask(const Features& features);
  Features grow(Features features);

  const SynchronizationSpace& space_;
  Question question_;
  std::set<std::pair<int, Features>> queue_;
  std::set<Features> offered_;
  std::vector<Features> insufficient_;  // each as large as it can be
  std::vector<Features> sufficient_;
  std::vector<Features> answers_;
};

}  // namespace fenceline::workflows

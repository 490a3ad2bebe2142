#include "workflows/synchronization/minimal_sets.h"

#include <algorithm>

namespace fenceline::workflows {
namespace {

bool includes_one_of(const Features& features, const std::vector<Features>& sets) {
  return std::ranges::any_of(sets, [&](const Features& set) { return set.is_subset_of(features); });
}

}  // namespace

MinimalSets::MinimalSets(const SynchronizationSpace& space, Question question)
    : space_(space), question_(std::move(question)) {
  offer(question_.floor);
}

std::optional<Features> MinimalSets::next(int cost_limit) {
  while (!queue_.empty() && queue_.begin()->first < cost_limit && !question_.should_stop()) {
    const Features features = std::move(queue_.extract(queue_.begin()).value().second);
    if (includes_one_of(features, answers_)) continue;
    if (const Features* insufficient = known_insufficient(features)) {
      branch(features, *insufficient);
    } else if (ask(features)) {
      return answers_.emplace_back(features);
    } else {
      branch(features, insufficient_.emplace_back(grow(features)));
    }
  }
  return std::nullopt;
}

void MinimalSets::look_above(const Features& answer) {
  std::erase(answers_, answer);
  branch(answer, answer);
}

void MinimalSets::offer(Features features) {
  if (!offered_.insert(features).second) return;
  const int cost = question_.cost(features);
  queue_.emplace(cost, std::move(features));
}

// A feature that builds on another outside the set is reached through that one.
void MinimalSets::branch(const Features& features, const Features& insufficient) {
  for (std::size_t feature = 0; feature < space_.size(); ++feature) {
    if (space_.is_next_step(insufficient, feature)) offer(space_.with(features, feature));
  }
}

// The largest, which leaves the fewest ways on.
const Features* MinimalSets::known_insufficient(const Features& features) const {
  const Features* largest = nullptr;
  for (const Features& set : insufficient_) {
    if (features.is_subset_of(set) && (largest == nullptr || set.count() > largest->count())) largest = &set;
  }
  return largest;
}

bool MinimalSets::ask(const Features& features) {
  if (includes_one_of(features, sufficient_)) return true;
  if (known_insufficient(features) != nullptr || !question_.is_enough(features)) return false;
  sufficient_.push_back(features);
  return true;
}

Features MinimalSets::grow(Features features) {
  for (std::size_t feature = 0; feature < space_.size() && !question_.should_stop(); ++feature) {
    if (features[feature]) continue;
    Features larger = space_.with(features, feature);
    if (!ask(larger)) features = std::move(larger);
  }
  return features;
}

}  // namespace fenceline::workflows

#include "analysis/hardware/hiding.h"

#include <algorithm>
#include <vector>

#include "analysis/hardware/timing.h"
#include "analysis/model/search.h"

namespace fenceline::hardware {
namespace {

constexpr std::uint64_t kStepsOfHiding = 200'000;

class HidingFinder : public model::Visitor {
 public:
  HidingFinder(const model::TestFacts& facts, std::span<const Orderings> kernels, std::span<const Rule> rules)
      : facts_(facts), kernels_(kernels), rules_(rules) {}

  bool wants(const model::Leaf& leaf) override {
    is_whole_ &= leaf.ending != model::Ending::Cut;
    if (!is_whole_ || leaf.ending != model::Ending::Complete) return false;
    count_ = model::find_final_states(leaf, states_);
    return std::ranges::any_of(std::span(states_).first(count_),
                               [&](const model::FinalState& state) { return !possible_.contains(state.outcome); });
  }

  bool take(const model::Leaf& leaf) override {
    for (const model::FinalState& state : std::span(states_).first(count_)) {
      for (const Orderings& kernel : kernels_) {
        Timing timing(leaf.candidate.execution, state.last_writes, kernel);
        if (const std::optional<Rule> rule = timing.first_that_forbids(rules_)) {
          Rule& known = hiding_.hidden[state.outcome];
          known = std::max(known, *rule);
          continue;
        }
        possible_.insert(state.outcome);
        if (!is_sought(state.outcome)) continue;
        hiding_.has_open_sought = true;
        timing.add_leeway(hiding_.leeway);
      }
    }
    return true;
  }

  Hiding result() && {
    if (!is_whole_) return {};
    std::erase_if(hiding_.hidden, [&](const auto& entry) { return possible_.contains(entry.first); });
    if (hiding_.has_open_sought) return std::move(hiding_);
    for (const auto& [outcome, rule] : hiding_.hidden) {
      if (is_sought(outcome)) hiding_.of_sought = std::max(hiding_.of_sought.value_or(rule), rule);
    }
    return std::move(hiding_);
  }

 private:
  bool is_sought(const litmus::Outcome& outcome) const {
    return model::is_sought(facts_.test, facts_.observed, outcome);
  }

  const model::TestFacts& facts_;
  std::span<const Orderings> kernels_;
  std::span<const Rule> rules_;
  std::vector<model::FinalState> states_;
  std::size_t count_ = 0;
  std::set<litmus::Outcome> possible_;
  bool is_whole_ = true;
  Hiding hiding_;
};

}  // namespace

Hiding find_hiding(const litmus::Test& test, std::span<const Orderings> kernels, std::span<const Rule> rules) try {
  if (rules.empty() || kernels.empty() || has_alias(test)) return {};
  const model::TestFacts facts(test);
  model::Budget budget(test, kStepsOfHiding);
  HidingFinder finder(facts, kernels, rules);
  model::search(facts, {.loop_bound = model::Limits().loop_bound}, budget, finder);
  return std::move(finder).result();
} catch (const model::TooLarge&) {
  return {};
}

}  // namespace fenceline::hardware

// Where around a finding's two accesses synchronization could go. Every list has the likeliest first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "analysis/repair/editor.h"

namespace fenceline::repair {

template <typename Item>
std::vector<Item> first_of(std::vector<Item> items, std::size_t most) {
  items.resize(std::min(items.size(), most));
  return items;
}

class Surroundings {
 public:
  Surroundings(const Editor& editor, const checker::Finding& finding);

  const std::vector<const Statement*>& firsts() const { return firsts_; }
  const std::vector<const Statement*>& seconds() const { return seconds_; }

  // Whether the first access stands below the second in the text.
  bool runs_backwards() const;
  bool both_in_loops() const;

  // Anywhere on the way from the first access to the second, outside loops where possible.
  std::vector<Gap> between() const;
  // Where the first access's thread hands its work on: before a barrier or a release, or before the second access.
  std::vector<Gap> before_publishing() const;
  std::vector<Gap> after_first() const;
  // The next few after a statement, outside its loop first.
  std::vector<Gap> following(const Statement& statement) const;
  // The nearest few before a statement.
  std::vector<Gap> before(const Statement& statement) const { return gaps_from(statement, false, 4); }
  // Before each of the nearest branches that let only some threads through to it.
  std::vector<Gap> branches_to(const Statement& statement) const;
  // Those, and then the nearest few.
  std::vector<Gap> before_branch_to(const Statement& statement) const;
  // Before the statement, and outside the branches between it and its loop.
  Gap before_branches_around(const Statement& statement) const;
  // Around a statement, but in other blocks.
  std::vector<Gap> outside_block_of(const Statement& statement) const;

  // The smallest statements with one of the roles, related to the finding or near its accesses.
  std::vector<const Statement*> nearby(Roles roles, std::size_t most) const;

  // Whether it parts a run of like accesses.
  bool is_within_run(const Gap& gap) const;
  // Whether no synchronization or access lies between the two.
  bool adjacent(const Statement& statement, const Gap& gap) const;

 private:
  std::vector<Gap> gaps_from(const Statement& statement, bool forwards, std::size_t most) const;
  std::vector<const Statement*> neighbours(const Statement& statement, bool forwards, Roles roles) const;
  bool is_smallest(const Statement& statement, Roles roles) const;
  std::vector<Gap> distinct(const std::vector<Gap>& gaps) const;
  std::size_t landmarks_before(const Gap& gap) const;

  const Editor& editor_;
  std::vector<const Statement*> firsts_;
  std::vector<const Statement*> seconds_;
  std::vector<const Statement*> related_;
  std::vector<const Statement*> landmarks_;
  std::vector<Gap> gaps_;  // in the order of the text
};

}  // namespace fenceline::repair

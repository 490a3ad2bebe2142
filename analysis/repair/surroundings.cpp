#include "analysis/repair/surroundings.h"

#include <algorithm>
#include <cstdint>
#include <set>

namespace fenceline::repair {
namespace {

constexpr std::size_t kGapsEachWay = 5;

// The first of each list, then the second of each, and so on.
template <typename Item>
std::vector<Item> interleaved(const std::vector<std::vector<Item>>& lists) {
  std::vector<Item> merged;
  for (std::size_t rank = 0, added = 1; added > 0; ++rank) {
    added = 0;
    for (const std::vector<Item>& list : lists) {
      if (rank >= list.size()) continue;
      merged.push_back(list[rank]);
      ++added;
    }
  }
  return merged;
}

// The body of a one-line wrapper is no place for anything else.
std::vector<const Statement*> outside_wrappers(const Editor& editor, const checker::Site& site) {
  std::vector<const Statement*> chain = editor.statements_at(site);
  while (chain.size() > 1 && std::ranges::count_if(editor.statements(), [&](const Statement& other) {
                               return other.function == chain.back()->function && other.roles != 0;
                             }) <= 1) {
    chain.pop_back();
  }
  return chain;
}

}  // namespace

Surroundings::Surroundings(const Editor& editor, const checker::Finding& finding) : editor_(editor) {
  if (!finding.first.thread.in_predecessor) firsts_ = outside_wrappers(editor, finding.first.site);
  const bool has_second = finding.second && !finding.second->thread.in_predecessor;
  seconds_ = has_second ? outside_wrappers(editor, finding.second->site) : firsts_;
  for (const checker::RelatedSite& related : finding.related) {
    for (const Statement* statement : outside_wrappers(editor, related.site)) related_.push_back(statement);
  }
  for (const Statement& statement : editor.statements()) {
    if (statement.roles != 0) landmarks_.push_back(&statement);
  }
  // A run of like accesses, such as an unrolled loop, has gaps only at its ends.
  for (std::size_t i = 0; i < landmarks_.size(); ++i) {
    const auto same_run = [&](std::size_t other) {
      return other < landmarks_.size() && landmarks_[i]->has(kWork) &&
             landmarks_[other]->block == landmarks_[i]->block && landmarks_[other]->instructions.size() == 1 &&
             landmarks_[i]->instructions.size() == 1 &&
             landmarks_[other]->instructions[0]->opcode == landmarks_[i]->instructions[0]->opcode;
    };
    if (!same_run(i - 1)) gaps_.push_back({landmarks_[i], false});
    if (!same_run(i + 1) && !landmarks_[i]->has(kControl)) gaps_.push_back({landmarks_[i], true});
  }
  std::ranges::stable_sort(gaps_, {}, &Gap::offset);
}

bool Surroundings::runs_backwards() const {
  const auto [first, second] = std::ranges::mismatch(firsts_, seconds_);
  return first != firsts_.end() && second != seconds_.end() && (*first)->begin > (*second)->begin;
}

bool Surroundings::both_in_loops() const {
  const auto in_loop = [](const Statement* statement) { return statement->loop_depth > 0; };
  return std::ranges::any_of(firsts_, in_loop) && std::ranges::any_of(seconds_, in_loop);
}

std::size_t Surroundings::landmarks_before(const Gap& gap) const {
  return std::ranges::count_if(landmarks_, [&](const Statement* landmark) {
    return landmark->block == gap.statement->block && landmark->end <= gap.offset();
  });
}

bool Surroundings::adjacent(const Statement& statement, const Gap& gap) const {
  const std::size_t own = landmarks_before({&statement, false});
  const std::size_t other = landmarks_before(gap);
  return statement.block == gap.statement->block && (other == own || other == own + 1);
}

std::vector<Gap> Surroundings::distinct(const std::vector<Gap>& gaps) const {
  std::set<std::pair<int, std::size_t>> seen;
  std::vector<Gap> kept;
  for (const Gap& gap : gaps) {
    if (seen.emplace(gap.statement->block, landmarks_before(gap)).second) kept.push_back(gap);
  }
  return kept;
}

std::vector<Gap> Surroundings::gaps_from(const Statement& statement, bool forwards, std::size_t most) const {
  std::vector<Gap> found;
  for (const Gap& gap : gaps_) {
    const bool on_that_side = forwards ? gap.offset() >= statement.end : gap.offset() <= statement.begin;
    if (on_that_side && gap.statement->function == statement.function) found.push_back(gap);
  }
  if (!forwards) std::ranges::reverse(found);
  found.resize(std::min(found.size(), 4 * most));
  found = distinct(found);
  found.resize(std::min(found.size(), most));
  // Within a run of like accesses, the run's end is the better place.
  found.insert(found.begin() + (found.empty() ? 0 : 1), {&statement, forwards});
  return distinct(found);
}

std::vector<Gap> Surroundings::between() const {
  std::vector<std::vector<Gap>> lists;
  for (const Statement* second : seconds_) lists.push_back(gaps_from(*second, false, kGapsEachWay));
  lists.push_back(after_first());
  // A finding at the kernel's exit points at its last statement.
  if (!seconds_.empty() && !seconds_[0]->has(kControl)) lists.push_back({{seconds_[0], true}});
  std::vector<Gap> gaps = distinct(interleaved(lists));
  const auto backwards = [&](const Gap& gap) {
    if (firsts_.empty() || seconds_.empty() || gap.statement->function != seconds_[0]->function) return false;
    const bool after_first = gap.offset() >= firsts_[0]->end;
    const bool before_second = gap.offset() <= seconds_[0]->begin;
    if (firsts_[0]->end <= seconds_[0]->begin) return !after_first || !before_second;
    return gap.statement->loop_depth == 0;
  };
  std::ranges::stable_sort(gaps, {}, [&](const Gap& gap) {
    return std::tuple(gap.statement->is_bare_body, backwards(gap), gap.statement->loop_depth);
  });
  return gaps;
}

std::vector<Gap> Surroundings::after_first() const {
  std::vector<std::vector<Gap>> lists;
  for (const Statement* first : firsts_) lists.push_back(gaps_from(*first, true, kGapsEachWay));
  return distinct(interleaved(lists));
}

std::vector<Gap> Surroundings::before_publishing() const {
  std::vector<Gap> gaps;
  const auto add_with_parents = [&](const Statement* statement) {
    const std::size_t position = gaps.size();
    for (; statement != nullptr;
         statement = statement->parent < 0 ? nullptr : &editor_.statements()[statement->parent]) {
      // What a branch or an inner loop holds is better served from outside it.
      const bool outer_first = gaps.size() > position && (gaps.back().statement->is_bare_body ||
                                                          gaps.back().statement->loop_depth > statement->loop_depth);
      gaps.insert(outer_first ? gaps.end() - 1 : gaps.end(), {statement, false});
    }
  };
  for (const Statement* second : seconds_) add_with_parents(second);
  for (const Statement* publisher : nearby(kPublishes, 5)) add_with_parents(publisher);
  for (const Gap& gap : between()) gaps.push_back(gap);
  gaps = distinct(gaps);
  std::ranges::stable_partition(gaps, [](const Gap& gap) { return !gap.statement->is_bare_body; });
  return gaps;
}

std::vector<Gap> Surroundings::following(const Statement& statement) const {
  std::vector<Gap> gaps = gaps_from(statement, true, 2);
  std::ranges::stable_sort(
      gaps, {}, [](const Gap& gap) { return std::pair(gap.statement->is_bare_body, gap.statement->loop_depth); });
  return gaps;
}

std::vector<Gap> Surroundings::before_branch_to(const Statement& statement) const {
  std::vector<Gap> gaps = branches_to(statement);
  for (const Gap& gap : before(statement)) gaps.push_back(gap);
  return gaps;
}

// A branch with nothing but arithmetic before it has no landmark to lend it a gap.
std::vector<Gap> Surroundings::branches_to(const Statement& statement) const {
  constexpr std::size_t kMostBranches = 3;
  std::vector<Gap> gaps;
  std::uint64_t threads = statement.threads;
  for (const Statement* branch = &statement; branch != editor_.statements().data() && gaps.size() < kMostBranches;) {
    --branch;
    // The nearest may let all threads through in this launch, and not in another.
    const bool is_nearest =
        gaps.empty() && threads != 0 && branch->threads == threads && branch->block != statement.block;
    if (is_nearest || branch->threads > threads) gaps.push_back({branch, false});
    threads = std::max(threads, branch->threads);
  }
  return gaps;
}

bool Surroundings::is_within_run(const Gap& gap) const {
  return gap.statement->has(kWork) && std::ranges::none_of(gaps_, [&](const Gap& end) {
           return end.statement == gap.statement && end.after == gap.after;
         });
}

Gap Surroundings::before_branches_around(const Statement& statement) const {
  const Statement* outer = &statement;
  while (outer->parent >= 0 && editor_.statements()[outer->parent].loop_depth == outer->loop_depth) {
    outer = &editor_.statements()[outer->parent];
  }
  return {outer, false};
}

std::vector<Gap> Surroundings::outside_block_of(const Statement& statement) const {
  std::vector<Gap> gaps = interleaved<Gap>({gaps_from(statement, true, 8), gaps_from(statement, false, 8)});
  std::erase_if(gaps, [&](const Gap& gap) { return gap.statement->block == statement.block; });
  return gaps;
}

bool Surroundings::is_smallest(const Statement& statement, Roles roles) const {
  const auto index = static_cast<int>(&statement - editor_.statements().data());
  return std::ranges::none_of(landmarks_,
                              [&](const Statement* inner) { return inner->parent == index && inner->has(roles); });
}

std::vector<const Statement*> Surroundings::neighbours(const Statement& statement, bool forwards, Roles roles) const {
  std::vector<const Statement*> found;
  for (const Statement* other : landmarks_) {
    const bool on_that_side = forwards ? other->begin >= statement.begin : other->begin < statement.begin;
    if (on_that_side && other->function == statement.function && other->has(roles)) found.push_back(other);
  }
  if (!forwards) std::ranges::reverse(found);
  return found;
}

std::vector<const Statement*> Surroundings::nearby(Roles roles, std::size_t most) const {
  std::vector<std::vector<const Statement*>> lists;
  for (const bool towards_the_other : {true, false}) {
    for (const Statement* second : seconds_) lists.push_back(neighbours(*second, !towards_the_other, roles));
    for (const Statement* first : firsts_) lists.push_back(neighbours(*first, towards_the_other, roles));
  }
  std::vector<const Statement*> candidates = related_;
  for (const Statement* statement : interleaved(lists)) candidates.push_back(statement);
  std::vector<const Statement*> found;
  for (const Statement* statement : candidates) {
    if (found.size() == most) break;
    if (statement->has(roles) && std::ranges::count(found, statement) == 0 && is_smallest(*statement, roles)) {
      found.push_back(statement);
    }
  }
  return found;
}

}  // namespace fenceline::repair

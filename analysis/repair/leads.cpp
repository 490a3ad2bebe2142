#include "analysis/repair/leads.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/repair/additions.h"
#include "analysis/repair/barrier_numbers.h"
#include "analysis/repair/costs.h"

namespace fenceline::repair {
namespace {

constexpr std::size_t kGapsOfLead = 3;

class Leads {
 public:
  Leads(const Editor& editor, const Surroundings& around, const checker::Finding& finding, const LaunchShape& shape)
      : editor_(editor), around_(around), finding_(finding), shape_(shape) {}

  // A diagnosis names instructions, but a barrier must go where all its threads pass, which only the text shows.
  std::vector<Proposal> all() && {
    const checker::Site* cause = finding_.second ? finding_.related_site(checker::Role::Cause) : nullptr;
    const std::vector<const Statement*> signal =
        cause != nullptr ? editor_.statements_at(*cause) : std::vector<const Statement*>{};
    const std::vector<Gap> gaps = signal.empty() ? gaps_for_barrier() : around_.before_branch_to(*signal[0]);
    if (finding_.kind == Kind::StageRefilled) publish_awaited_copy();
    if (suggests("bar.warp.sync -1;")) lead_with_barrier(gaps, "bar.warp.sync -1;", 32, kAddWarpSync, Basis::Advice);
    if (suggests("bar.sync 0;") || (!signal.empty() && !suggests("bar.warp.sync -1;"))) {
      lead_with_block_barriers(gaps, Basis::Advice);
    } else if (finding_.second && finding_.bytes && !suggests("bar.warp.sync -1;") &&
               (finding_.kind == Kind::DataRace || finding_.kind == Kind::SourceReused)) {
      lead_with_block_barriers(gaps, Basis::Lead);
    }
    if (editor_.has(kMbarrierInit | kMbarrierArrive)) restore_lost_waits();
    if (finding_.kind == Kind::StageReleasedEarly && finding_.related_site(checker::Role::Barrier) == nullptr)
      wait_before_release();
    return std::move(proposals_);
  }

 private:
  using Basis = Proposal::Basis;
  using Kind = checker::Kind;

  void offer(std::optional<Change> change, int cost) {
    if (change) proposals_.push_back({{std::move(*change)}, cost, Basis::Lead});
  }

  // Whether that many threads at a time can have come by. The count of the visits is all that is known.
  static bool may_gather(const Gap& gap, std::uint64_t threads) {
    return gap.statement->threads % threads == 0 && !gap.statement->is_bare_body;
  }

  // For each access that only some threads make, the nearest places before it that the others pass too.
  std::vector<Gap> gaps_outside_branches(std::uint64_t threads) const {
    std::vector<Gap> gaps;
    for (const std::vector<const Statement*>* access : {&around_.seconds(), &around_.firsts()}) {
      if (access->empty()) continue;
      std::vector<Gap> branches = around_.branches_to(*access->front());
      std::erase_if(branches, [&](const Gap& gap) { return !may_gather(gap, threads); });
      for (const Gap& gap : first_of(std::move(branches), 2)) gaps.push_back(gap);
    }
    return gaps;
  }

  void lead_with_barrier(std::vector<Gap> gaps, const std::string& barrier, std::uint64_t threads, int cost,
                         Basis basis) {
    std::erase_if(gaps, [&](const Gap& gap) { return !may_gather(gap, threads); });
    gaps = first_of(std::move(gaps), 2 * kGapsOfLead);
    // Where it runs least often, it costs least.
    std::ranges::stable_sort(gaps, {}, [](const Gap& gap) { return gap.statement->threads; });
    gaps = first_of(std::move(gaps), kGapsOfLead);
    for (const Gap& gap : gaps_outside_branches(threads)) gaps.push_back(gap);
    for (const Gap& gap : gaps) {
      std::optional<Proposal> proposal = addition_with_twins(editor_, around_, shape_, gap, barrier, cost);
      if (proposal) proposals_.emplace_back(std::move(*proposal)).basis = basis;
    }
  }

  // Where warps have different jobs, only the warpgroups that share one can meet.
  void lead_with_block_barriers(const std::vector<Gap>& gaps, Basis basis) {
    constexpr std::uint64_t kWarpgroup = 128;
    const std::uint64_t block = shape_.block.count();
    lead_with_barrier(gaps, "bar.sync 0;", block, kAddBarrier, basis);
    const std::vector<std::string> numbers = unwritten_barrier_numbers(editor_);
    if (numbers.empty() || !editor_.has(kMbarrierInit | kMbarrierArrive)) return;
    for (std::uint64_t team = (block - 1) / kWarpgroup * kWarpgroup; team > 0; team -= kWarpgroup) {
      lead_with_barrier(gaps, fmt::format("bar.sync {}, {};", numbers.back(), team), team, kAddNamedBarrier + 1,
                        Basis::Lead);
    }
  }

  bool suggests(std::string_view instruction) const {
    return std::ranges::any_of(finding_.suggestions,
                               [&](const std::vector<checker::Edit>& edits) { return edits[0].ptx == instruction; });
  }

  // A reader that runs ahead of a copy which it has waited for looks like one that the copy overtakes.
  void publish_awaited_copy() {
    if (around_.firsts().empty() || !around_.runs_backwards()) return;
    const Statement* wait = nullptr;
    for (const Statement& statement : editor_.statements()) {
      if (statement.has(kCopyWait) && statement.begin > around_.seconds()[0]->begin &&
          statement.end <= around_.firsts()[0]->begin)
        wait = &statement;
    }
    if (wait == nullptr || !suggests("bar.sync 0;")) return;
    offer(addition(editor_, {wait, true}, "bar.sync 0;", shape_), kAddBarrier);
  }

  // A barrier publishes a copy only after the wait for it.
  std::vector<Gap> gaps_for_barrier() const {
    const checker::Site* wait = finding_.related_site(checker::Role::Wait);
    if (wait == nullptr || around_.seconds().empty()) return around_.between();
    std::vector<Gap> gaps;
    for (const Statement* statement : first_of(editor_.statements_at(*wait), 1)) gaps = around_.following(*statement);
    for (const Gap& gap : first_of(around_.before(*around_.seconds()[0]), 2)) gaps.push_back(gap);
    return gaps;
  }

  // The thread that releases the stage need not be the one whose wgmma was found to be reading it.
  void wait_before_release() {
    for (const Statement* release : around_.nearby(kMbarrierArrive, 4)) {
      if (release->has(kMbarrierExpect)) continue;
      const Gap gap = around_.before_branch_to(*release).front();
      for (const char* wait : {"wgmma.wait_group.sync.aligned 1;", "wgmma.wait_group.sync.aligned 0;"})
        offer(addition(editor_, gap, wait, shape_), kAddWait);
    }
  }

  void restore_lost_waits() {
    constexpr std::size_t kParitiesOfOneAddress = 6;
    if (finding_.kind == Kind::MissingWait || finding_.kind == Kind::WrongParity) {
      for (const Statement* wait : around_.nearby(kMbarrierWait, 3)) {
        for (const Splice& splice : editor_.retry_wait(*wait)) offer(replacement(editor_, splice), kRewrite);
      }
    }
    std::vector<const Statement*> accesses = around_.firsts();
    accesses.insert(accesses.end(), around_.seconds().begin(), around_.seconds().end());
    for (const Gap& gap : first_of(editor_.gaps_of_lost_waits(accesses), kGapsOfLead)) {
      for (const std::string& wait : first_of(editor_.guessed_waits(gap), kParitiesOfOneAddress))
        offer(insertion(editor_, gap, {wait, wait}), kRestoreWait);
    }
  }

  const Editor& editor_;
  const Surroundings& around_;
  const checker::Finding& finding_;
  const LaunchShape& shape_;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::vector<Proposal> leads_from(const Editor& editor, const Surroundings& around, const checker::Finding& finding,
                                 const LaunchShape& shape) {
  return Leads(editor, around, finding, shape).all();
}

}  // namespace fenceline::repair

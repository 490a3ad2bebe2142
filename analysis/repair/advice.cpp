#include "analysis/repair/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <ranges>
#include <utility>

#include "analysis/repair/proposals.h"
#include "analysis/repair/ptx_editor.h"
#include "analysis/repair/uniformity.h"
#include "support/text.h"

namespace fenceline::repair {
namespace {

using checker::RepairTrial;

constexpr std::size_t kMostHazardsAdvised = 4;
constexpr std::size_t kMostTrialsOfAdvice = 10;  // for each

bool is_same_hazard(const checker::Finding& one, const checker::Finding& other) {
  return one.kind == other.kind && one.first.site.ptx == other.first.site.ptx &&
         one.second.value_or(one.first).site.ptx == other.second.value_or(other.first).site.ptx;
}

std::string words_of(const Change& change) {
  if (!change.origin) return change.description;
  if (change.action == "replace") {
    return contains(change.text, "bra") ? fmt::format("repeat the wait at {} until it succeeds", change.origin->brief())
                                        : fmt::format("at {}, use {}", change.origin->brief(), change.text);
  }
  const bool is_wait_loop = change.text.starts_with('{');
  return fmt::format("put {} {} {}",
                     is_wait_loop ? "a wait on the mbarrier" : change.text.substr(0, change.text.size() - 1),
                     change.is_after_origin ? "after" : "before", change.origin->brief());
}

class Adviser {
 public:
  Adviser(const std::string& ptx, const Retrial& retry, const Trial& original)
      : ptx_(ptx),
        retry_(retry),
        original_(original),
        draft_(ptx, {}),
        editor_(make_ptx_editor(draft_, *original.module, original.report)) {}

  void advise(checker::Finding& finding) const {
    const std::vector<checker::Finding>& shown = original_.report.hazards;
    const auto same = std::ranges::find_if(shown, [&](const auto& each) { return is_same_hazard(each, finding); });
    if (same == shown.end()) return;
    // The hazard that is attacked comes first.
    Trial attacked = original_;
    std::swap(attacked.report.hazards[0], attacked.report.hazards[same - shown.begin()]);
    const Hazards before(attacked, draft_, "");
    for (const Proposal& proposal : proposals_for(finding)) {
      const RepairTrial outcome = trial_of(proposal, before);
      if (outcome == RepairTrial::Untried) return;
      const bool is_advice = proposal.basis == Proposal::Basis::Advice;
      if (is_advice || outcome == RepairTrial::Passed) finding.repair_trial = outcome;
      if (outcome == RepairTrial::Failed) continue;
      const Change& change = proposal.changes.back();
      if (!is_advice)
        finding.repair = fmt::format("{}", fmt::join(proposal.changes | std::views::transform(words_of), ", and "));
      if (change.origin) finding.related.push_back({checker::Role::Repair, *change.origin});
      return;
    }
  }

 private:
  std::vector<Proposal> proposals_for(const checker::Finding& finding) const {
    std::vector<Proposal> proposals = propose(*editor_, finding, original_.report.shape);
    // A move is told in lines of the PTX, which the author may never have seen.
    std::erase_if(proposals, [](const Proposal& each) {
      return each.basis == Proposal::Basis::Surroundings ||
             (each.basis == Proposal::Basis::Lead && each.changes[0].action == "move");
    });
    proposals.resize(std::min(proposals.size(), kMostTrialsOfAdvice));
    return proposals;
  }

  RepairTrial trial_of(const Proposal& proposal, const Hazards& before) const {
    std::vector<Change> changes = proposal.changes;
    for (const bool has_twins : {false, true}) {
      if (has_twins) changes.insert(changes.end(), proposal.twins.begin(), proposal.twins.end());
      const Draft draft(ptx_, edits_of(changes));
      const std::optional<Trial> trial = retry_(draft.text());
      if (!trial) return RepairTrial::Untried;
      if (holds_readers_back(trial->report, [&]() -> const auto& { return original_.report; })) break;
      const Hazards after(*trial, draft, "");
      if (trial->report.ran_to_its_end() && after.is_rid_of_first(before, only_inserts(changes)))
        return is_uniform(*trial, draft) ? RepairTrial::Passed : RepairTrial::Failed;
      if (proposal.twins.empty() || !after.has_next_copy_of(before)) break;
    }
    return RepairTrial::Failed;
  }

  static bool is_uniform(const Trial& trial, const Draft& draft) {
    const auto is_new = [&](const ptx::Instruction& each) { return draft.lines()[each.line - 1].inserted; };
    return uniformity_of_barriers(*trial.module, trial.module->kernel(trial.report.kernel), is_new) !=
           Uniformity::Divergent;
  }

  const std::string& ptx_;
  const Retrial& retry_;
  const Trial& original_;
  Draft draft_;
  std::unique_ptr<Editor> editor_;
};

}  // namespace

void try_advice(std::vector<checker::Finding>& hazards, const std::string& ptx, const Retrial& retry) {
  const std::optional<Trial> original = retry(ptx);
  if (!original) return;
  const Adviser adviser(ptx, retry, *original);
  for (std::size_t at = 0; at < std::min(hazards.size(), kMostHazardsAdvised); ++at) adviser.advise(hazards[at]);
}

}  // namespace fenceline::repair

#include "analysis/repair/kernel_search.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <tuple>

#include "analysis/repair/proposals.h"
#include "analysis/repair/ptx_editor.h"
#include "analysis/repair/search.h"
#include "analysis/repair/uniformity.h"
#include "support/stopwatch.h"

namespace fenceline::repair {
namespace {

using Changes = std::vector<Change>;

constexpr int kDeepest = 16;
constexpr std::size_t kPartialRepairsFollowed = 3;

// With more steps to run, or instructions to read, not every proposal can be tried.
bool is_slow_to_try(const Trial& trial) {
  constexpr std::uint64_t kMostSteps = 10'000;
  constexpr std::size_t kMostInstructions = 800;
  const checker::Statistics& statistics = trial.report.statistics;
  return statistics.steps > kMostSteps * std::max(statistics.schedules, 1) ||
         trial.module->kernel(trial.report.kernel).instructions.size() > kMostInstructions;
}

// A text whose hazards are to be done away with.
struct Attack {
  Hazards hazards;
  std::size_t changes = 0;  // that led to it
  int detours = 0;
  std::size_t followed = 0;  // of the proposals that made progress
};

struct EditedKernel {
  Changes changes;
  int cost = 0;  // of its last proposal
  int depth = 0;
  int detours = 0;  // from where the diagnoses lead
  std::shared_ptr<Attack> attack;
  Changes twins;  // of its last change
  Trial trial;
  Progress progress = Progress::None;
};

using KernelRank = std::tuple<int, int, int, std::size_t, std::size_t, int>;

// Where trials are cheap, it tries every single proposal for the first hazard. If none is enough, it follows those that
// did away with that hazard, depth first, and first the ones that leave the fewest. Elsewhere it goes where the
// diagnoses lead, keeps each edit that only takes hazards away, and takes as few detours from that as it can.
class KernelSearch final : Search<EditedKernel, KernelRank> {
 public:
  KernelSearch(const Subject& subject, double most_seconds) : subject_(subject), most_seconds_(most_seconds) {}

  SearchResult run(const Trial& faulty) && {
    is_led_ = is_slow_to_try(faulty);
    extend({.trial = faulty});
    std::optional<EditedKernel> repaired = next();
    result_.changes = repaired ? std::move(repaired->changes) : std::move(second_best_);
    result_.out_of_time = !result_.changes && should_stop();
    return std::move(result_);
  }

 private:
  bool should_stop() const override { return watch_.seconds() > most_seconds_; }

  KernelRank rank_of(const EditedKernel& edited, Step step) const override {
    const int turn = is_led_ ? -static_cast<int>(step) : static_cast<int>(step);
    if (step != Step::Extend) return {edited.detours, -edited.depth, turn, 0, 0, is_led_ ? 0 : edited.cost};
    return {edited.detours, -edited.depth, turn, ~edited.trial.launches_passed, edited.trial.report.hazards.size(),
            edited.cost};
  }

  Ruling judge(EditedKernel& edited) override {
    if (!is_new(draft_with(edited.changes).text())) return Ruling::Useless;
    std::optional<Trial> trial = attempt(edited.changes, Effort::Glance);
    if (!trial) return Ruling::Useless;
    add_twins_if_needed(edited, *trial);
    const bool passed_glance = is_clean(trial);
    if (passed_glance) {
      if (const std::optional<Ruling> ruling = judge_promising(edited, *trial)) return *ruling;
    }
    if (trial->report.verdict == checker::Verdict::Inconclusive) {
      result_.doubt = trial->report.doubts.at(0);
      return Ruling::Useless;
    }
    const Hazards left = hazards_of(*trial, edited.changes);
    if (passed_glance || left.launch() >= edited.attack->hazards.launch())
      edited.progress = left.progress_since(edited.attack->hazards,
                                            only_inserts(std::span(edited.changes).subspan(edited.attack->changes)));
    if (edited.progress == Progress::None || uniformity_of(edited.changes, *trial) == Uniformity::Divergent)
      return Ruling::Useless;
    edited.trial = std::move(*trial);
    return Ruling::NotEnough;
  }

  // An edit beside one copy of an unrolled statement may only move the hazard on to the next.
  void add_twins_if_needed(EditedKernel& edited, Trial& trial) {
    if (edited.twins.empty() || !hazards_of(trial, edited.changes).has_next_copy_of(edited.attack->hazards)) return;
    Changes everywhere = edited.changes;
    everywhere.insert(everywhere.end(), edited.twins.begin(), edited.twins.end());
    std::optional<Trial> wider = attempt(everywhere, Effort::Glance);
    if (!wider || wider->report.verdict == checker::Verdict::Inconclusive) return;
    if (hazards_of(*wider, everywhere).progress_since(edited.attack->hazards, true) != Progress::Plain) return;
    edited.changes = std::move(everywhere);
    trial = std::move(*wider);
  }

  // The changes have passed a glance. Empty if a whole check finds more, which is then in `trial`.
  std::optional<Ruling> judge_promising(EditedKernel& edited, Trial& trial) {
    const Uniformity uniformity = uniformity_of(edited.changes, trial);
    if (uniformity == Uniformity::UnlessExited && second_best_) return Ruling::Useless;
    if (uniformity == Uniformity::Divergent) {
      if (result_.divergent.empty() && is_clean(attempt(edited.changes, Effort::Whole)))
        result_.divergent = edited.changes.back().description;
      return Ruling::Useless;
    }
    Changes trimmed = trimmed_down(edited.changes, Effort::Glance);
    std::optional<Trial> whole = attempt(trimmed, Effort::Whole);
    if (!is_clean(whole) && draft_with(trimmed).text() != draft_with(edited.changes).text()) {
      whole = attempt(edited.changes, Effort::Whole);
      if (is_clean(whole)) trimmed = trimmed_down(edited.changes, Effort::Whole);
    }
    if (!whole) return Ruling::Useless;
    if (!is_clean(whole)) {
      trial = std::move(*whole);
      return std::nullopt;
    }
    edited.changes = std::move(trimmed);
    if (!subject_.assembles(draft_with(edited.changes).text())) return Ruling::Useless;
    if (uniformity == Uniformity::Uniform) return Ruling::Enough;
    // The same edit in another place may do for all threads.
    second_best_ = edited.changes;
    limit_cost(edited.cost + 2);
    return Ruling::Useless;
  }

  Uniformity uniformity_of(const Changes& changes, const Trial& trial) const {
    const Draft draft = draft_with(changes);
    std::set<int> rewritten;
    for (const LineEdit& edit : edits_of(changes)) {
      if (edit.action == LineEdit::Action::Replace) rewritten.insert(edit.line);
    }
    const auto is_edited = [&](int number) {
      if (number < 1 || number > std::ssize(draft.lines())) return false;
      return draft.lines()[number - 1].inserted || rewritten.contains(draft.lines()[number - 1].origin);
    };
    Uniformity worst = Uniformity::Uniform;
    for (std::size_t launch = 0; launch < trial.modules.size(); ++launch) {
      const ptx::Module& module = *trial.modules[launch];
      const auto is_new = [&](const ptx::Instruction& instruction) {
        if (!subject_.cuda) return is_edited(instruction.line);
        return std::ranges::any_of(module.source_chain(instruction), [&](const SourcePosition& position) {
          return position.file == subject_.cuda->path.string() && is_edited(position.line);
        });
      };
      worst = std::max(worst, uniformity_of_barriers(module, module.kernel(trial.kernels[launch]), is_new));
    }
    return worst;
  }

  bool study(EditedKernel& edited) override {
    if (is_led_) edited.detours = edited.progress == Progress::Plain ? edited.attack->detours : edited.detours + 1;
    return !second_best_;
  }

  void extend(const EditedKernel& from) override {
    if (from.attack && ++from.attack->followed > kPartialRepairsFollowed) return;
    if (from.depth >= kDeepest || second_best_) return;
    const auto attack =
        std::make_shared<Attack>(Attack{hazards_of(from.trial, from.changes), from.changes.size(), from.detours});
    for (Proposal& proposal : proposals_for(draft_with(from.changes), from.trial)) {
      Changes changes = from.changes;
      changes.insert(changes.end(), proposal.changes.begin(), proposal.changes.end());
      const int detours = from.detours + (is_led_ && proposal.basis == Proposal::Basis::Surroundings ? 1 : 0);
      offer({std::move(changes), proposal.cost, from.depth + 1, detours, attack, std::move(proposal.twins)});
    }
  }

  Hazards hazards_of(const Trial& trial, const Changes& changes) const {
    return {trial, draft_with(changes), subject_.cuda ? subject_.cuda->path.string() : ""};
  }

  Draft draft_with(const Changes& changes) const { return {subject_.text, edits_of(changes)}; }

  // Falls back on plain spellings, in `changes`, if the preferred ones do not compile.
  std::optional<Trial> attempt(Changes& changes, Effort effort) {
    ++result_.trials;
    std::optional<Trial> trial = subject_.check(draft_with(changes).text(), effort);
    const auto has_plain = [](const Change& change) { return !change.plain.empty(); };
    if (trial || std::ranges::none_of(changes, has_plain)) return trial;
    for (Change& change : changes) {
      if (!has_plain(change)) continue;
      Change plain = change.plain[0];
      plain.cheaper = std::move(change.cheaper);
      change = std::move(plain);
    }
    return attempt(changes, effort);
  }

  static bool is_clean(const std::optional<Trial>& trial) {
    return trial && trial->report.verdict == checker::Verdict::Clean;
  }

  std::vector<Proposal> proposals_for(const Draft& draft, const Trial& trial) const {
    const std::unique_ptr<Editor> editor = subject_.cuda
                                               ? make_cuda_editor(draft, *trial.module, trial.report, *subject_.cuda)
                                               : make_ptx_editor(draft, *trial.module, trial.report);
    std::vector<Proposal> proposals = propose(*editor, trial.report.hazards[0], trial.report.shape);
    // One fault shows in many ways, and another kind of finding may point more directly at it.
    std::set<checker::Kind> kinds{trial.report.hazards[0].kind};
    for (const checker::Finding& finding : trial.report.hazards) {
      if (kinds.size() == 3 || !kinds.insert(finding.kind).second) continue;
      for (Proposal& proposal : propose(*editor, finding, trial.report.shape)) proposals.push_back(std::move(proposal));
    }
    const auto is_lead = [](const Proposal& proposal) { return proposal.basis != Proposal::Basis::Surroundings; };
    const auto others = is_led_ ? std::ranges::stable_partition(proposals, is_lead).begin() : proposals.begin();
    std::ranges::stable_sort(others, proposals.end(), {}, &Proposal::cost);
    return proposals;
  }

  // Drops the changes that the others make needless, and weakens each as far as it goes.
  Changes trimmed_down(Changes changes, Effort effort) {
    changes = pared(std::move(changes), [&](Changes fewer, std::size_t needless) {
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(needless));
      return !fewer.empty() && is_clean(attempt(fewer, effort)) ? std::optional(fewer) : std::nullopt;
    });
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Changes ladder = changes[i].cheaper;
      for (std::size_t enough = 0, too_weak = ladder.size(); enough < too_weak;) {
        // Most waits are as loose as they can be already.
        const std::size_t middle = enough < 2 ? enough : (enough + too_weak) / 2;
        Changes weaker = changes;
        weaker[i] = ladder[middle];
        if (is_clean(attempt(weaker, effort))) {
          changes = std::move(weaker);
          enough = middle + 1;
        } else {
          too_weak = middle;
        }
      }
    }
    return changes;
  }

  const Subject& subject_;
  double most_seconds_;
  bool is_led_ = false;
  Stopwatch watch_;
  SearchResult result_;
  std::optional<Changes> second_best_;
};

}  // namespace

SearchResult find_repair(const Subject& subject, const Trial& faulty, double most_seconds) {
  return KernelSearch(subject, most_seconds).run(faulty);
}

}  // namespace fenceline::repair

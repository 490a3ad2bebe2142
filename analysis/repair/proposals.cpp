#include "analysis/repair/proposals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "analysis/repair/additions.h"
#include "analysis/repair/barrier_numbers.h"
#include "analysis/repair/costs.h"
#include "analysis/repair/leads.h"
#include "analysis/repair/surroundings.h"
#include "support/text.h"

namespace fenceline::repair {
namespace {

using checker::Kind;
using Basis = Proposal::Basis;

// Asynchronous operations that complete in groups.
struct GroupFamily {
  Roles commit_role;
  Roles wait_role;
  const char* commit;
  const char* wait;
};

constexpr GroupFamily kCopies{kCopyCommit, kCopyWait, "cp.async.commit_group;", "cp.async.wait_group"};
constexpr GroupFamily kBulkCopies{kBulkCommit, kBulkWait, "cp.async.bulk.commit_group;", "cp.async.bulk.wait_group"};
constexpr GroupFamily kWgmmas{kWgmmaCommit, kWgmmaWait, "wgmma.commit_group.sync.aligned;",
                              "wgmma.wait_group.sync.aligned"};

const GroupFamily* group_family_of(std::string_view opcode) {
  if (opcode.starts_with("wgmma.")) return &kWgmmas;
  if (contains(opcode, ".bulk_group")) return &kBulkCopies;
  return opcode.starts_with("cp.async.c") ? &kCopies : nullptr;
}

class Proposer {
 public:
  Proposer(const Editor& editor, const checker::Finding& finding, const LaunchShape& shape)
      : editor_(editor), finding_(finding), shape_(shape), around_(editor, finding) {}

  std::vector<Proposal> all() && {
    switch (finding_.kind) {
      case Kind::DivergentBarrier: free_barriers(); break;
      case Kind::Deadlock:
      case Kind::WrongParity:
      case Kind::WrongExpectedBytes:
        repair_mbarrier_waits();
        free_barriers();
        renumber_barriers();
        add_barriers();
        break;
      case Kind::BarrierMisuse:
        renumber_barriers();
        if (!finding_.consequences.empty()) add_barriers();
        break;
      case Kind::MissingProxyFence: add_proxy_fences(); break;
      case Kind::MissingTensorMapFence:
        add_tensor_map_fences();
        add_barriers();
        break;
      case Kind::MissingWgmmaFence: move_or_add(kWgmmaFence, "wgmma.fence.sync.aligned;", around_.between()); break;
      case Kind::MissingGridWait: move_or_add(kGridWait, "griddepcontrol.wait;", around_.between()); break;
      case Kind::TensorMemoryMisuse:
      case Kind::MissingThreadSyncFence:
      case Kind::CancelMisuse:
      case Kind::NotResident:
      case Kind::RegisterPool:
      case Kind::UnwrittenRead:
      case Kind::InvalidAccess: break;
      default:
        complete_groups();
        repair_mbarrier_waits();
        strengthen_signals();
        add_barriers();
    }
    for (const std::vector<checker::Edit>& suggestion : finding_.suggestions) take_suggestion(suggestion);
    for (Proposal& lead : leads_from(editor_, around_, finding_, shape_)) proposals_.push_back(std::move(lead));
    std::ranges::stable_sort(proposals_, {}, &Proposal::cost);
    return std::move(proposals_);
  }

 private:
  void offer(std::optional<Change> change, int cost) {
    if (change) proposals_.push_back({{std::move(*change)}, cost});
  }

  void offer_each(const std::vector<Splice>& splices, int cost) {
    for (const Splice& splice : splices) offer(replacement(editor_, splice), cost);
  }

  std::optional<Change> added(const Gap& gap, const std::string& instruction) const {
    return addition(editor_, gap, instruction, shape_);
  }

  void add_at(const std::vector<Gap>& gaps, const std::string& instruction) {
    for (const Gap& gap : gaps) offer(added(gap, instruction), cost_of_adding(instruction));
  }

  // Only within straight-line code, where every launch runs the statement as often as before.
  std::optional<Change> moved(const Statement& statement, const Gap& gap) const {
    if (statement.has(kWork) || statement.block != gap.statement->block || around_.adjacent(statement, gap)) {
      return std::nullopt;
    }
    return relocation(editor_, statement, gap);
  }

  void move_to(Roles role, const std::vector<Gap>& gaps, int cost) {
    for (const Statement* statement : around_.nearby(role, 3)) {
      // With its condition, if it is all that the branch holds.
      while (statement->parent >= 0 && editor_.statements()[statement->parent].roles == statement->roles) {
        statement = &editor_.statements()[statement->parent];
      }
      int left = 3;
      for (const Gap& gap : gaps) {
        std::optional<Change> change = moved(*statement, gap);
        if (change && left-- > 0) offer(std::move(change), cost);
      }
    }
  }

  void move_or_add(Roles role, const std::string& instruction, const std::vector<Gap>& gaps) {
    move_to(role, gaps, kMove);
    add_at(gaps, instruction);
  }

  // Copies of the file's own statements, which may say what we could not: a named barrier, a library's wait.
  void copy_to(Roles role, const std::vector<Gap>& gaps, int cost) {
    for (const Statement* statement : around_.nearby(role, 4)) {
      const std::string text = editor_.one_line(*statement);
      if (statement->has(kWork) || text == "__syncthreads();" || text == "bar.sync 0;") continue;
      for (const Gap& gap : gaps) {
        if (editor_.means_the_same_at(*statement, gap)) offer(insertion(editor_, gap, {text, text}), cost);
      }
    }
  }

  std::optional<Change> tightened(const Statement& statement, const ptx::Instruction& wait) const {
    if (wait.operands.empty()) return std::nullopt;
    std::optional<Change> strongest;
    for (std::uint64_t pending = 0; pending < std::min<std::uint64_t>(wait.operands.back().bits, 64); ++pending) {
      const std::vector<Splice> splices = editor_.set_number(statement, wait, pending);
      std::optional<Change> change = splices.empty() ? std::nullopt : replacement(editor_, splices[0]);
      if (change && strongest) strongest->cheaper.push_back(std::move(*change));
      if (change && !strongest) strongest = std::move(change);
    }
    return strongest;
  }

  void complete_groups() {
    const GroupFamily* family = group_family_of(finding_.first.site.opcode);
    if (family == nullptr) return;
    const std::vector<Gap> gaps = first_of(around_.before_publishing(), 10);
    std::vector<Gap> commit_gaps = first_of(around_.after_first(), 3);
    // Tightening a wait that is not to blame, by its count or by an empty group, gives up overlap.
    const bool lacks_wait =
        finding_.kind == Kind::MissingWait && finding_.related_site(checker::Role::Commit) != nullptr;
    const int tightening = lacks_wait ? kAddWait + 2 : kRewrite;
    for (const Statement* statement : around_.nearby(family->wait_role, 3)) {
      const ptx::Instruction& wait = *statement->instruction(family->wait_role);
      offer(tightened(*statement, wait), tightening);
      if (wait.opcode.ends_with(".read"))
        offer_each(editor_.set_opcode(*statement, wait.opcode, family->wait), kRewrite);
      offer_each(editor_.drop_condition(*statement), kStrengthen);
      commit_gaps.push_back({statement, false});
    }
    move_to(family->wait_role, gaps, kMove);
    if (!lacks_wait) move_or_add(family->commit_role, family->commit, commit_gaps);
    if (family == &kBulkCopies && !finding_.first.writes) add_at(gaps, fmt::format("{}.read 0;", family->wait));
    add_at(gaps, family == &kCopies ? "cp.async.wait_all;" : fmt::format("{} 0;", family->wait));
    if (family == &kCopies) return;
    for (const Gap& gap : first_of(gaps, 3)) {
      const auto commit = added(gap, family->commit);
      const auto wait = added(gap, fmt::format("{} 0;", family->wait));
      if (commit && wait && !gap.after) proposals_.push_back({{*commit, *wait}, kAddCommit + kAddWait});
    }
  }

  void repair_mbarrier_waits() {
    if (!editor_.has(kMbarrierInit | kMbarrierArrive)) return;
    const bool awaits_commit =
        finding_.related_site(checker::Role::Commit) != nullptr && finding_.first.site.opcode.starts_with("tcgen05");
    const bool likely = awaits_commit || contains(finding_.first.site.opcode, "mbarrier");
    if (awaits_commit) move_to(kTensorCommit, around_.after_first(), kMove);
    for (const Statement* wait : around_.nearby(kMbarrierWait, 3)) {
      offer_each(editor_.retry_wait(*wait), likely ? kRewrite : kGuess);
      offer_each(editor_.other_parities(*wait), likely ? kRewrite + 1 : kGuess);
      offer_each(editor_.drop_condition(*wait), kStrengthen);
    }
    const std::vector<Gap> gaps = first_of(around_.before_publishing(), 4);
    move_to(kMbarrierWait, gaps, kMove);
    move_to(kMbarrierArrive, around_.after_first(), kMove + 1);
    for (const Statement* wait : around_.nearby(kCopyWait | kBulkWait | kWgmmaWait, 2)) {
      move_to(kMbarrierArrive, {{wait, true}}, kMove + 1);
    }
    copy_to(kMbarrierWait, gaps, likely ? kAddWait : kGuess);
    for (const Gap& gap : first_of(around_.between(), 3)) {
      for (const std::string& wait : first_of(editor_.guessed_waits(gap), 24)) {
        offer(insertion(editor_, gap, {wait, wait}), kGuess + (likely ? 0 : 1));
      }
    }
  }

  std::vector<Change> with_opcode(const Statement& statement, const std::string& from, const std::string& to) const {
    std::vector<Change> changes;
    if (from == to) return changes;
    for (const Splice& splice : editor_.set_opcode(statement, from, to)) {
      if (auto change = replacement(editor_, splice)) changes.push_back(std::move(*change));
    }
    return changes;
  }

  // A plain access is made strong only if the other one already is: atomics would hide a race on data, not order it.
  bool may_strengthen(const std::string& opcode) const {
    const auto is_strong = [](const checker::Access& access) { return !order_of(access.site.opcode).empty(); };
    return !order_of(opcode).empty() || (roles_of(opcode) & kAccess) == 0 || is_strong(finding_.first) ||
           (finding_.second && is_strong(*finding_.second));
  }

  void strengthen_signals() {
    constexpr Roles kSignals = kStrongRead | kStrongWrite | kFence | kMbarrierArrive | kMbarrierWait | kClusterBarrier;
    Proposal all_wider;
    for (const Statement* statement : around_.nearby(kSignals, 6)) {
      const std::string& opcode = statement->instruction(kSignals)->opcode;
      for (const char* order : {"acquire", "release"}) {
        for (Change& change : with_opcode(*statement, opcode, with_order(opcode, order))) offer(change, kStrengthen);
      }
      if (!crosses_blocks()) continue;
      const std::vector<Change> wider = with_opcode(*statement, opcode, with_scope(opcode, "gpu"));
      for (const Change& change : wider) offer(change, kStrengthen);
      if (wider.empty()) continue;
      all_wider.changes.push_back(wider[0]);
      all_wider.cost += kStrengthen;
    }
    if (all_wider.changes.size() > 1) proposals_.push_back(all_wider);
    strengthen_plain_side();
    add_fences();
  }

  void strengthen_plain_side() {
    if (!finding_.second) return;
    for (const checker::Access* access : {&finding_.first, &*finding_.second}) {
      const std::string& opcode = access->site.opcode;
      if (!order_of(opcode).empty() || !may_strengthen(opcode) || access->thread.in_predecessor) continue;
      for (const Statement* statement : editor_.statements_at(access->site)) {
        const std::string strong = with_order(opcode, access->writes ? "release" : "acquire");
        for (Change& change : with_opcode(*statement, opcode, strong)) offer(change, kGuess);
      }
    }
  }

  void add_fences() {
    std::vector<Gap> gaps;
    for (const Statement* write : around_.nearby(kStrongWrite, 3)) {
      gaps.push_back({write, false});
      if (write->is_bare_body) gaps.insert(gaps.end() - 1, {&editor_.statements()[write->parent], false});
    }
    for (const Statement* read : around_.nearby(kStrongRead, 3)) {
      const std::optional<std::string> reread = editor_.acquiring_reread(*read);
      for (const Gap& gap : around_.following(*read)) {
        if (reread) offer(insertion(editor_, gap, {*reread, *reread}), kRereadWithAcquire);
        gaps.push_back(gap);
      }
    }
    move_or_add(kFence, "fence.sc.gpu;", gaps);
  }

  void add_proxy_fences() {
    const bool shared = finding_.bytes && finding_.bytes->space == "shared" && !crosses_blocks();
    std::vector<Gap> gaps = first_of(around_.before_publishing(), 10);
    // The safe order is access, fence, barrier: so the gaps nearest the first access go first.
    for (const Gap& gap : first_of(around_.after_first(), 2)) gaps.insert(gaps.begin(), gap);
    move_or_add(kProxyFence, shared ? "fence.proxy.async.shared::cta;" : "fence.proxy.async;", gaps);
  }

  void add_tensor_map_fences() {
    const std::vector<Gap> gaps = first_of(around_.before_publishing(), 6);
    move_or_add(kProxyFence, "fence.proxy.tensormap::generic.release.gpu;", gaps);
    if (around_.seconds().empty()) return;
    const std::string user = editor_.one_line(*around_.seconds()[0]);
    const std::size_t coordinates = user.find(", {");
    const std::size_t open = user.rfind('[', coordinates);
    if (coordinates == std::string::npos || open == std::string::npos) return;
    add_at({{around_.seconds()[0], false}},
           fmt::format("fence.proxy.tensormap::generic.acquire.gpu {}], 128;", user.substr(open, coordinates - open)));
  }

  bool crosses_blocks() const {
    return finding_.second && finding_.first.thread.block != finding_.second->thread.block;
  }

  void add_barriers() {
    const std::vector<Gap> gaps = around_.between();
    const bool one_warp =
        finding_.second && !crosses_blocks() && finding_.first.thread.warp == finding_.second->thread.warp;
    if (one_warp) {
      move_to(kWarpSync, first_of(gaps, 4), kMove + 2);
      add_at(gaps, "bar.warp.sync -1;");
    }
    // One lane signals for its warp.
    if (const checker::Site* cause = finding_.related_site(checker::Role::Cause); cause != nullptr && finding_.second) {
      for (const Statement* signal : first_of(editor_.statements_at(*cause), 2))
        add_at(around_.before(*signal), "bar.warp.sync -1;");
    }
    if (finding_.kind == Kind::StageRefilled && finding_.related_site(checker::Role::Release) != nullptr)
      move_to(kBarrier, around_.after_first(), kMove + 1);
    move_to(kBarrier | kClusterBarrier, first_of(gaps, 2), kMoveBarrier);
    add_at(gaps, "bar.sync 0;");
    // Between blocks, the barrier that is missing is the one around the thread that signals.
    if (crosses_blocks()) add_at(around_.before_publishing(), "bar.sync 0;");
    copy_to(kBarrier, gaps, kAddNamedBarrier);
    if (one_warp) add_before_both("bar.warp.sync -1;");
    add_before_both("bar.sync 0;");
    if (shape_.cluster.count() > 1) add_at(gaps, "barrier.cluster.arrive; barrier.cluster.wait;");
  }

  // In a loop each access also follows the other, and with one barrier the same finding would remain.
  void add_before_both(const std::string& barrier) {
    if (!around_.both_in_loops() || around_.firsts().back() == around_.seconds().back()) return;
    const auto one = added(around_.before_branches_around(*around_.firsts().back()), barrier);
    const auto other = added(around_.before_branches_around(*around_.seconds().back()), barrier);
    if (one && other) proposals_.push_back({{*one, *other}, 2 * cost_of_adding(barrier)});
  }

  void free_barriers() {
    for (const Statement* barrier : around_.nearby(kBarrier | kClusterBarrier, 2)) {
      if (barrier->has(kWork)) continue;
      offer_each(editor_.drop_condition(*barrier), kRewrite);
      for (const Gap& gap : around_.outside_block_of(*barrier)) offer(relocation(editor_, *barrier, gap), kMoveBarrier);
    }
  }

  // Two teams may have taken one number. A meeting is one statement, or two where some threads only arrive.
  void renumber_barriers() {
    for (const std::string& fresh : first_of(unwritten_barrier_numbers(editor_), 4)) {
      std::vector<std::pair<std::string, Change>> renumbered;
      for (const Statement* statement : around_.nearby(kBarrier, 6)) {
        const std::optional<Splice> old = barrier_number_in(editor_, *statement);
        const std::optional<Change> change = old ? replacement(editor_, {old->begin, old->end, fresh}) : std::nullopt;
        if (!change) continue;
        offer(change, kStrengthen);
        for (const auto& [number, other] : renumbered) {
          if (number == old->text) proposals_.push_back({{other, *change}, 2 * kStrengthen});
        }
        renumbered.emplace_back(old->text, *change);
      }
    }
  }

  // The words of the advice describe the first suggestion, and those that differ from it only in their place.
  Basis basis_of(const checker::Edit& edit) const {
    const checker::Edit& first = finding_.suggestions[0][0];
    return edit.ptx == first.ptx ? Basis::Advice : Basis::Lead;
  }

  // The ways to make one edit that the checker suggested, with their cost.
  std::vector<Proposal> ways_to_make(const checker::Edit& edit) const {
    using Action = checker::Edit::Action;
    std::vector<Proposal> ways;
    const auto add = [&](std::optional<Change> change, int cost) {
      if (change) ways.push_back({{std::move(*change)}, cost, basis_of(edit)});
    };
    const ptx::Instruction& instruction = editor_.instruction_at(edit.site);
    for (const Statement* statement : editor_.statements_at(edit.site)) {
      const bool inserts = edit.action == Action::InsertBefore || edit.action == Action::InsertAfter;
      if (inserts && ways.empty()) {
        std::optional<Proposal> way =
            addition_with_twins(editor_, around_, shape_, {statement, edit.action == Action::InsertAfter},
                                squeezed(edit.ptx), cost_of_adding(edit.ptx) + 1);
        // A lead places a barrier better.
        const bool is_barrier = (roles_of(edit.ptx) & (kBarrier | kWarpSync)) != 0;
        if (way) ways.emplace_back(std::move(*way)).basis = is_barrier ? Basis::Surroundings : basis_of(edit);
      } else if (edit.action == Action::MoveBefore) {
        for (const Statement* target : editor_.statements_at(*edit.target)) add(moved(*statement, {target}), kMove);
      } else if (edit.action == Action::SetOpcode && may_strengthen(instruction.opcode)) {
        for (Change& change : with_opcode(*statement, instruction.opcode, edit.ptx)) add(change, kStrengthen);
      } else if (edit.action == Action::SetLastOperand &&
                 edit.ptx.find_first_not_of("0123456789") == std::string::npos) {
        for (const Splice& splice : editor_.set_number(*statement, instruction, std::stoull(edit.ptx))) {
          add(replacement(editor_, splice), kRewrite);
        }
      }
    }
    return ways;
  }

  void take_suggestion(const std::vector<checker::Edit>& suggestion) {
    if (suggestion.size() == 1) {
      for (Proposal& way : ways_to_make(suggestion[0])) proposals_.push_back(std::move(way));
      return;
    }
    Proposal together{.basis = basis_of(suggestion[0])};
    for (const checker::Edit& edit : suggestion) {
      const std::vector<Proposal> ways = ways_to_make(edit);
      if (ways.empty()) return;
      together.changes.push_back(ways[0].changes[0]);
      together.cost += ways[0].cost;
    }
    proposals_.push_back(together);
  }

  const Editor& editor_;
  const checker::Finding& finding_;
  const LaunchShape& shape_;
  Surroundings around_;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::vector<Proposal> propose(const Editor& editor, const checker::Finding& finding, const LaunchShape& shape) {
  std::vector<Proposal> proposals = Proposer(editor, finding, shape).all();
  if (!finding.second || finding.first.asynchronous || finding.first.thread.in_predecessor) return proposals;
  const Surroundings around(editor, finding);
  if (!around.runs_backwards()) return proposals;
  // A thread that ran ahead makes the later statement the first access, though the other order was meant.
  checker::Finding mirrored = finding;
  std::swap(mirrored.first, *mirrored.second);
  mirrored.suggestions.clear();
  std::vector<Proposal> more = Proposer(editor, mirrored, shape).all();
  for (Proposal& proposal : more) proposal.basis = Basis::Surroundings;
  proposals.insert(around.both_in_loops() ? proposals.end() : proposals.begin(), more.begin(), more.end());
  std::ranges::stable_sort(proposals, {}, &Proposal::cost);
  return proposals;
}

}  // namespace fenceline::repair

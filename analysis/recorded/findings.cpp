#include "analysis/recorded/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace fenceline::recorded {
namespace {

// Of the callbacks and unchecked launches around a clash.
constexpr std::size_t kMostLookedAt = 64;

std::span<const int> next_after(const std::vector<int>& tasks, int task) {
  const std::span<const int> rest(std::ranges::upper_bound(tasks, task), tasks.end());
  return rest.first(std::min(rest.size(), kMostLookedAt));
}

std::span<const int> last_before(const std::vector<int>& tasks, int task) {
  const std::span<const int> rest(tasks.begin(), std::ranges::lower_bound(tasks, task));
  return rest.last(std::min(rest.size(), kMostLookedAt));
}

class Tally {
 public:
  Tally(const Workload& work, const Wording& wording) : work_(work), wording_(wording) {
    for (const Launched* launch : work.launches) {
      if (launch != nullptr && !launch->can_be_checked()) unchecked_.push_back(work.operation(launch->operation).task);
    }
  }

  void add(const Clash& clash) {
    if (const std::pair pair(clash.first.operation, clash.second.operation); std::exchange(last_pair_, pair) == pair)
      return extend(clash);
    const std::string_view excuse = excuse_for(clash);
    const auto [one, other] = std::minmax({identity_of(clash.first), identity_of(clash.second)});
    const auto [known, is_new] = numbers_.try_emplace({one, other, excuse}, entries_.size());
    if (is_new) entries_.push_back({clash, excuse});
    ++entries_[known->second].count;
  }

  void conclude(checker::Report& report) const {
    for (const Entry& entry : entries_) {
      diagnose::Finding finding = finding_of(entry.clash, work_, wording_);
      finding.occurrences = entry.count;
      if (!entry.excuse.empty()) report.doubts.push_back(checker::doubt_from(finding, entry.excuse, ""));
      if (entry.excuse.empty()) report.hazards.push_back(std::move(finding));
    }
  }

 private:
  using Identity = std::tuple<std::uint32_t, Operation::Kind, const KernelCode*>;
  struct Entry {
    Clash clash;
    std::string_view excuse;
    std::uint64_t count = 0;
  };

  void extend(const Clash& clash) {
    Clash& shown = entries_.back().clash;
    if (shown.first.operation == clash.first.operation && shown.second.operation == clash.second.operation &&
        shown.allocation == clash.allocation && shown.offset + shown.bytes == clash.offset)
      shown.bytes += clash.bytes;
  }

  Identity identity_of(const Use& use) const {
    const Launched* launch = work_.launches[use.operation];
    return {work_.operation(use.operation).caller.site, work_.operation(use.operation).kind,
            launch == nullptr ? nullptr : launch->code};
  }

  bool signals_to_host(const Showing& showing) const {
    return std::ranges::any_of(showing.survey->touches, [&](const Touch& touch) {
      return touch.is_strong() && touch.access.scope == trace::Scope::Sys &&
             showing.allocation_of(touch).is_seen_by_host();
    });
  }

  // As the kernels of a collective do.
  bool may_be_linked_by_unchecked(int from, int to) const {
    const timeline::Timeline& tasks = work_.transcript.timeline();
    return std::ranges::any_of(next_after(unchecked_, from), [&](int sender) {
      return work_.precedence.precedes(from, sender) &&
             std::ranges::any_of(last_before(unchecked_, to), [&](int receiver) {
               return tasks[sender].stream.device != tasks[receiver].stream.device &&
                      work_.precedence.has_ended_by(receiver, {to, true}) &&
                      work_.precedence.are_concurrent(sender, receiver);
             });
    });
  }

  std::string_view excuse_for(const Clash& clash) const {
    const Operation& first = work_.operation(clash.first.operation);
    const Operation& second = work_.operation(clash.second.operation);
    const bool has_host = first.kind == Operation::Kind::HostAccess || second.kind == Operation::Kind::HostAccess;
    for (const Use& use : {clash.first, clash.second}) {
      const Showing* showing = work_.showings[use.operation];
      if (showing != nullptr && showing->survey->is_guess) return "with some contents that were not recorded";
      if (showing == nullptr || first.kind == Operation::Kind::Release) continue;
      if (showing->survey->hangs) return "unless the kernel's wait orders them";
      if (has_host && signals_to_host(*showing)) return "unless the kernel's signals to the host order them";
    }
    if (first.kind == Operation::Kind::Release) return "";
    if (may_be_linked_by_unchecked(first.task, second.task) || may_be_linked_by_unchecked(second.task, first.task))
      return "unless kernels that were not checked order the two GPUs";
    const auto may_have_told_host = [&](int function) {
      return function < second.task && work_.precedence.precedes(first.task, function);
    };
    if (work_.transcript.is_on_host(second.task) &&
        std::ranges::any_of(next_after(work_.transcript.host_functions(), first.task), may_have_told_host))
      return "unless the host waits for a callback in between";
    return "";
  }

  const Workload& work_;
  const Wording& wording_;
  std::vector<int> unchecked_;  // tasks
  std::vector<Entry> entries_;
  std::map<std::tuple<Identity, Identity, std::string_view>, std::size_t> numbers_;
  std::pair<int, int> last_pair_{-1, -1};
};

bool can_write_to(const Workload& work, int operation, const Allocation& allocation) {
  const auto writes_it = [&](const Stretch& stretch) { return stretch.writes && stretch.allocation == &allocation; };
  const Launched* launch = work.launches[operation];
  if (launch == nullptr) return std::ranges::any_of(work.operation(operation).stretches, writes_it);
  const Showing* showing = work.showings[operation];
  if (showing == nullptr || showing->survey == nullptr || !showing->survey->gap.empty())
    return std::ranges::count(launch->reach, &allocation, &Reach::allocation) != 0;
  return std::ranges::any_of(showing->survey->touches, [&](const Touch& touch) {
    return touch.access.writes && &showing->allocation_of(touch) == &allocation;
  });
}

}  // namespace

checker::Report report_between(const Workload& work, const std::vector<bool>& contested, const Wording& wording) {
  checker::Report report;
  Tally tally(work, wording);
  find_clashes(work, contested, [&](const Clash& clash) { tally.add(clash); });
  tally.conclude(report);
  std::set<std::pair<const KernelCode*, std::string>> told;
  for (std::size_t index = 0; index < contested.size(); ++index) {
    const Showing* showing = work.showings[index];
    if (!contested[index] || showing == nullptr || showing->survey->gap.empty()) continue;
    if (!told.emplace(work.launches[index]->code, showing->survey->gap).second) continue;
    report.doubts.push_back(
        {checker::Doubt::Cause::UnknownValue,
         fmt::format("{} shares memory with work that it is not ordered with, and not all that it touches is known: {}",
                     wording.kernel_name(work.launches[index]->code->name), showing->survey->gap)});
  }
  report.verdict = !report.hazards.empty() ? checker::Verdict::Hazard
                   : report.doubts.empty() ? checker::Verdict::Clean
                                           : checker::Verdict::Inconclusive;
  return report;
}

bool may_wait_for_outsider(const Showing& showing, const Workload& work) {
  std::set<const Allocation*> polled;
  for (const Touch& touch : showing.survey->touches) {
    if (touch.observes) polled.insert(&showing.allocation_of(touch));
  }
  if (std::ranges::any_of(polled, &Allocation::is_seen_by_host)) return true;
  for (int index = 0; index < std::ssize(work.launches); ++index) {
    const auto overlaps = [&](const Launched* member) {
      return work.precedence.are_concurrent(work.operation(member->operation).task, work.operation(index).task);
    };
    if (work.showings[index] != &showing && std::ranges::any_of(showing.members, overlaps) &&
        std::ranges::any_of(polled, [&](const Allocation* each) { return can_write_to(work, index, *each); }))
      return true;
  }
  return false;
}

}  // namespace fenceline::recorded

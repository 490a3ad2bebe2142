#include "analysis/recorded/clashes.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "analysis/race/spans.h"

namespace fenceline::recorded {
namespace {

// Beyond this, a use that has clashed is forgotten, as more would only raise the count of a finding.
constexpr std::size_t kMostUsesKept = 32;

std::vector<const Allocation*> allocations_of(const Workload& work, int operation) {
  std::vector<const Allocation*> allocations;
  for (const Stretch& stretch : work.operation(operation).stretches) allocations.push_back(stretch.allocation);
  if (const Launched* launch = work.launches[operation]; launch != nullptr && launch->can_be_checked()) {
    for (const Reach& reach : launch->reach) allocations.push_back(reach.allocation);
  }
  return allocations;
}

bool is_released_before(const Allocation& allocation, int operation) {
  return allocation.release && *allocation.release < operation;
}

// Of one allocation, in one series.
struct SeriesOfUsers {
  int last_task = 0;
  std::vector<int> uncontested;
};

class ClashFinder {
 public:
  ClashFinder(const Workload& work, const std::function<void(const Clash&)>& take) : work_(work), take_(take) {}

  void add(int operation) {
    for (const Stretch& stretch : work_.operation(operation).stretches) add_rows(operation, stretch);
    const Showing* showing = work_.showings[operation];
    if (showing == nullptr || showing->survey == nullptr) return;
    for (const Touch& touch : showing->survey->touches) {
      if (showing->members[touch.member]->operation != operation) continue;
      uses_.push_back({operation, touch.access.writes, &touch});
      for (const interpreter::Footprint::Range& range : showing->bytes_of(touch).ranges)
        add_range(showing->allocation_of(touch), range.start, range.end);
    }
  }

 private:
  void add_rows(int operation, Stretch stretch) {
    uses_.push_back({operation, stretch.writes});
    if (stretch.first.row_pitch <= stretch.bytes) {
      stretch.bytes += (stretch.rows - 1) * stretch.first.row_pitch;
      stretch.rows = std::min<std::uint64_t>(stretch.rows, 1);
    }
    const Allocation& allocation = *stretch.allocation;
    const std::uint64_t slices =
        stretch.first.slice_pitch == 0 ? std::min<std::uint64_t>(stretch.slices, 1) : stretch.slices;
    std::uint64_t first = stretch.first.address - allocation.address;
    for (std::uint64_t slice = 0; slice < slices && first < allocation.bytes;
         ++slice, first += stretch.first.slice_pitch) {
      for (std::uint64_t row = 0, at = first; row < stretch.rows && at < allocation.bytes;
           ++row, at += stretch.first.row_pitch)
        add_range(allocation, at, at + std::min(stretch.bytes, allocation.bytes - at));
    }
  }

  // For the last of the uses.
  void add_range(const Allocation& allocation, std::uint64_t start, std::uint64_t end) {
    const Use& use = uses_.back();
    if (start >= end) return;
    if (is_released_before(allocation, use.operation))
      return take_({{*allocation.release, true}, use, &allocation, start, end - start});
    const Operation& operation = work_.operation(use.operation);
    // What the host does itself precedes all later calls.
    const bool is_kept = !work_.transcript.is_on_host(operation.task);
    spans_[&allocation].update(start, end, [&](race::Spans::Uses& known, std::uint64_t from, std::uint64_t to) {
      const bool is_crowded = known.size() > kMostUsesKept;
      const auto is_spent = [&](std::uint32_t number) {
        const Use& earlier = uses_[number];
        if (work_.precedence.has_ended_by(work_.operation(earlier.operation).task, {operation.host, true})) return true;
        if (precedes(earlier, use)) return is_kept && stands_for(use, earlier);
        if (!conflict(earlier, use) || precedes(use, earlier)) return false;
        take_({earlier, use, &allocation, from, to - from});
        return is_crowded;
      };
      known.erase(std::remove_if(known.begin(), known.end(), is_spent), known.end());
      if (is_kept && (known.empty() || known.back() != uses_.size() - 1)) known.push_back(uses_.size() - 1);
    });
  }

  // The tasks of those members of the use's showing, and its own.
  template <typename Holds>
  bool holds_for_some_task(const Use& use, MemberSet Touch::* set, const Holds& holds) const {
    if (holds(work_.operation(use.operation).task)) return true;
    const Showing* showing = work_.showings[use.operation];
    for (std::size_t member = 0; use.touch != nullptr && member < showing->members.size(); ++member) {
      if (member != use.touch->member && (use.touch->*set >> member & 1) != 0 &&
          holds(work_.operation(showing->members[member]->operation).task))
        return true;
    }
    return false;
  }

  bool precedes(const Use& earlier, const Use& later) const {
    const timeline::Moment start = work_.start_of(later.operation);
    const std::optional<int> prerequisite = work_.transcript.timeline()[start.task].prerequisite;
    const bool has_waited = prerequisite && later.touch != nullptr && later.touch->follows_grid_wait;
    return holds_for_some_task(earlier, &Touch::before_ends, [&](int ended) {
      if (has_waited && work_.precedence.has_ended_by(ended, {*prerequisite, true})) return true;
      return holds_for_some_task(later, &Touch::after_starts, [&](int begun) {
        return work_.precedence.has_ended_by(ended, {begun, start.is_end});
      });
    });
  }

  static bool is_strong(const Use& use) { return use.touch != nullptr && use.touch->is_strong(); }

  // Whether all that conflicts with the earlier one conflicts with it.
  bool stands_for(const Use& use, const Use& earlier) const {
    if (work_.operation(use.operation).kind == Operation::Kind::HostAccess) return false;
    if (!is_strong(use)) return use.writes || !earlier.writes;
    return is_strong(earlier) && use.writes == earlier.writes &&
           use.touch->access.scope == earlier.touch->access.scope &&
           use.touch->access.element_bytes == earlier.touch->access.element_bytes &&
           device_of(use) == device_of(earlier);
  }

  int device_of(const Use& use) const { return work_.operation(use.operation).caller.device; }
  bool is_by_host(const Use& use) const { return work_.operation(use.operation).kind == Operation::Kind::HostAccess; }

  // Launches of one showing have been checked side by side. The host's access may be an atomic for all that is known.
  bool conflict(const Use& one, const Use& other) const {
    if (!(one.writes || other.writes) || one.operation == other.operation || (is_by_host(one) && is_by_host(other)))
      return false;
    if (one.touch != nullptr && work_.showings[one.operation] == work_.showings[other.operation]) return false;
    const auto reaches_host = [](const Use& use) {
      return is_strong(use) && use.touch->access.scope == trace::Scope::Sys;
    };
    if ((is_by_host(one) && reaches_host(other)) || (is_by_host(other) && reaches_host(one))) return false;
    if (!is_strong(one) || !is_strong(other)) return true;
    const auto event_of = [&](const Use& use) {
      const auto agent = static_cast<std::uint32_t>(use.operation);
      return race::Event{.seat = {agent, 0, agent, agent, static_cast<std::uint32_t>(device_of(use))},
                         .access = use.touch->access};
    };
    return !race::are_morally_strong(event_of(one), event_of(other));
  }

  const Workload& work_;
  const std::function<void(const Clash&)>& take_;
  std::vector<Use> uses_;
  std::unordered_map<const Allocation*, race::Spans> spans_;
};

}  // namespace

timeline::Moment Workload::start_of(int index) const {
  const Operation& own = operation(index);
  return {own.task, own.kind == Operation::Kind::HostAccess || transcript.is_on_host(own.task)};
}

std::vector<bool> contested_in(const Workload& work) {
  std::vector<bool> contested(work.launches.size());
  std::unordered_map<const Allocation*, std::map<std::uint32_t, SeriesOfUsers>> users;
  for (int index = 0; index < std::ssize(contested); ++index) {
    const Operation& operation = work.operation(index);
    const auto is_open = [&](int task) {
      return task != operation.task && !work.precedence.has_ended_by(task, work.start_of(index));
    };
    for (const Allocation* allocation : allocations_of(work, index)) {
      std::map<std::uint32_t, SeriesOfUsers>& known = users[allocation];
      std::erase_if(known, [&](const auto& each) {
        return work.precedence.has_ended_by(each.second.last_task, {operation.host, true});
      });
      if (is_released_before(*allocation, index)) contested[index] = true;
      for (auto& [series, earlier] : known) {
        if (is_open(earlier.last_task)) contested[index] = true;
        for (std::vector<int>& rest = earlier.uncontested; !rest.empty() && is_open(work.operation(rest.back()).task);
             rest.pop_back())
          contested[rest.back()] = true;
      }
      if (work.transcript.is_on_host(operation.task)) continue;
      SeriesOfUsers& own = known[work.precedence.series_of(operation.task)];
      own.last_task = std::max(own.last_task, operation.task);
      own.uncontested.push_back(index);
    }
  }
  return contested;
}

void find_clashes(const Workload& work, const std::vector<bool>& contested,
                  const std::function<void(const Clash&)>& take) {
  ClashFinder finder(work, take);
  for (int index = 0; index < std::ssize(contested); ++index) {
    if (contested[index]) finder.add(index);
  }
}

}  // namespace fenceline::recorded

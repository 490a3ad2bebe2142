#include "analysis/recorded/peers.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace fenceline::recorded {
namespace {

constexpr std::size_t kMostGroupsTried = 64;

bool is_signal(const Touch& touch) { return touch.is_strong() && (touch.access.writes || touch.observes); }

// A relaxed atomic that nothing waits on or fences, as for a slot in a queue, orders nothing.
bool can_acquire_by(const Touch& touch, const Launched& launch) {
  const auto acquires = [](const interpreter::Op& op) { return trace::acquires(op.order); };
  return touch.observes && (!touch.access.is_atomic || std::ranges::any_of(launch.code->program.ops, acquires));
}

bool share_bytes(const Showing& one, const Touch& touch, const Showing& other, const Touch& rival) {
  return &one.allocation_of(touch) == &other.allocation_of(rival) && one.bytes_of(touch).meets(other.bytes_of(rival));
}

// A launch that hangs alone has not shown all that it writes.
bool listens_to(const Showing& reader, const Showing& writer) {
  return std::ranges::any_of(reader.survey->touches, [&](const Touch& read) {
    if (!read.observes || !(reader.survey->hangs || can_acquire_by(read, *reader.members[0]))) return false;
    if (writer.survey->hangs)
      return std::ranges::count(writer.reach, &reader.allocation_of(read), &Reach::allocation) != 0;
    return std::ranges::any_of(writer.survey->touches, [&](const Touch& write) {
      return write.access.writes && (write.is_strong() || reader.survey->hangs) &&
             share_bytes(reader, read, writer, write);
    });
  });
}

class Pairing {
 public:
  Pairing(const Transcript& transcript, const timeline::Precedence& precedence)
      : transcript_(transcript), precedence_(precedence) {}

  void add(Showing* launch) {
    std::size_t own = groups_.size();
    groups_.push_back({launch});
    for (const std::size_t other : groups_near(*launch)) {
      if (!can_join(groups_[own], groups_[other])) continue;
      const auto [kept, ended] = std::minmax({own, other});
      for (Showing* member : std::exchange(groups_[ended], {})) groups_[kept].push_back(member);
      own = kept;
    }
    for (const Reach& reach : launch->reach) by_allocation_[reach.allocation].groups.push_back(own);
  }

  std::vector<std::vector<Showing*>> groups() && {
    std::erase_if(groups_, [](const auto& group) { return group.size() < 2; });
    for (std::vector<Showing*>& group : groups_)
      std::ranges::sort(group, {}, [](Showing* each) { return each->members[0]->operation; });
    return std::move(groups_);
  }

 private:
  struct Users {
    std::vector<std::size_t> groups;
    std::map<std::uint32_t, std::size_t> firsts;  // by series: the groups before this one lie in its past
  };

  int task_of(const Showing* launch) const { return transcript_.operations()[launch->members[0]->operation].task; }

  std::set<std::size_t> groups_near(const Showing& launch) {
    const int task = task_of(&launch);
    const auto is_past = [&](std::size_t group) {
      return groups_[group].empty() || std::ranges::any_of(groups_[group], [&](const Showing* each) {
               return precedence_.precedes(task_of(each), task);
             });
    };
    std::set<std::size_t> near;
    for (const Reach& reach : launch.reach) {
      Users& users = by_allocation_[reach.allocation];
      std::size_t& first = users.firsts[precedence_.series_of(task)];
      while (first < users.groups.size() && is_past(users.groups[first])) ++first;
      // The earliest for a stream that lags, and the latest for one that keeps up.
      for (std::size_t tried = 0; tried < std::min(users.groups.size() - first, kMostGroupsTried); ++tried)
        near.insert({users.groups[first + tried], users.groups[users.groups.size() - 1 - tried]});
    }
    return near;
  }

  bool can_join(const std::vector<Showing*>& own, const std::vector<Showing*>& others) const {
    if (own.size() + others.size() > kMostMembers) return false;
    const auto holds_for_some_pair = [&](const auto& holds) {
      return std::ranges::any_of(own, [&](const Showing* one) {
        return std::ranges::any_of(others, [&](const Showing* other) { return holds(one, other); });
      });
    };
    return !holds_for_some_pair([&](const Showing* one, const Showing* other) {
      return !can_overlap(task_of(one), task_of(other));
    }) && holds_for_some_pair([](const Showing* one, const Showing* other) {
      return listens_to(*one, *other) || listens_to(*other, *one);
    });
  }

  // A dependent launch is ordered by its wait, and not by signals.
  bool can_overlap(int one, int other) const {
    return precedence_.are_concurrent(one, other) &&
           transcript_.timeline()[one].stream != transcript_.timeline()[other].stream;
  }

  const Transcript& transcript_;
  const timeline::Precedence& precedence_;
  std::vector<std::vector<Showing*>> groups_;  // empty once joined to an earlier one
  std::map<const Allocation*, Users> by_allocation_;
};

}  // namespace

std::vector<std::vector<Showing*>> groups_of_peers(const std::vector<Showing*>& alone, const Transcript& transcript,
                                                   const timeline::Precedence& precedence) {
  const auto hangs = [](const Showing* launch) { return launch->survey != nullptr && launch->survey->hangs; };
  const bool some_hang = std::ranges::any_of(alone, hangs);
  Pairing pairing(transcript, precedence);
  for (Showing* launch : alone) {
    if (launch->survey != nullptr && (some_hang || std::ranges::any_of(launch->survey->touches, is_signal)))
      pairing.add(launch);
  }
  return std::move(pairing).groups();
}

}  // namespace fenceline::recorded

// Says why an edge is missing, and what would supply it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diagnose/finding.h"
#include "analysis/diagnose/names.h"
#include "analysis/interpreter/run.h"
#include "analysis/race/conflict.h"

namespace fenceline::diagnose {

// One fault shows as many conflicts, each with a story. Of those that are merged, the highest tells it.
enum class Insight : std::uint8_t {
  Pending,  // at the exit
  Consequence,
  Neighbours,  // lanes of one warp, where other warps may well be involved too
  Plain,
  NoWait,
  Refill,
  LateWait,
  NoBarrierAfterWait,
  Signal,
  FirstFill,  // no earlier contents are there to be read, so the read is meant to follow
  Group,
  Phase,
  SkippedWait,  // the thread is ahead of the phases from then on, and only seems to name the wrong ones
  ByteCount,
  Producer,
};

struct Diagnosis {
  // Only diagnoses of one family are merged.
  enum class Family : std::uint8_t { Race, Proxy, TensorMap, Exit, Launches, Coherence, Registers, ThreadSync, Fault };

  Finding finding;
  bool is_note = false;
  Insight insight = Insight::Plain;
  Family family = Family::Race;

  std::uint32_t first_op = kNoOp;
  std::uint32_t second_op = kNoOp;
  std::vector<std::uint32_t> culprits;  // synchronization that is blamed
  std::uint64_t mbarrier = 0;           // the offset of one that is involved
  std::uint32_t section = kNoOp;        // the barrier before the second access
  std::uint32_t first_section = kNoOp;
  Mask signalling_lanes = 0;  // that speak for a warp which they have not waited for
  bool involves_async = false;
};

Diagnosis explain(const Names& names, const Conflict& conflict);
Diagnosis explain(const Names& names, const interpreter::Fault& fault);

// The rest is shared by the files that each explain one family.
class Explanation {
 public:
  Explanation(const Names& names, const Conflict& conflict);

  const Names& names;
  const Conflict& conflict;
  const std::string first;  // "the copy at k.cu:7"
  const std::string second;
  Diagnosis result;

  void say(Kind kind, Insight insight, std::string message, std::string missing_edge, std::string repair);
  void relate(Role role, std::uint32_t op);
  void blame(Role role, std::uint32_t op);
  void suggest(std::vector<Edit> edits) { result.finding.suggestions.push_back(std::move(edits)); }

  Edit before(std::uint32_t op, std::string_view ptx) const {
    return {Edit::Action::InsertBefore, names.site(op), std::nullopt, std::string(ptx)};
  }
  Edit after(std::uint32_t op, std::string_view ptx) const {
    return {Edit::Action::InsertAfter, names.site(op), std::nullopt, std::string(ptx)};
  }
  Edit move(std::uint32_t op, std::uint32_t target) const {
    return {Edit::Action::MoveBefore, names.site(op), names.site(target)};
  }

  // The cheapest barrier that both threads can share.
  std::string_view barrier_words() const;
  std::string_view barrier_ptx() const;
  void suggest_barrier(std::uint32_t after_op, std::uint32_t before_op);
  // The barrier or release of the first's thread that is the last to lie in the second's past, if it follows the first.
  const Entry* carrier() const;
};

void explain_refill(Explanation& explanation, const Side& read, const Side& copy);
void explain_group_operation(Explanation& explanation);
void explain_mbarrier_operation(Explanation& explanation, Place mbarrier);
// Whether a thread that waits on mbarriers has come to its read with no wait on this one.
bool has_skipped_wait(const Side& read, Place mbarrier);
// Returns false if the threads exchanged no signal that could have carried the edge.
bool explain_handover(Explanation& explanation);
// Returns false unless the threads met at a cluster barrier of which one half is missing, or releases nothing.
bool explain_split_barrier(Explanation& explanation);
// Returns false unless a reader hands its stage back to a warp of another role, and reads it only afterwards.
bool explain_early_release(Explanation& explanation);
// Each retells a race between threads whose signal is sound in itself, but comes too soon.
void blame_lone_signal(Explanation& explanation);
void blame_early_signal(Explanation& explanation);
void explain_narrow_accesses(Explanation& explanation);
// Returns false unless another kernel, which runs beside the judged one, has a part in the conflict.
bool explain_across_kernels(Explanation& explanation);

// The first, or the last, entry of a side's thread in (after, through] that fits.
template <typename Fits>
const Entry* first_entry(const Excerpt& journal, int lane, Time after, Time through, Fits fits) {
  for (const Entry& entry : journal) {
    if (entry.time > after && entry.time <= through && interpreter::has_lane(entry.lanes, lane) && fits(entry))
      return &entry;
  }
  return nullptr;
}

template <typename Fits>
const Entry* last_entry(const Excerpt& journal, int lane, Time after, Time through, Fits fits) {
  const Entry* last = nullptr;
  first_entry(journal, lane, after, through, [&](const Entry& entry) {
    if (fits(entry)) last = &entry;
    return false;
  });
  return last;
}

inline constexpr Time kEndOfTime = ~Time{0};

}  // namespace fenceline::diagnose

#include "analysis/diagnose/merging.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace fenceline::diagnose {
namespace {

using Family = Diagnosis::Family;

struct Symptom {
  const Diagnosis* diagnosis;
  int first;  // statements
  int second;
  bool is_shared;
};

// One barrier, put in the right place, would lie between both pairs.
bool spans_overlap(const Diagnosis& one, const Diagnosis& other) {
  const auto [one_from, one_to] = std::minmax(one.first_op, one.second_op);
  const auto [other_from, other_to] = std::minmax(other.first_op, other.second_op);
  return std::max(one_from, other_from) < std::min(one_to, other_to);
}

bool follows_from(const Symptom& consequence, const Symptom& cause) {
  const Diagnosis& later = *consequence.diagnosis;
  if (later.mbarrier != 0 && later.mbarrier == cause.diagnosis->mbarrier) return true;
  const bool is_collision = later.insight <= Insight::Consequence || later.finding.kind == Kind::CopyInFlight;
  return is_collision && later.involves_async && consequence.first == cause.first;
}

// An operation that no wait covers is still in flight at the exit too, and a wgmma then keeps its registers.
bool is_left_pending_by(const Symptom& effect, const Symptom& cause) {
  const Finding& pending = effect.diagnosis->finding;
  const Finding& fault = cause.diagnosis->finding;
  if (pending.kind == Kind::RegistersInFlight) return fault.kind == Kind::MissingCommit && fault.first.what == "wgmma";
  if (effect.diagnosis->insight != Insight::Pending || cause.diagnosis->is_note) return false;
  if (fault.kind == Kind::RegistersInFlight) return pending.first.what == "wgmma";
  if (cause.diagnosis->family != Family::Race) return false;
  const bool lacks_wait =
      fault.kind == Kind::CopyInFlight || fault.kind == Kind::WrongWaitCount || fault.kind == Kind::MissingWait;
  return follows_from(effect, cause) || (lacks_wait && fault.first.what == pending.first.what);
}

bool share_a_cause(const Symptom& left, const Symptom& right) {
  const Diagnosis& one = *left.diagnosis;
  const Diagnosis& other = *right.diagnosis;
  if (one.family != other.family || one.is_note != other.is_note) return false;
  const bool same_kind = one.finding.kind == other.finding.kind;
  if (one.is_note && !same_kind) return false;
  if (std::minmax(left.first, left.second) == std::minmax(right.first, right.second))
    return same_kind || one.family == Family::Race;
  if (std::ranges::find_first_of(one.culprits, other.culprits) != one.culprits.end()) return true;
  switch (one.family) {
    case Family::Race:
      if (follows_from(left, right) || follows_from(right, left)) return true;
      if (same_kind && one.finding.kind == Kind::StageRefilled && left.second == right.second) return true;
      if (same_kind && one.finding.first.what == "wgmma" && left.first == right.first) return true;
      if (same_kind && one.finding.first.what == "mma" && left.second == right.second) return true;
      if (one.second_op == kNoOp || other.second_op == kNoOp || one.section != other.section ||
          left.is_shared != right.is_shared)
        return false;
      return one.involves_async == other.involves_async && spans_overlap(one, other);
    case Family::Proxy: return one.section == other.section || left.first == right.first;
    case Family::Registers: return same_kind && (left.first == right.first || left.second == right.second);
    case Family::TensorMap:
    case Family::Coherence: return left.first == right.first;
    case Family::Exit: return same_kind && one.insight == other.insight;
    case Family::ThreadSync:
    case Family::Launches: return true;
    default: return false;
  }
}

// Symptoms with one cause have one of these in common. Of a crowd that shares it, the neighbours link each to the rest.
enum class Aspect : std::uint8_t { Statement, Culprit, Mbarrier, Section, Family };
using Trait = std::pair<Aspect, std::uint64_t>;
constexpr std::size_t kMostCompared = 256;

std::vector<Trait> traits_of(const Symptom& symptom) {
  const Diagnosis& diagnosis = *symptom.diagnosis;
  std::vector<Trait> traits{
      {Aspect::Statement, symptom.first}, {Aspect::Statement, symptom.second}, {Aspect::Section, diagnosis.section}};
  for (const std::uint32_t culprit : diagnosis.culprits) traits.emplace_back(Aspect::Culprit, culprit);
  if (diagnosis.mbarrier != 0) traits.emplace_back(Aspect::Mbarrier, diagnosis.mbarrier);
  if (diagnosis.family == Family::Exit || diagnosis.family == Family::Launches ||
      diagnosis.family == Family::ThreadSync)
    traits.emplace_back(Aspect::Family, static_cast<std::uint64_t>(diagnosis.family));
  return traits;
}

}  // namespace

std::vector<Diagnosis> merge_by_cause(std::vector<Diagnosis> diagnoses, Names& names) {
  const auto statement = [&](std::uint32_t op) { return op == kNoOp ? -1 : names.statement(op); };
  std::vector<Symptom> symptoms;
  for (Diagnosis& diagnosis : diagnoses) {
    for (std::uint32_t& culprit : diagnosis.culprits) culprit = statement(culprit);
    const std::optional<Bytes>& bytes = diagnosis.finding.bytes;
    symptoms.push_back(
        {&diagnosis, statement(diagnosis.first_op), statement(diagnosis.second_op), bytes && bytes->space == "shared"});
  }
  boost::disjoint_sets_with_storage<> causes(symptoms.size());
  std::map<Trait, std::vector<std::size_t>> bearers;
  for (std::size_t one = 0; one < symptoms.size(); ++one) {
    for (const Trait& trait : traits_of(symptoms[one])) {
      std::vector<std::size_t>& earlier = bearers[trait];
      for (const std::size_t other : std::span(earlier).last(std::min(earlier.size(), kMostCompared))) {
        if (share_a_cause(symptoms[one], symptoms[other])) causes.union_set(one, other);
      }
      earlier.push_back(one);
    }
  }
  std::set<std::size_t> explained;
  for (std::size_t at = 0; at < symptoms.size(); ++at) {
    const auto explains = [&](const Symptom& cause) { return is_left_pending_by(symptoms[at], cause); };
    const bool may_be_pending =
        diagnoses[at].finding.kind == Kind::RegistersInFlight || diagnoses[at].insight == Insight::Pending;
    if (may_be_pending && std::ranges::any_of(symptoms, explains)) explained.insert(causes.find_set(at));
  }
  std::vector<Diagnosis> merged;
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t at = 0; at < diagnoses.size(); ++at) {
    if (explained.contains(causes.find_set(at))) continue;
    const auto [entry, is_new] = numbers.try_emplace(causes.find_set(at), merged.size());
    if (is_new) {
      merged.push_back(std::move(diagnoses[at]));
      continue;
    }
    Diagnosis& best = merged[entry->second];
    const int schedule = best.finding.schedule;
    const std::uint64_t occurrences =
        best.finding.occurrences + (diagnoses[at].finding.schedule == schedule ? diagnoses[at].finding.occurrences : 0);
    Diagnosis& rival = diagnoses[at];
    if (rival.insight > best.insight) std::swap(best, rival);
    // A fault of one instruction is shown with an access that it lets through.
    if (!best.finding.second && rival.finding.second && rival.finding.bytes) {
      best.finding.second = rival.finding.second;
      best.finding.bytes = rival.finding.bytes;
    }
    best.finding.schedule = schedule;
    best.finding.occurrences = occurrences;
  }
  return merged;
}

}  // namespace fenceline::diagnose

#include "results/compare/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <set>
#include <tuple>

#include "support/error.h"

namespace fenceline::results {
namespace {

// An outcome this common under one tuned setting is one that the tuner finds again.
constexpr double kShareThatAnyTuningFinds = 0.05;

Sighting sighting_in(const Observation& observation, std::uint64_t count) {
  return {count, observation.instances, observation.launches};
}

std::uint64_t count_in(const Observation& observation, std::uint64_t outcome) {
  const auto tally = std::ranges::find(observation.tallies, outcome, &Tally::outcome);
  return tally == observation.tallies.end() ? 0 : tally->count;
}

double size_of_change(const Change& change) {
  return change.kind == Change::Kind::Rate ? std::abs(std::log(change.after.rate() / change.before.rate()))
                                           : change.before.rate() + change.after.rate();
}

Record side_record(const Record& result, const Sighting& sighting) {
  const StoredDevice device{result["backend"], result["device"], result["device_number"], result["driver"]};
  return {{"sweep", result["sweep"]},        {"device", device.label()}, {"count", sighting.count},
          {"instances", sighting.instances}, {"rate", sighting.rate()},  {"replay", result["replay"]}};
}

std::string outcome_in(const Store& store, Id result, std::uint64_t outcome) {
  Query row = store.database().query("SELECT variables, histogram, verdicts FROM results WHERE id = ?", result);
  std::vector<Bin> bins;
  if (row.next()) store.unpack(row.view(1), row.view(2), bins);
  for (const Bin& bin : bins) {
    if (OutcomeKeys(row.view(0))(bin.values) == outcome) return outcome_text(row.view(0), bin.values);
  }
  return "the sought outcome";
}

}  // namespace

std::string_view to_string(Change::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"forbidden", "failed", "appeared", "vanished", "rate"};
  return kNames[static_cast<std::size_t>(kind)];
}

Comparison::Comparison(const Selector& old_side, const Selector& new_side) {
  std::future<Snapshot> reading = std::async(std::launch::async, take_snapshot, new_side);
  old_ = take_snapshot(old_side);
  new_ = reading.get();
  simulated_ = new_.store->is_simulated();
  if (!old_.gpus.empty() && !new_.gpus.empty() && old_.store->is_simulated() != simulated_) {
    throw InputError(fmt::format("{} holds simulated results and {} holds hardware ones, which are never compared",
                                 (simulated_ ? new_side : old_side).file.string(),
                                 (simulated_ ? old_side : new_side).file.string()));
  }
  match_gpus();
  find_forbidden();
  std::vector<bool> was_paired(old_.latest.size());
  for (const Observation& after : new_.latest) {
    const Observation* before = old_.find(after.test, old_gpu_of_[after.gpu]);
    const bool ran_before = before != nullptr && before->ending == Ending::Ran;
    if (after.ending == Ending::Failed && (before == nullptr || before->ending != Ending::Failed)) {
      changes_.push_back({Change::Kind::Failed, before == nullptr ? 0 : before->result, after.result});
    } else if (after.ending == Ending::Ran && ran_before) {
      compare(*before, after);
      was_paired[before - old_.latest.data()] = true;
    } else if (after.ending == Ending::Ran) {
      ++coverage_.only_new;
    }
  }
  for (std::size_t i = 0; i < was_paired.size(); ++i) {
    coverage_.only_old += !was_paired[i] && old_.latest[i].ending == Ending::Ran ? 1 : 0;
  }
  std::ranges::sort(changes_, {}, [](const Change& change) {
    return std::tuple(change.kind, -size_of_change(change), change.new_result, change.outcome);
  });
}

// The same GPU, or else another of its model, under the same assembler if there is one; or else OLD's only GPU.
void Comparison::match_gpus() {
  for (const Gpu& gpu : new_.gpus) {
    const auto match = std::ranges::max_element(old_.gpus, {}, [&](const Gpu& old) {
      return std::tuple(old.name == gpu.name, old.assembler == gpu.assembler, old.number == gpu.number);
    });
    const bool fits = match != old_.gpus.end() && (match->name == gpu.name || old_.gpus.size() == 1);
    old_gpu_of_.push_back(fits ? match - old_.gpus.begin() : -1);
  }
}

void Comparison::find_forbidden() {
  using Place = std::tuple<std::uint64_t, int, std::uint64_t>;
  std::set<Place> known;
  for (const ForbiddenSighting& seen : old_.forbidden) known.emplace(seen.test, seen.gpu, seen.tally.outcome);
  std::set<Place> handled;
  for (const ForbiddenSighting& seen : new_.forbidden) {
    if (!handled.emplace(seen.test, seen.gpu, seen.tally.outcome).second) continue;
    if (known.contains({seen.test, old_gpu_of_[seen.gpu], seen.tally.outcome})) {
      ++coverage_.known_forbidden;
      continue;
    }
    Change& change = changes_.emplace_back(Change{.kind = Change::Kind::Forbidden,
                                                  .new_result = seen.result,
                                                  .outcome = seen.tally.outcome,
                                                  .after = {seen.tally.count, seen.instances}});
    if (const Observation* before = old_.find(seen.test, old_gpu_of_[seen.gpu])) {
      change.old_result = before->result;
      change.before = sighting_in(*before, count_in(*before, seen.tally.outcome));
    }
  }
}

void Comparison::compare(const Observation& before, const Observation& after) {
  ++coverage_.compared;
  const bool same_settings = before.settings == after.settings && before.has_one_setting && after.has_one_setting;
  if (same_settings) return compare_rates(before, after, simulated_ ? kSimulatorNoise : kHardwareNoise);
  if (simulated_) {
    return compare_rates(before, after, before.seed == after.seed ? kSimulatorNoise : kReseededSimulatorNoise);
  }
  ++coverage_.other_settings;
  compare_exposure(before, after);
}

void Comparison::compare_rates(const Observation& before, const Observation& after, const Noise& noise) {
  const auto judge = [&](std::uint64_t outcome, std::uint64_t old_count, std::uint64_t new_count) {
    using enum Change::Kind;
    const Sighting was = sighting_in(before, old_count);
    const Sighting is = sighting_in(after, new_count);
    if (!noise.differ(was, is)) return;
    const Change::Kind kind = old_count == 0 ? Appeared : new_count == 0 ? Vanished : Rate;
    changes_.push_back({kind, before.result, after.result, outcome, was, is});
  };
  for (const Tally& tally : before.tallies) judge(tally.outcome, tally.count, count_in(after, tally.outcome));
  for (const Tally& tally : after.tallies) {
    if (count_in(before, tally.outcome) == 0) judge(tally.outcome, 0, tally.count);
  }
}

// Under other settings any rate may move a thousandfold. Only what the tuner looks for can be missed.
void Comparison::compare_exposure(const Observation& before, const Observation& after) {
  const auto lost = [](const Observation& seen, const Observation& absent) {
    const Sighting common = sighting_in(seen, seen.sought);
    return common.rate() >= kShareThatAnyTuningFinds && absent.sought == 0 && !absent.sought_while_tuning &&
           kHardwareNoise.differ(common, sighting_in(absent, 0));
  };
  const bool vanished = lost(before, after);
  if (!vanished && (after.sought_is_forbidden || !lost(after, before))) return;
  changes_.push_back({vanished ? Change::Kind::Vanished : Change::Kind::Appeared, before.result, after.result, 0,
                      sighting_in(before, before.sought), sighting_in(after, after.sought)});
}

Record Comparison::record_of(const Change& change) const {
  const Record after = new_.store->record(change.new_result);
  Record record{{"test", after["test"]}, {"change", to_string(change.kind)}, {"simulated", simulated_}};
  if (change.kind == Change::Kind::Failed) {
    record["failed"] = after.value("failed", "");
  } else if (change.kind == Change::Kind::Vanished) {
    record["outcome"] = outcome_in(*old_.store, change.old_result, change.outcome);
  } else {
    record["outcome"] = outcome_in(*new_.store, change.new_result, change.outcome);
  }
  record["old"] = change.old_result == 0 ? Record() : side_record(old_.store->record(change.old_result), change.before);
  record["new"] = side_record(after, change.after);
  return record;
}

}  // namespace fenceline::results

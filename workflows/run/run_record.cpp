#include "workflows/run/run_record.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/canonical.h"
#include "litmus/printer.h"

namespace fenceline::workflows {

runner::Goal goal_of(const litmus::Test& test, const model::Judgement& judgement) {
  return {.sought = [&test, variables = litmus::observed_variables(test)](
                        const litmus::Outcome& outcome) { return model::is_sought(test, variables, outcome); },
          .forbidden =
              [&judgement](const litmus::Outcome& outcome) {
                return judgement.is_exhaustive() && !judgement.allowed.contains(outcome);
              }};
}

bool forbids_sought(const litmus::Test& test, const model::Judgement& judgement) {
  return judgement.is_exhaustive() && std::ranges::none_of(judgement.allowed, goal_of(test, judgement).sought);
}

RunRecord blank_record(const std::string& name, runner::Backend backend, const std::string& status,
                       const std::string& reason) {
  RunRecord record{{"test", name},     {"backend", runner::name_of(backend)},
                   {"status", status}, {"instances", 0},
                   {"seconds", 0.0},   {"matched", 0},
                   {"forbidden", 0},   {"outcomes", RunRecord::array()}};
  if (status != "ran") record[status] = reason;
  return record;
}

void add_measurement(RunRecord& record, const runner::Measurement& measurement) {
  record["instances"] = measurement.instances();
  record["seconds"] = measurement.seconds;
  record["tuning_seconds"] = measurement.tuning_seconds;
  record["gave_up"] = measurement.gave_up;
  record["launches"] = measurement.launches;
  record["settings"] = measurement.settings;
  record["settings_tuned"] = measurement.settings_tuned;
  record["settings_measured"] = measurement.settings_measured;
  record["sought_while_tuning"] = measurement.sought_while_tuning;
  for (const auto& [key, figure] : measurement.figures) record["figures"][key] = figure;
  record["notes"] = measurement.notes;
}

void add_judgement(RunRecord& record, const litmus::Test& test, const model::Judgement& judgement) {
  record["file"] = test.file;
  record["hash"] = litmus::canonical_hash(test);
  record["condition"] = litmus::print_condition(test);
  const bool reachable = std::ranges::any_of(judgement.allowed, goal_of(test, judgement).sought);
  record["sought_verdict"] = reachable ? "allowed" : judgement.is_exhaustive() ? "forbidden" : "unknown";
  record["terminates"] = judgement.terminates ? RunRecord(*judgement.terminates) : RunRecord();
}

void add_outcomes(RunRecord& record, const litmus::Test& test, const model::Judgement& judgement,
                  const runner::Measurement& measurement, const std::optional<Inquiry>& inquiry) {
  const std::vector<litmus::Variable> variables = litmus::observed_variables(test);
  runner::Goal goal = goal_of(test, judgement);
  if (inquiry) {
    record["blame"] = name_of(inquiry->blame);
    record["blame_reason"] = inquiry->reason;
    record["repeat"] = {{"instances", inquiry->repeat.instances()},
                        {"forbidden", inquiry->repeat.count(goal.forbidden)}};
  }
  if (inquiry && !inquiry->is_finding()) {
    goal = {.sought =
                [&, is_sought = goal.sought](const litmus::Outcome& outcome) {
                  return is_sought(outcome) && judgement.allowed.contains(outcome);
                },
            .forbidden = [](const litmus::Outcome&) { return false; }};
  }
  const auto matches = [&](const litmus::Outcome& outcome) {
    return (!test.filter || litmus::satisfies(*test.filter, variables, outcome)) &&
           litmus::satisfies(test.predicate, variables, outcome);
  };
  const auto is_unknown = [&](const litmus::Outcome& outcome) {
    return !judgement.allowed.contains(outcome) && !goal.forbidden(outcome);
  };
  std::map<litmus::Outcome, std::uint64_t> counts = measurement.histogram;
  for (const litmus::Outcome& outcome : judgement.allowed) counts.try_emplace(outcome, 0);
  for (const auto& [outcome, count] : counts) {
    RunRecord values = RunRecord::object();
    for (std::size_t i = 0; i < variables.size(); ++i) values[litmus::name_of(test, variables[i])] = outcome[i];
    record["outcomes"].push_back({{"values", values},
                                  {"count", count},
                                  {"verdict", goal.forbidden(outcome) ? "forbidden"
                                              : is_unknown(outcome)   ? "unknown"
                                                                      : "allowed"},
                                  {"matches", matches(outcome)}});
  }
  const std::uint64_t sought = measurement.count(goal.sought);
  record["matched"] = measurement.count(matches);
  record["forbidden"] = measurement.count(goal.forbidden);
  record["unknown"] = measurement.count(is_unknown);
  record["sought"] = sought;
  record["holds"] = (sought + measurement.sought_while_tuning > 0) == (test.quantifier == litmus::Quantifier::Exists);
}

void add_hiding(RunRecord& record, const hardware::Hiding& hiding) {
  std::set<hardware::Rule> refuted;
  if (hiding.of_sought && was_exposed(record)) refuted.insert(*hiding.of_sought);
  for (RunRecord& outcome : record["outcomes"]) {
    const auto hidden = hiding.hidden.find(litmus::Outcome(outcome["values"].begin(), outcome["values"].end()));
    if (hidden == hiding.hidden.end()) continue;
    if (outcome["count"] != 0) refuted.insert(hidden->second);
    if (!refuted.contains(hidden->second)) outcome["unseen_because"] = text_of(hidden->second).name;
  }
  if (hiding.of_sought && !was_exposed(record)) record["unseen_because"] = text_of(*hiding.of_sought).name;
  for (const hardware::Rule rule : refuted) {
    record["refuted"].push_back(text_of(rule).name);
    record["notes"].push_back(fmt::format("news: an allowed outcome showed against the rule {} ({}); please report it",
                                          text_of(rule).name, text_of(rule).meaning));
  }
}

void add_machine_code(RunRecord& record, const MachineCode& code) {
  record["machine_code"] = code.verdict();
  for (const lifting::Change& change : code.changes) record["notes"].push_back(change.what);
}

bool was_exposed(const RunRecord& record) {
  return record.value("sought", 0ULL) + record.value("sought_while_tuning", 0ULL) > 0;
}

results::StoredTest stored_form(const litmus::Test& test) {
  return {.name = test.name, .hash = litmus::canonical_hash(test), .text = litmus::print(test)};
}

}  // namespace fenceline::workflows

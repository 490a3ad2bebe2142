#include "workflows/model_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <sstream>

#include "litmus/printer.h"
#include "support/error.h"

namespace fenceline::workflows {
namespace {

litmus::Outcome read_outcome(const litmus::Test& test, std::string text) {
  const std::vector<litmus::Variable> variables = litmus::observed_variables(test);
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("--outcome: {}; for {}, write it like '{}'", cause, test.name,
                                  litmus::print_outcome(test, litmus::Outcome(variables.size()))));
  };
  std::ranges::replace_if(text, [](char character) { return character == ',' || character == ';'; }, ' ');
  std::vector<std::optional<litmus::Value>> values(variables.size());
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::size_t equals = std::min(word.find('='), word.size() - 1);
    const auto variable = std::ranges::find(variables, word.substr(0, equals),
                                            [&](litmus::Variable each) { return litmus::name_of(test, each); });
    litmus::Value value = 0;
    const auto [end, error] = std::from_chars(word.data() + equals + 1, word.data() + word.size(), value);
    if (variable == variables.end() || error != std::errc() || end != word.data() + word.size()) {
      throw refusal(fmt::format("'{}' does not give a number to a variable of the condition", word));
    }
    if (std::exchange(values[variable - variables.begin()], value))
      throw refusal(fmt::format("'{}' sets a variable again", word));
  }
  litmus::Outcome outcome;
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (!values[index]) throw refusal(litmus::name_of(test, variables[index]) + " has no value");
    outcome.push_back(*values[index]);
  }
  return outcome;
}

bool condition_is_settled(const ModelReport& report) {
  return report.judgement.sought || report.judgement.is_exhaustive();
}

std::string allowed_outcome_lines(const ModelReport& report) {
  const litmus::Test& test = report.test;
  const std::vector<litmus::Variable> variables = litmus::observed_variables(test);
  const char* mark = test.quantifier == litmus::Quantifier::Forall ? "  <- breaks the condition" : "  <- matches";
  std::string text;
  for (const litmus::Outcome& outcome : report.judgement.allowed) {
    const bool filtered = test.filter && !litmus::satisfies(*test.filter, variables, outcome);
    const char* note = filtered ? "  (filtered out)" : model::is_sought(test, variables, outcome) ? mark : "";
    text += fmt::format("  {}{}\n", outcome.empty() ? "(no variables)" : litmus::print_outcome(test, outcome), note);
  }
  return text;
}

std::string termination_line(const ModelReport& report) {
  const model::Judgement& judgement = report.judgement;
  if (!judgement.terminates) return "unknown, because of the loop bound";
  if (*judgement.terminates) return "yes";
  if (!judgement.stuck_at) return "no, a loop may repeat for ever even under fair scheduling";
  return fmt::format("no, {} may wait for ever", model::describe(report.test, *judgement.stuck_at));
}

std::string caveat_lines(const ModelReport& report) {
  const model::Judgement& judgement = report.judgement;
  std::string text;
  if (judgement.loop_bound_hit) {
    text += fmt::format("Loop bound {} was hit, so outcomes and races may be missing; {}\n", judgement.loop_bound,
                        judgement.loop_bound < report.limits.loop_bound ? "a deeper search passed the model's limits"
                                                                        : "--loop-bound raises it");
  }
  if (judgement.surplus_arrival) {
    text += fmt::format("Undefined: {} may arrive in a phase that expects no more arrivals\n",
                        model::describe(report.test, *judgement.surplus_arrival));
  }
  return text;
}

nlohmann::ordered_json explanation_record(const litmus::Test& test, const model::Explanation& explanation) {
  constexpr std::array kVerdicts = {"allowed", "forbidden", "unreachable", "unexplained"};
  nlohmann::ordered_json record = {{"verdict", kVerdicts.at(static_cast<std::size_t>(explanation.verdict))}};
  if (explanation.axiom) record["axiom"] = model::name_of(*explanation.axiom);
  record["text"] = model::to_text(test, explanation);
  return record;
}

}  // namespace

ModelReport report_on(litmus::Test test, const ModelRequest& request) {
  ModelReport report{std::move(test), request.limits};
  const auto outcome = request.outcome ? std::optional(read_outcome(report.test, *request.outcome)) : std::nullopt;
  report.judgement = model::judge(report.test, request.limits);
  if (!request.explain) return report;
  const model::Limits reached{report.judgement.loop_bound, request.limits.max_steps};
  report.explanation = outcome ? model::explain(report.test, *outcome, reached) : model::explain(report.test, reached);
  if (!report.judgement.is_exhaustive() && report.explanation->verdict != model::Explanation::Verdict::Allowed) {
    report.explanation =
        model::Explanation{model::Explanation::Verdict::Unexplained, outcome.value_or(litmus::Outcome())};
  }
  return report;
}

std::optional<bool> holds_and_terminates(const ModelReport& report) {
  const model::Judgement& judgement = report.judgement;
  if (judgement.terminates == false || (!judgement.holds && condition_is_settled(report))) return false;
  if (!judgement.terminates || !condition_is_settled(report)) return std::nullopt;
  return true;
}

std::string to_text(const ModelReport& report) {
  const litmus::Test& test = report.test;
  const model::Judgement& judgement = report.judgement;
  const std::size_t count = judgement.allowed.size();
  std::string text = fmt::format("{}: {} allowed outcome{}\n", test.name, count, count == 1 ? "" : "s");
  text += allowed_outcome_lines(report);
  text +=
      fmt::format("Condition:  {} {}{}\n", litmus::print_condition(test), judgement.holds ? "holds" : "does not hold",
                  condition_is_settled(report) ? "" : " in the executions explored");
  text += judgement.race ? fmt::format("Racy:       yes, {} with {}\n", model::describe(test, judgement.race->first),
                                       model::describe(test, judgement.race->second))
                         : "Racy:       no\n";
  text += fmt::format("Terminates: {}\n", termination_line(report)) + caveat_lines(report);
  return report.explanation ? text + "\n" + model::to_text(test, *report.explanation) : text;
}

nlohmann::ordered_json to_json(const ModelReport& report) {
  const litmus::Test& test = report.test;
  const model::Judgement& judgement = report.judgement;
  const std::vector<litmus::Variable> variables = litmus::observed_variables(test);
  nlohmann::ordered_json record = {{"test", test.name},
                                   {"holds", judgement.holds},
                                   {"terminates", nullptr},
                                   {"racy", judgement.racy},
                                   {"outcomes", nlohmann::ordered_json::array()}};
  if (judgement.terminates) record["terminates"] = *judgement.terminates;
  for (const litmus::Outcome& outcome : judgement.allowed) {
    nlohmann::ordered_json values = nlohmann::ordered_json::object();
    for (std::size_t index = 0; index < variables.size(); ++index)
      values[litmus::name_of(test, variables[index])] = outcome[index];
    record["outcomes"].push_back(
        {{"values", values}, {"matches", litmus::satisfies(test.predicate, variables, outcome)}});
  }
  record["file"] = test.file;
  record["loop_bound_hit"] = judgement.loop_bound_hit;
  if (judgement.loop_bound_hit) record["loop_bound"] = judgement.loop_bound;
  record["undefined"] = judgement.undefined;
  if (judgement.race) {
    record["race"] = {model::describe(test, judgement.race->first), model::describe(test, judgement.race->second)};
  }
  if (judgement.stuck_at) record["stuck_at"] = model::describe(test, *judgement.stuck_at);
  if (report.explanation) record["explanation"] = explanation_record(test, *report.explanation);
  return record;
}

}  // namespace fenceline::workflows

#include "workflows/fuzz/hearing.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/model/budget.h"
#include "analysis/model/explanation.h"
#include "generator/shrink.h"
#include "litmus/printer.h"
#include "runner/isolation.h"
#include "support/error.h"
#include "support/unsupported.h"
#include "workflows/fuzz/known_differences.h"

namespace fenceline::workflows::fuzz {
namespace {

// With no strong access, a program that does not race has one outcome, whatever any memory model says.
bool has_only_weak_accesses(const litmus::Test& test) {
  return std::ranges::all_of(test.threads, [](const litmus::Thread& thread) {
    return std::ranges::none_of(thread.code, [](const litmus::Instruction& instruction) {
      return instruction.op == litmus::Op::BulkReduce ||
             (instruction.location != litmus::kNone && instruction.order != litmus::Order::Weak);
    });
  });
}

class Court {
 public:
  Court(const litmus::Test& test, const Judges& judges, Effort effort)
      : test_(test), judges_(judges), effort_(effort) {}

  Hearing hear() && {
    try {
      judgement_ = judges_.model(test_);
    } catch (const InputError&) {
      return {.tallies = {"unjudged: too large for the model"}};
    }
    // A race between two sizes, or one within the loop bound, is a race all the same; only the outcomes are open.
    const bool has_fault = judgement_.racy || judgement_.surplus_arrival || judgement_.terminates == false;
    if (!judgement_.is_exhaustive() && !has_fault) return {.tallies = {"unjudged: past the loop bound"}};
    hearing_.is_correct = !has_fault && judgement_.terminates == true;
    consult_checker();
    if (!hearing_.disagreement && judges_.simulator) consult(judges_.simulator, "simulator");
    if (!hearing_.disagreement && judges_.hardware) consult(judges_.hardware, "hardware");
    note_features();
    return std::move(hearing_);
  }

 private:
  std::optional<Disagreement> model_against_checker() const {
    if (judgement_.race && report_.hazards.empty()) {
      return Disagreement{"checker-misses-race", fmt::format("the model has a race between {} and {}",
                                                             model::describe(test_, judgement_.race->first),
                                                             model::describe(test_, judgement_.race->second))};
    }
    if (judgement_.terminates == false && report_.hazards.empty()) {
      return Disagreement{"checker-misses-hang", "the model says that it can hang, and the checker that it is clean"};
    }
    if (judgement_.surplus_arrival && report_.hazards.empty()) {
      return Disagreement{"checker-misses-arrival", fmt::format("{} may arrive once too often",
                                                                model::describe(test_, *judgement_.surplus_arrival))};
    }
    if (report_.hazards.empty() || !hearing_.is_correct) return std::nullopt;
    const checker::Finding& hazard = report_.hazards.front();
    return Disagreement{fmt::format("model-misses-{}", to_string(hazard.kind)), hazard.message};
  }

  void consult_checker() {
    report_ = judges_.checker(test_, Effort::Quick);
    if (report_.verdict == checker::Verdict::Clean && (effort_ == Effort::Thorough || !hearing_.is_correct)) {
      report_ = judges_.checker(test_, Effort::Thorough);
    }
    if (report_.verdict == checker::Verdict::Inconclusive) {
      hearing_.tallies.emplace_back("unchecked: the checker was inconclusive");
      return;
    }
    hearing_.disagreement = model_against_checker();
    try {
      if (const std::string reason = hearing_.disagreement ? known_difference(test_, report_) : ""; !reason.empty()) {
        hearing_.tallies.push_back("explained: " + reason);
        hearing_.disagreement.reset();
      }
      hearing_.tallies.emplace_back("model-checker");
    } catch (const model::TooLarge&) {
      hearing_.tallies.emplace_back("unjudged: too large for the model");
      hearing_.disagreement.reset();
    }
  }

  void consult(const Executor& executor, const std::string& name) {
    // What can hang only wears out the bounds of its spins.
    if (judgement_.terminates != true || !judgement_.is_exhaustive()) return;
    runner::Measurement seen;
    try {
      seen = executor(test_, judgement_, effort_);
    } catch (const Unsupported&) {
      return;
    } catch (const runner::DeviceFault& fault) {
      if (name == "hardware") throw;  // only a new process can use the GPU again
      hearing_.disagreement = {name + "-faults", fault.what()};
      return;
    }
    hearing_.tallies.push_back("model-" + name);
    for (const auto& [outcome, count] : seen.histogram) {
      if (judgement_.allowed.contains(outcome)) continue;
      hearing_.disagreement = {name + "-shows-forbidden", fmt::format("the {} gave {}, which the model forbids", name,
                                                                      litmus::print_outcome(test_, outcome))};
      for (const std::string& note : seen.notes) hearing_.disagreement->detail += "; " + note;
      return;
    }
    if (report_.verdict != checker::Verdict::Clean || !has_only_weak_accesses(test_)) return;
    hearing_.tallies.push_back("checker-" + name);
    if (seen.histogram.size() > 1) {
      hearing_.disagreement = {name + "-shows-race", "the checker calls it clean, and yet its outcome varies"};
    }
  }

  void note_features() {
    for (const checker::Finding& hazard : report_.hazards) {
      hearing_.features.insert(
          fmt::format("{} {} {}", to_string(hazard.kind), hazard.first.what, hazard.second ? hazard.second->what : ""));
    }
    if (!hearing_.is_correct || report_.verdict == checker::Verdict::Inconclusive) return;
    for (const litmus::Thread& thread : test_.threads) {
      std::string previous;
      for (const litmus::Instruction& instruction : thread.code) {
        std::string mnemonic = litmus::print(test_, instruction);
        mnemonic.resize(std::min(mnemonic.find(' '), mnemonic.size()));
        hearing_.features.insert(fmt::format("{} {}", previous, mnemonic));
        previous = mnemonic.substr(0, mnemonic.find(".r"));
      }
    }
  }

  const litmus::Test& test_;
  const Judges& judges_;
  Effort effort_;
  model::Judgement judgement_;
  checker::Report report_;
  Hearing hearing_;
};

}  // namespace

Hearing hear(const litmus::Test& test, const Judges& judges, Effort effort) {
  runner::heartbeat();
  return Court(test, judges, effort).hear();
}

litmus::Test shrink_disagreement(const litmus::Test& test, const std::string& kind, const Judges& judges) {
  Judges involved = judges;
  if (!kind.starts_with("simulator")) involved.simulator = nullptr;
  if (!kind.starts_with("hardware")) involved.hardware = nullptr;
  litmus::Test smallest = test;
  // The quick pass does most of the work cheaply, and the thorough one is not fooled by a lucky schedule.
  for (const Effort effort : {Effort::Quick, Effort::Thorough}) {
    smallest = generator::shrink(smallest, [&](const litmus::Test& candidate) {
      const std::optional<Disagreement> found = hear(candidate, involved, effort).disagreement;
      return found && found->kind == kind;
    });
  }
  return smallest;
}

}  // namespace fenceline::workflows::fuzz

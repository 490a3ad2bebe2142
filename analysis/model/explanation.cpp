#include "analysis/model/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "analysis/model/cycles.h"
#include "analysis/model/mbarrier_state.h"
#include "analysis/model/rules.h"
#include "analysis/model/search.h"
#include "litmus/printer.h"

namespace fenceline::model {
namespace {

using OutcomeFilter = std::function<bool(const litmus::Outcome&)>;

constexpr std::size_t kMostGuesses = 8;
constexpr int kCandidatesToCompare = 200;
// Waiving axioms multiplies the candidates, so each attempt gets only a part of the steps that a verdict may take.
constexpr int kAttemptsPerBudget = 10;

const char* link_name(Link link) {
  switch (link) {
    case Link::ProgramOrder: return "program order";
    case Link::Issue: return "issue";
    case Link::Completion: return "completion";
    case Link::Barrier: return "barrier";
    case Link::Api: return "API synchronization";
    case Link::ThreadSync: return "thread_sync fences";
    case Link::Pipeline: return "pipelined pair";
    case Link::Synchronizes: return "synchronizes with";
    case Link::FenceSc: return "Fence-SC order";
    case Link::Observation: return "observation order";
    case Link::ReadsFrom: return "reads-from";
    case Link::Coherence: return "coherence order";
    case Link::FromRead: return "from-read";
    case Link::Dependency: return "dependency";
    case Link::CallOrder: return "call order";
    case Link::SameOperation: return "same operation";
  }
  return "";
}

std::string effect_of(const Execution& execution, const Event& event) {
  if (event.read == kNone && event.written == kNone) return event.role;
  const litmus::Location& location = execution.facts().test.locations[event.location];
  const int offset = execution.facts().cells[event.cell].offset;
  const std::string name = offset == 0 ? location.name : fmt::format("{}+{}", location.name, offset);
  const auto shown = [&](Symbol symbol) {
    if (!location.is_mbarrier) return fmt::format("{}={}", name, litmus::print_value(execution.value_of(symbol)));
    const MbarrierState state = MbarrierState::from(execution.value_of(symbol));
    return fmt::format("{}=(parity {}, pending {}, tx {})", location.name, +state.parity, +state.pending,
                       +state.transactions);
  };
  if (event.written == kNone) return "reads " + shown(event.read);
  if (event.read == kNone) return "writes " + shown(event.written);
  if (location.is_mbarrier)
    return fmt::format("{}{}leaves {}", event.role, *event.role == 0 ? "" : " ", shown(event.written));
  return fmt::format("reads {}, writes {}", shown(event.read), shown(event.written));
}

// One whole execution, with the cycle that rules it out if there is one.
struct Specimen {
  std::vector<Edge> edges;
  std::vector<Edge> cycle;
  std::optional<Axiom> axiom;
  std::size_t breaches = 0;
};

void add_coherence_edges(const Relation& coherence, EventSet writes, std::vector<Edge>& edges) {
  for (const int write : writes) {
    for (const int next : coherence[write] - coherence.image(coherence[write]))
      edges.push_back({write, next, Link::Coherence});
  }
}

Specimen examine(const Leaf& leaf, const FinalState& state) {
  const Candidate& candidate = leaf.candidate;
  const Execution& execution = candidate.execution;
  Specimen specimen{.edges = execution.edges};
  specimen.edges.insert(specimen.edges.end(), candidate.causality.run_time.begin(), candidate.causality.run_time.end());
  for (const int read : execution.reads)
    specimen.edges.push_back({execution.events[read].source, read, Link::ReadsFrom});
  const auto note = [&](Axiom axiom, std::vector<Edge> cycle) {
    ++specimen.breaches;
    if (specimen.axiom && specimen.cycle.size() <= cycle.size()) return;
    specimen.axiom = axiom;
    specimen.cycle = std::move(cycle);
  };
  const LastWrites goal{.last = state.last_writes};
  for (int location = 0; location < static_cast<int>(execution.at_location.size()); ++location) {
    const Relation coherence = find_coherence(candidate, location, goal).value_or(Relation(execution.size()));
    add_coherence_edges(coherence, execution.writes_to(location), specimen.edges);
    for (const Breach& breach : breaches_at(candidate, location, coherence)) {
      note(breach.axiom, cycle_of(candidate, coherence, breach));
    }
  }
  if (const auto breach = call_order_axiom(execution, candidate.causality)) {
    note(breach->axiom, cycle_of(candidate, Relation(), *breach));
  }
  if (leaf.guessed_read != kNone) note(Axiom::NoThinAir, thin_air_cycle(execution, leaf.guessed_read));
  return specimen;
}

Explanation present(const Execution& execution, const Specimen& specimen) {
  const litmus::Test& test = execution.facts().test;
  std::vector<int> by_thread(execution.size());
  std::iota(by_thread.begin(), by_thread.end(), 0);
  std::ranges::stable_sort(by_thread, {}, [&](int event) { return execution.events[event].site.thread; });
  Explanation explanation{.verdict = specimen.axiom ? Explanation::Verdict::Forbidden : Explanation::Verdict::Allowed,
                          .axiom = specimen.axiom};
  for (const int id : by_thread) {
    const Event& event = execution.events[id];
    explanation.nodes.push_back({event.site.thread, litmus::print(test, execution.instruction(id)),
                                 effect_of(execution, event), event.agent != Agent::Thread, event.site.index});
  }
  const auto arrow_of = [&](const Edge& edge) {
    const auto node_of = [&](int event) {
      return static_cast<int>(std::ranges::find(by_thread, event) - by_thread.begin());
    };
    return Explanation::Arrow{edge.from == kInitial ? kNone : node_of(edge.from), node_of(edge.to),
                              link_name(edge.link)};
  };
  std::ranges::transform(specimen.edges, std::back_inserter(explanation.arrows), arrow_of);
  std::ranges::transform(specimen.cycle, std::back_inserter(explanation.cycle), arrow_of);
  explanation.chose_fence_order = std::ranges::count(specimen.cycle, Link::FenceSc, &Edge::link) > 0;
  return explanation;
}

// Keeps the execution with a wanted outcome that breaks the axioms least often: the nearest miss.
class SpecimenFinder : public Visitor {
 public:
  explicit SpecimenFinder(const OutcomeFilter& wanted) : wanted_(wanted) {}

  bool wants(const Leaf& leaf) override {
    if (leaf.ending != Ending::Complete) return false;
    const std::size_t count = find_final_states(leaf, states_);
    for (match_ = 0; match_ < count; ++match_) {
      if (wanted_(states_[match_].outcome)) return true;
    }
    return false;
  }

  bool take(const Leaf& leaf) override {
    const Specimen specimen = examine(leaf, states_[match_]);
    if (!best || specimen.breaches < fewest_breaches_) {
      best = present(leaf.candidate.execution, specimen);
      best->outcome = states_[match_].outcome;
      fewest_breaches_ = specimen.breaches;
    }
    return fewest_breaches_ > 1 && ++compared_ < kCandidatesToCompare;
  }

  std::optional<Explanation> best;

 private:
  const OutcomeFilter& wanted_;
  std::vector<FinalState> states_;
  std::size_t match_ = 0;
  std::size_t fewest_breaches_ = 0;
  int compared_ = 0;
};

void collect_constants(const litmus::Predicate& predicate, std::vector<Value>& constants) {
  for (const litmus::Term& term : {predicate.left, predicate.right}) {
    if (!term.variable && predicate.parts.empty()) constants.push_back(term.constant);
  }
  for (const litmus::Predicate& part : predicate.parts) collect_constants(part, constants);
}

// From the strictest to the loosest, so that the first to reach the outcome names the axiom that stands in its way.
std::vector<SearchOptions> attempts(int loop_bound, std::vector<Value> guesses, bool may_tear) {
  guesses.push_back(1);
  std::ranges::sort(guesses);
  guesses.erase(std::unique(guesses.begin(), guesses.end()), guesses.end());
  guesses.resize(std::min(guesses.size(), kMostGuesses));
  const Axioms all;
  const Axioms loose = all.waiving(Axiom::Causality).waiving(Axiom::SequentialConsistencyPerLocation);
  const Axioms none = loose.waiving(Axiom::Coherence)
                          .waiving(Axiom::Atomicity)
                          .waiving(Axiom::SingleCopyAtomicity)
                          .waiving(Axiom::CallOrder);
  std::vector<SearchOptions> result;
  for (const Axioms axioms : {all, all.waiving(Axiom::Causality), all.waiving(Axiom::Coherence),
                              all.waiving(Axiom::Atomicity).waiving(Axiom::SequentialConsistencyPerLocation),
                              all.waiving(Axiom::CallOrder), loose, loose.waiving(Axiom::Coherence), none}) {
    result.push_back({loop_bound, axioms});
  }
  if (may_tear) result.insert(result.begin() + 1, {loop_bound, all.waiving(Axiom::SingleCopyAtomicity)});
  result.push_back({loop_bound, all, guesses});
  result.push_back({loop_bound, none, guesses});
  return result;
}

Explanation explain_wanted(const TestFacts& facts, const OutcomeFilter& wanted, const std::vector<Value>& guesses,
                           const Limits& limits) {
  Explanation nothing_found;
  std::uint64_t steps = limits.max_steps;
  for (const SearchOptions& options : attempts(limits.loop_bound, guesses, !facts.word_sized)) {
    Budget budget(facts.test, steps);
    SpecimenFinder finder(wanted);
    try {
      search(facts, options, budget, finder);
    } catch (const TooLarge&) {
      nothing_found.verdict = Explanation::Verdict::Unexplained;
      if (steps == limits.max_steps) break;  // whether it is allowed at all is open
    }
    if (finder.best) return *finder.best;
    steps = limits.max_steps / kAttemptsPerBudget;
  }
  return nothing_found;
}

}  // namespace

Explanation explain(const litmus::Test& test, const Limits& limits) {
  const TestFacts facts(test);
  std::vector<Value> guesses;
  collect_constants(test.predicate, guesses);
  const auto wanted = [&](const litmus::Outcome& outcome) { return is_sought(test, facts.observed, outcome); };
  return explain_wanted(facts, wanted, guesses, limits);
}

Explanation explain(const litmus::Test& test, const litmus::Outcome& outcome, const Limits& limits) {
  return explain_by(ptx_rules(), test, outcome, limits);
}

Explanation explain_by(const Rules& rules, const litmus::Test& test, const litmus::Outcome& outcome,
                       const Limits& limits) {
  Explanation explanation = explain_wanted(
      TestFacts(test, rules), [&](const litmus::Outcome& other) { return other == outcome; }, outcome, limits);
  explanation.outcome = outcome;
  return explanation;
}

std::string describe(const litmus::Test& test, Site site) {
  return fmt::format("P{} {}", site.thread, litmus::print(test, test.threads[site.thread].code[site.index]));
}

}  // namespace fenceline::model

#include "workflows/fuzz/fuzz.h"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "generator/edit.h"
#include "generator/shrink.h"
#include "litmus/canonical.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "runner/isolation.h"
#include "support/error.h"
#include "support/files.h"
#include "support/stopwatch.h"
#include "workflows/fuzz/hearing.h"
#include "workflows/fuzz/pool.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr double kMostSilentSeconds = 120;
constexpr double kSecondsBetweenSaves = 5;
constexpr std::string_view kProgramMark = "PTX ";

// The worker has a copy of the pool from the fork, and both sides then add the same programs to theirs.
class Campaign {
 public:
  Campaign(const Options& options, const Listener& listener)
      : options_(options), listener_(listener), pool_(options.folder, options.family) {}

  Totals run() {
    const std::size_t count = !options_.given.empty() ? options_.given.size()
                                                      : options_.programs.value_or(std::numeric_limits<size_t>::max());
    runner::run_isolated({.count = count,
                          .work = [&](std::size_t job) { return work(job); },
                          .done = [&](std::size_t, const runner::JobResult& result) { return take(result); },
                          .progress =
                              [&](std::string_view text) {
                                if (text.starts_with(kProgramMark)) being_heard_ = text;
                              },
                          .most_silent_seconds = kMostSilentSeconds});
    if (options_.given.empty()) pool_.save_state();
    return totals_;
  }

 private:
  const Judges& judges() {
    if (!judges_) {
      judges_ = options_.judges();
      if (options_.gpu) judges_->hardware = executor_on(runner::open_device({.index = *options_.gpu}));
    }
    return *judges_;
  }

  // A judge that refuses a valid program has failed, and the worker must then be replaced like any other that has.
  std::string work(std::size_t job) try {
    const bool is_given = !options_.given.empty();
    const litmus::Test test = is_given ? options_.given[job] : pool_.draw(options_.seed);
    const std::string text = litmus::print(test);
    runner::report_progress(text);
    const Hearing hearing = hear(test, judges(), is_given ? Effort::Thorough : Effort::Quick);
    nlohmann::json result{{"hash", litmus::canonical_hash(test)},
                          {"features", hearing.features},
                          {"is_correct", hearing.is_correct},
                          {"tallies", hearing.tallies}};
    pool_.add(text, result["hash"], hearing.features, hearing.is_correct);
    if (hearing.disagreement) {
      const std::string smallest = litmus::print(shrink_disagreement(test, hearing.disagreement->kind, judges()));
      const Hearing again = hear(litmus::parse(smallest, "the test"), judges(), Effort::Thorough);
      result["finding"] = {hearing.disagreement->kind, again.disagreement.value_or(*hearing.disagreement).detail,
                           smallest};
    }
    return result.dump();
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }

  bool take(const runner::JobResult& result) {
    using Kind = runner::JobResult::Kind;
    if (result.kind == Kind::Unavailable || being_heard_.empty()) throw Unavailable(result.text);
    if (result.kind == Kind::Done) {
      take_hearing(nlohmann::json::parse(result.text));
    } else {
      take_failure(result);
    }
    ++totals_.programs;
    totals_.corpus = pool_.size();
    totals_.seconds = watch_.seconds();
    listener_.progress(totals_);
    if (!options_.given.empty()) return true;
    if (since_save_.seconds() > kSecondsBetweenSaves) {
      pool_.save_state();
      since_save_ = {};
    }
    return totals_.findings < options_.most_findings && (options_.programs || totals_.seconds < options_.seconds);
  }

  void take_hearing(const nlohmann::json& result) {
    for (const std::string tally : result["tallies"]) ++totals_.tallies[tally];
    if (options_.given.empty() && pool_.add(being_heard_, result["hash"], result["features"], result["is_correct"])) {
      pool_.save_program(being_heard_, result["hash"]);
    }
    if (result.contains("finding")) report(result["finding"][0], result["finding"][1], result["finding"][2]);
  }

  // A judge threw, crashed or hung. Each smaller program needs a process of its own, and a hang is too slow to shrink.
  void take_failure(const runner::JobResult& result) {
    litmus::Test test = litmus::parse(being_heard_);
    pool_.add(being_heard_, litmus::canonical_hash(test), {}, false);
    const bool hung = result.kind == runner::JobResult::Kind::Hang;
    if (!hung) test = generator::shrink(test, [&](const litmus::Test& candidate) { return fails(candidate); });
    report(hung ? "judge-hangs" : "judge-fails", result.text, litmus::print(test));
  }

  bool fails(const litmus::Test& test) try {
    const auto attempt = [&] {
      hear(test, judges(), Effort::Thorough);
      return std::string();
    };
    runner::run_isolated(attempt, kMostSilentSeconds);
    return false;
  } catch (const std::runtime_error&) {
    return true;
  }

  void report(const std::string& kind, const std::string& detail, const std::string& text) {
    const litmus::Test test = litmus::parse(text);
    const std::string name = fmt::format("{}-{}.litmus", kind, litmus::canonical_hash(test));
    if (!reported_.insert(name).second) return;
    const std::filesystem::path file = options_.folder / "findings" / name;
    write_file(file, text);
    ++totals_.findings;
    listener_.found({kind, detail, text, generator::instruction_count(test), file});
  }

  const Options& options_;
  const Listener& listener_;
  Pool pool_;
  std::optional<Judges> judges_;  // in the worker only
  std::string being_heard_;
  std::set<std::string> reported_;
  Totals totals_;
  Stopwatch watch_;
  Stopwatch since_save_;
};

}  // namespace

Totals run(const Options& options, const Listener& listener) { return Campaign(options, listener).run(); }

}  // namespace fenceline::workflows::fuzz

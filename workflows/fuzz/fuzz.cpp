#include "workflows/fuzz/fuzz.h"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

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
constexpr std::string_view kProgramMark = "hearing ";

// The worker has a copy of the pool from the fork, and both sides then add the same programs to theirs.
class Campaign {
 public:
  Campaign(const Options& options, const Listener& listener)
      : options_(options), listener_(listener), pool_(options), subject_(pool_.subject()) {}

  Totals run() {
    const std::size_t count = !options_.given.empty() ? options_.given.size()
                                                      : options_.programs.value_or(std::numeric_limits<size_t>::max());
    runner::run_isolated({.count = count,
                          .work = [&](std::size_t job) { return work(job); },
                          .done = [&](std::size_t, const runner::JobResult& result) { return take(result); },
                          .progress =
                              [&](std::string_view text) {
                                if (text.starts_with(kProgramMark)) being_heard_ = text.substr(kProgramMark.size());
                              },
                          .most_silent_seconds = kMostSilentSeconds});
    if (options_.given.empty()) pool_.save_state();
    return totals_;
  }

 private:
  // A judge that refuses a valid program has failed, and the worker must then be replaced like any other that has.
  std::string work(std::size_t job) try {
    const bool is_given = !options_.given.empty();
    const Program program = is_given ? subject_.read(options_.given[job]) : pool_.draw(options_.seed);
    runner::report_progress(std::string(kProgramMark) + program.text);
    const Hearing hearing = subject_.hear(program.text, is_given ? Effort::Thorough : Effort::Quick);
    nlohmann::json result{{"hash", program.hash},
                          {"features", hearing.features},
                          {"is_correct", hearing.is_correct},
                          {"tallies", hearing.tallies}};
    pool_.add(program, hearing.features, hearing.is_correct);
    if (hearing.disagreement) {
      const std::string smallest = subject_.shrink_disagreement(program.text, hearing.disagreement->kind);
      const Hearing again = subject_.hear(smallest, Effort::Thorough);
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
    totals_.corpus = subject_.kept_count();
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
    const Program program{being_heard_, result["hash"]};
    if (options_.given.empty() && pool_.add(program, result["features"], result["is_correct"]))
      pool_.save_program(program);
    if (result.contains("finding")) report(result["finding"][0], result["finding"][1], result["finding"][2]);
  }

  // A judge threw, crashed or hung. Each smaller program needs a process of its own, and a hang is too slow to shrink.
  void take_failure(const runner::JobResult& result) {
    pool_.add(subject_.read(being_heard_), {}, false);
    if (result.kind == runner::JobResult::Kind::Hang) return report("judge-hangs", result.text, being_heard_);
    report("judge-fails", result.text,
           subject_.shrink(being_heard_, [&](const std::string& text) { return fails(text); }));
  }

  bool fails(const std::string& text) try {
    const auto attempt = [&] {
      subject_.hear(text, Effort::Thorough);
      return std::string();
    };
    runner::run_isolated(attempt, kMostSilentSeconds);
    return false;
  } catch (const std::runtime_error&) {
    return true;
  }

  void report(const std::string& kind, const std::string& detail, const std::string& text) {
    const Listing listing = subject_.listing_of(text);
    const std::string name = fmt::format("{}-{}{}", kind, subject_.read(text).hash, listing.extension);
    if (!reported_.insert(name).second) return;
    const std::filesystem::path file = options_.folder / "findings" / name;
    write_file(file, listing.text);
    ++totals_.findings;
    listener_.found(
        {kind, detail, listing.text, listing.instructions, file, listing.name.empty() ? file.string() : listing.name});
  }

  const Options& options_;
  const Listener& listener_;
  Pool pool_;
  Subject& subject_;
  std::string being_heard_;
  std::set<std::string> reported_;
  Totals totals_;
  Stopwatch watch_;
  Stopwatch since_save_;
};

}  // namespace

Totals run(const Options& options, const Listener& listener) { return Campaign(options, listener).run(); }

}  // namespace fenceline::workflows::fuzz

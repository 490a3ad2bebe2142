// The tests of a sweep. They are held as text, which is small, and is what the store keeps.
// Tests are drawn in an order that depends on the request alone, so a plan that was cut short is the start of the whole
// one: it has the same digest, and deals each test to the same shard.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "results/store/stored_test.h"
#include "workflows/generate.h"
#include "workflows/run/test_runner.h"
#include "workflows/self_check.h"

namespace fenceline::workflows {

inline constexpr std::size_t kMostSweepTests = 1'000'000;
inline constexpr int kMostShards = 10'000;

struct Shard {
  int number = 1;  // from 1
  int count = 1;
};

// "2/8". Throws InputError.
Shard parse_shard(const std::string& text);

struct PlannedTest {
  results::StoredTest source;
  std::string file;     // empty for a built-in or generated test
  std::string twin_of;  // the name of the correct test that this one weakens
  std::string change;
  std::shared_ptr<const SelfCheck> kernel;   // not compiled yet; null for a litmus test
  bool is_slow = false;                      // a kernel, or a test with a host thread
  bool is_asked_for = true;                  // and not only as another test's twin
  std::string family;                        // "cycles", "cycles:IRIW", "named", "kernels" or "built-in"
  std::pair<std::size_t, std::size_t> rank;  // its input's place on the command line, and its own among that input's
  std::uint64_t digest = 0;
};

std::uint64_t plan_digest_of(std::string_view name, std::string_view hash, std::string_view text);

struct PlanListener {
  std::function<bool()> is_out_of_time;  // asked from any thread
  // Runs the work, and reports what it throws, so that one test whose twins cannot be found stops no other.
  std::function<void(const std::function<void()>& work)> attempt;
  std::function<void(const std::string& family, std::size_t count)> ran_out;
};

class SweepPlan {
 public:
  // With `twins`, a test brings the twin that it names and, if it is correct, its faulty one-step weakenings.
  SweepPlan(bool twins, const model::Limits& limits) : twins_(twins), limits_(limits) {}

  // First these, then draw(). A test that is there already is passed over. They throw InputError.
  void add_input(const std::string& file_or_name, const GivenLaunch& launch);
  void add_corpus(bool with_tcgen05);
  void add_family(const FamilyRequest& request);

  // Generates the families' tests and the twins, from each family in turn, until the time is up.
  void draw(const PlanListener& listener);

  // Equal for plans with the same inputs, in any order, and the same way of measuring and judging them.
  std::string digest(const RunOptions& options, const Assemblers& assemblers, bool expects_holds) const;

  // The shards of a plan differ in size by one at most, and do not depend on the order of its inputs.
  std::vector<const PlannedTest*> tests_of(const Shard& shard) const;
  // By family, the shard's share of what there was no time to draw. Twins of those are not counted.
  std::map<std::string, std::size_t> undrawn_of(const Shard& shard) const;

  std::size_t size() const { return tests_.size(); }

 private:
  // Gives a test with its twins. It may run on any thread.
  using Drawing = std::function<std::vector<PlannedTest>()>;
  struct Source {
    std::string family;
    std::string key;  // all that decides its tests
    std::size_t asked = 0;
    std::function<std::optional<Drawing>(std::size_t index)> next;
    std::size_t rank = 0;
    std::size_t pulled = 0;
    std::size_t added = 0;
  };

  std::vector<PlannedTest> group_of(const litmus::Test& test) const;
  void give(PlannedTest test, const std::string& family);
  void add_given_sources();
  void add_source(Source source);
  bool draw_batch(const PlanListener& listener);
  void add(PlannedTest test);

  bool twins_;
  model::Limits limits_;
  std::unordered_map<std::uint64_t, PlannedTest> given_;  // by digest, until they are drawn
  std::uint64_t given_digest_ = 0;
  std::vector<Source> sources_;
  std::vector<PlannedTest> tests_;                         // in the order of dealing
  std::unordered_map<std::uint64_t, std::size_t> places_;  // in `tests_`, by digest
  std::size_t additions_ = 0;
};

}  // namespace fenceline::workflows

// The tests of a sweep. They are held as text, which is small, and is what the store keeps.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <unordered_set>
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
  std::shared_ptr<const SelfCheck> kernel;  // not compiled yet; null for a litmus test
  std::uint64_t digest = 0;
};

std::uint64_t plan_digest_of(std::string_view name, std::string_view hash, std::string_view text);

class SweepPlan {
 public:
  // With `twins`, a test brings the twin that it names and, if it is correct, its faulty one-step weakenings.
  SweepPlan(bool twins, const model::Limits& limits) : twins_(twins), limits_(limits) {}

  // A test that is there already is passed over. These throw InputError.
  void add_input(const std::string& file_or_name, const GivenLaunch& launch);
  void add_corpus();
  // Gives how many the family had, if fewer than were asked for.
  std::size_t add_family(const FamilyRequest& request);

  // Equal for plans with the same tests, in any order, and the same way of measuring them.
  std::string digest(const RunOptions& options) const;

  // The shards of a plan differ in size by one at most, and do not depend on the order of its tests.
  std::vector<const PlannedTest*> tests_of(const Shard& shard) const;

  std::size_t size() const { return tests_.size(); }

 private:
  std::vector<PlannedTest> group_of(const litmus::Test& test) const;
  void add_litmus(const std::vector<litmus::Test>& tests);
  void add_kernel(const KernelSource& source, const GivenLaunch& launch, const std::string& file);
  void add(PlannedTest test);

  bool twins_;
  model::Limits limits_;
  std::vector<PlannedTest> tests_;
  std::unordered_set<std::uint64_t> digests_;
};

}  // namespace fenceline::workflows

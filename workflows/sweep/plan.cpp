#include "workflows/sweep/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "litmus/library.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "workflows/run/twins.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kTestsPlannedAtOnce = 2048;

// 0 if it is not a whole number.
int shard_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? number : 0;
}

std::string real_file_of(const litmus::Test& test) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(test.file, ignored) ? test.file : "";
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const Shard shard{shard_number(trim(parts.front())), shard_number(trim(parts.back()))};
  if (parts.size() != 2 || shard.number < 1 || shard.number > shard.count || shard.count > kMostShards) {
    throw InputError(
        fmt::format("--shard {}: use I/N, as in 2/8, with I from 1 to N and N up to {}", text, kMostShards));
  }
  return shard;
}

std::uint64_t plan_digest_of(std::string_view name, std::string_view hash, std::string_view text) {
  return digest_of({name, hash, text});
}

void SweepPlan::add_input(const std::string& file_or_name, const GivenLaunch& launch) {
  if (names_kernel(file_or_name)) return add_kernel(read_kernel_source(file_or_name), launch, file_or_name);
  for (PlannedTest& test : group_of(litmus::load_test(file_or_name))) add(std::move(test));
}

// A test that never ends has no outcome to count, and would leave every night with no verdict.
void SweepPlan::add_corpus() {
  std::vector<litmus::Test> tests = litmus::built_in_tests();
  std::erase_if(tests, [](const litmus::Test& test) { return model::judge(test).allowed.empty(); });
  add_litmus(tests);
}

std::size_t SweepPlan::add_family(const FamilyRequest& request) {
  std::size_t count = 0;
  if (request.family == "pipelines") {
    for (const pipelines::Pipeline& pipeline : draw_pipelines(request)) {
      add_kernel({name_of(pipeline) + ".cu", source_of(pipeline), true}, {}, "");
      ++count;
    }
  } else {
    std::vector<litmus::Test> batch;
    draw_tests(request, [&](const litmus::Test& test) {
      batch.push_back(test);
      if (++count % kTestsPlannedAtOnce == 0) add_litmus(std::exchange(batch, {}));
    });
    add_litmus(batch);
  }
  return count;
}

void SweepPlan::add_kernel(const KernelSource& source, const GivenLaunch& launch, const std::string& file) {
  for (const SelfCheck& check : self_checks_in(source, launch)) {
    add({.source = stored_form(check), .file = file, .kernel = std::make_shared<const SelfCheck>(check)});
  }
}

// Faulty tests go first, so that the correct one is measured under settings known to provoke.
std::vector<PlannedTest> SweepPlan::group_of(const litmus::Test& test) const {
  std::vector<PlannedTest> group;
  if (twins_ && forbids_sought(test, model::judge(test, limits_))) {
    for (const generator::Twin& twin : faulty_weakenings(test, limits_)) {
      group.push_back({.source = stored_form(twin.test), .twin_of = test.name, .change = twin.change});
    }
  }
  if (const std::optional<litmus::Test> twin = twins_ ? named_twin(test) : std::nullopt) {
    group.push_back({.source = stored_form(*twin), .file = real_file_of(*twin)});
  }
  group.push_back({.source = stored_form(test), .file = real_file_of(test)});
  return group;
}

// On all cores, since no GPU has work until the plan is whole.
void SweepPlan::add_litmus(const std::vector<litmus::Test>& tests) {
  in_parallel(
      tests.size(), [&](std::size_t index) { return group_of(tests[index]); },
      [&](std::size_t, std::future<std::vector<PlannedTest>>& group) {
        for (PlannedTest& test : group.get()) add(std::move(test));
      });
}

void SweepPlan::add(PlannedTest test) {
  test.digest = plan_digest_of(test.source.name, test.source.hash, test.source.text);
  if (!digests_.insert(test.digest).second) return;
  if (tests_.size() == kMostSweepTests) {
    throw InputError(fmt::format("a sweep takes up to {} tests; make it two sweeps", kMostSweepTests));
  }
  tests_.push_back(std::move(test));
}

std::string SweepPlan::digest(const RunOptions& options) const {
  std::uint64_t sum = 0;
  for (const PlannedTest& test : tests_) sum += test.digest;
  const runner::Budget& budget = options.budget;
  std::string measuring = fmt::format("{} {} {} {} {}", sum, budget.seconds, budget.instances.value_or(0), budget.seed,
                                      options.limits.loop_bound);
  if (options.device.grain != runner::Grain::AsNeeded)
    measuring += fmt::format(" {}", static_cast<int>(options.device.grain));
  if (options.device.assembler) measuring += " " + options.device.assembler->name();
  return fmt::format("{:016x}", digest_of({measuring, budget.settings}));
}

std::vector<const PlannedTest*> SweepPlan::tests_of(const Shard& shard) const {
  std::vector<const PlannedTest*> all;
  all.reserve(tests_.size());
  for (const PlannedTest& test : tests_) all.push_back(&test);
  std::ranges::sort(all, {}, &PlannedTest::digest);
  std::vector<const PlannedTest*> dealt;
  for (std::size_t i = shard.number - 1; i < all.size(); i += shard.count) dealt.push_back(all[i]);
  std::ranges::sort(dealt);
  return dealt;
}

}  // namespace fenceline::workflows

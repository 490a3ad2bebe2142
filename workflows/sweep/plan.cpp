#include "workflows/sweep/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "litmus/library.h"
#include "litmus/parser.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/random.h"
#include "support/text.h"
#include "workflows/run/twins.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kRoundsDrawnAtOnce = 256;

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

PlannedTest planned_litmus(const litmus::Test& test) {
  return {.source = stored_form(test), .file = real_file_of(test), .is_slow = litmus::has_host_thread(test)};
}

std::vector<PlannedTest> planned_kernels(const KernelSource& source, const GivenLaunch& launch,
                                         const std::string& file) {
  std::vector<PlannedTest> tests;
  for (const SelfCheck& check : self_checks_in(source, launch)) {
    tests.push_back({.source = stored_form(check),
                     .file = file,
                     .kernel = std::make_shared<const SelfCheck>(check),
                     .is_slow = true});
  }
  return tests;
}

std::uint64_t planned_digest(const PlannedTest& test) {
  return plan_digest_of(test.source.name, test.source.hash, test.source.text);
}

void require_within_limit(std::size_t tests) {
  if (tests <= kMostSweepTests) return;
  throw InputError(fmt::format("a sweep takes up to {} tests; make it two sweeps", kMostSweepTests));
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
  if (!names_kernel(file_or_name)) return give(planned_litmus(litmus::load_test(file_or_name)), "named");
  for (PlannedTest& test : planned_kernels(read_kernel_source(file_or_name), launch, file_or_name)) {
    give(std::move(test), "kernels");
  }
}

// A test that never ends has no outcome to count, and would leave every night with no verdict.
void SweepPlan::add_corpus(bool with_tcgen05) {
  const std::vector<litmus::Test>& tests = litmus::built_in_tests();
  in_parallel(
      tests.size(),
      [&](std::size_t index) {
        return (with_tcgen05 || !uses_tcgen05(tests[index])) && !model::judge(tests[index]).allowed.empty();
      },
      [&](std::size_t index, std::future<bool>& can_end) {
        if (can_end.get()) give(planned_litmus(tests[index]), "built-in");
      });
}

void SweepPlan::give(PlannedTest test, const std::string& family) {
  test.family = family;
  test.rank.first = given_.size();
  const std::uint64_t digest = planned_digest(test);
  if (given_.try_emplace(digest, std::move(test)).second) given_digest_ += digest;
}

void SweepPlan::add_family(const FamilyRequest& request) {
  Source source{.family = request.family + (request.shape.empty() ? "" : ":" + request.shape),
                .asked = request.count,
                .rank = kMostSweepTests + sources_.size()};
  source.key = fmt::format("{} {} {}", source.family, request.count, request.seed);
  if (request.is_of_kernels()) {
    // PTX needs no compiler, but stored nights know a pipeline as CUDA C++.
    const auto language = request.family == "pipelines" ? kernels::Language::Cuda : kernels::Language::Ptx;
    source.next = [next = distinct_kernels(request), language,
                   count = request.count](std::size_t index) -> std::optional<Drawing> {
      const std::optional<kernels::Kernel> kernel = index < count ? next() : std::nullopt;
      if (!kernel) return std::nullopt;
      return [one = *kernel, language] { return planned_kernels(generated_source(one, language), {}, ""); };
    };
  } else {
    source.next = [this, tests = distinct_tests(request)](std::size_t) mutable -> std::optional<Drawing> {
      const std::optional<litmus::Test> test = tests.next();
      if (!test) return std::nullopt;
      return [this, one = *test] { return group_of(one); };
    };
  }
  add_source(std::move(source));
}

void SweepPlan::add_source(Source source) {
  if (std::ranges::count(sources_, source.key, &Source::key) == 0) sources_.push_back(std::move(source));
}

// Without twins there is nothing to work out, and so nothing to cut short.
void SweepPlan::add_given_sources() {
  std::map<std::string, std::vector<PlannedTest>> families;
  for (auto& [digest, test] : std::map(std::move_iterator(given_.begin()), std::move_iterator(given_.end()))) {
    if (twins_ && !test.kernel) {
      families[test.family].push_back(std::move(test));
    } else {
      add(std::move(test));
    }
  }
  given_.clear();
  for (auto& [family, tests] : families) {
    Source source{.family = family, .key = family, .asked = tests.size()};
    source.next = [this, all = std::move(tests)](std::size_t index) -> std::optional<Drawing> {
      return [this, &given = all[index]] {
        std::vector<PlannedTest> group =
            group_of(litmus::parse(given.source.text, given.file.empty() ? given.source.name : given.file));
        group.back() = given;
        for (PlannedTest& test : group) test.rank = given.rank;
        return group;
      };
    };
    add_source(std::move(source));
  }
}

// Faulty tests go first, so that the correct one is measured under settings known to provoke.
std::vector<PlannedTest> SweepPlan::group_of(const litmus::Test& test) const {
  std::vector<PlannedTest> group;
  if (twins_ && forbids_sought(test, model::judge(test, limits_))) {
    for (const generator::Twin& twin : faulty_weakenings(test, limits_)) {
      PlannedTest& weakened = group.emplace_back(planned_litmus(twin.test));
      weakened.file.clear();
      weakened.twin_of = test.name;
      weakened.change = twin.change;
    }
  }
  if (const std::optional<litmus::Test> twin = twins_ ? named_twin(test) : std::nullopt) {
    group.push_back(planned_litmus(*twin));
  }
  for (PlannedTest& twin : group) twin.is_asked_for = false;
  group.push_back(planned_litmus(test));
  return group;
}

void SweepPlan::draw(const PlanListener& listener) {
  std::size_t asked = given_.size();
  for (const Source& source : sources_) asked += source.asked;
  require_within_limit(asked);
  add_given_sources();
  std::ranges::sort(sources_, {}, &Source::key);
  for (bool goes_on = true; goes_on;) goes_on = draw_batch(listener);
}

// On all cores, since no GPU has work until the plan is whole. However late it is, each family gets its first test.
bool SweepPlan::draw_batch(const PlanListener& listener) {
  struct Pulled {
    Source* source;
    bool is_first;
    Drawing drawing;
  };
  std::vector<Pulled> batch;
  bool is_cut = false;
  for (std::size_t round = 0; round < kRoundsDrawnAtOnce && !is_cut; ++round) {
    for (Source& source : sources_) {
      if (source.pulled == source.asked) continue;
      if (std::optional<Drawing> drawing = source.next(source.pulled)) {
        batch.push_back({&source, source.pulled++ == 0, std::move(*drawing)});
      } else {
        listener.ran_out(source.family, source.asked = source.pulled);
      }
    }
    is_cut = listener.is_out_of_time();
  }
  using Group = std::optional<std::vector<PlannedTest>>;
  const auto work = [&](std::size_t index) {
    return batch[index].is_first || !twins_ || !listener.is_out_of_time() ? Group(batch[index].drawing()) : Group();
  };
  bool has_gap = false;
  in_parallel(batch.size(), work, [&](std::size_t index, std::future<Group>& drawn) {
    Group group = std::vector<PlannedTest>();
    if (!has_gap) listener.attempt([&] { group = drawn.get(); });
    has_gap = has_gap || !group;
    if (has_gap || !group) return;
    Source& source = *batch[index].source;
    ++source.added;
    for (PlannedTest& test : *group) {
      test.family = source.family;
      test.rank.first += source.rank;
      add(std::move(test));
    }
  });
  return !batch.empty() && !is_cut && !has_gap;
}

void SweepPlan::add(PlannedTest test) {
  test.digest = planned_digest(test);
  test.rank.second = additions_++;
  const auto [place, is_new] = places_.try_emplace(test.digest, tests_.size());
  if (is_new) {
    tests_.push_back(std::move(test));
    return require_within_limit(tests_.size());
  }
  PlannedTest& known = tests_[place->second];
  known.is_asked_for = known.is_asked_for || test.is_asked_for;
  known.rank = std::min(known.rank, test.rank);
}

std::string SweepPlan::digest(const RunOptions& options, const Assemblers& assemblers, bool expects_holds) const {
  const runner::Budget& budget = options.budget;
  std::string measuring = fmt::format("{} {} {} {} {}", given_digest_, budget.seconds, budget.instances.value_or(0),
                                      budget.seed, options.limits.loop_bound);
  if (options.device.grain != runner::Grain::AsNeeded)
    measuring += fmt::format(" {}", static_cast<int>(options.device.grain));
  for (const auto& assembler : assemblers)
    measuring += assembler ? " " + assembler->name() : assemblers.size() > 1 ? " driver" : "";
  for (const Source& source : sources_) measuring += fmt::format(" {}{}", source.key, twins_ ? " twins" : "");
  if (expects_holds) measuring += " holds";
  return fmt::format("{:016x}", digest_of({measuring, budget.settings}));
}

std::vector<const PlannedTest*> SweepPlan::tests_of(const Shard& shard) const {
  const auto hands = static_cast<std::size_t>(shard.count);
  std::vector<const PlannedTest*> dealt;
  for (std::size_t round = 0; round * hands < tests_.size(); ++round) {
    // Families take turns, so in a plain deal one shard could get all of the slow one.
    const std::size_t turn = sources_.empty() ? 0 : Random(round).next() % hands;
    const std::size_t place = round * hands + (shard.number - 1 + turn) % hands;
    if (place < tests_.size()) dealt.push_back(&tests_[place]);
  }
  std::ranges::sort(dealt, {}, &PlannedTest::rank);
  return dealt;
}

std::map<std::string, std::size_t> SweepPlan::undrawn_of(const Shard& shard) const {
  std::map<std::string, std::size_t> undrawn;
  for (const Source& source : sources_) {
    // Rounded up, since any one of them might have been this shard's.
    if (source.added < source.asked) undrawn[source.family] += (source.asked - source.added - 1) / shard.count + 1;
  }
  return undrawn;
}

}  // namespace fenceline::workflows

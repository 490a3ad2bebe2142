// Litmus tests, each as its printed form.
#include <algorithm>

#include "analysis/model/model.h"
#include "generator/edit.h"
#include "generator/harness/layout.h"
#include "generator/harness/single_instance.h"
#include "generator/mutate.h"
#include "generator/shrink.h"
#include "litmus/canonical.h"
#include "litmus/library.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/unsupported.h"
#include "workflows/fuzz/subject.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr std::size_t kMostObservedVariables = 5;
constexpr std::size_t kLargestSeed = 24;  // instructions; larger tests take the judges seconds
constexpr int kMostMutations = 4;

bool neither_races_nor_hangs(const litmus::Test& test) try {
  const model::Judgement judgement = model::judge_until(test, {.race = true, .hang = true}, {.max_steps = 300'000});
  return !judgement.racy && judgement.terminates == true;
} catch (const InputError&) {
  return false;
}

// Such as one that waits at a cluster barrier where it has not arrived: only the model could judge it.
bool is_beyond_any_gpu(const litmus::Test& test) try {
  const auto is_elsewhere = [&](const litmus::Thread& thread) {
    return thread.placement.host || thread.placement.gpu != test.threads.front().placement.gpu;
  };
  if (std::ranges::any_of(test.threads, is_elsewhere)) return false;
  // Only the emitter sees that a wgmma's register is used too soon.
  if (harness::lay_out_harness(test).has_warpgroups()) harness::emit_single_instance(test);
  return false;
} catch (const Unsupported&) {
  return true;
}

class LitmusSubject final : public Subject {
 public:
  explicit LitmusSubject(const Options& options) : options_(options) {
    for (const litmus::Test& test : litmus::built_in_tests()) {
      if (generator::instruction_count(test) <= kLargestSeed) keep_if_it_fits(test);
    }
  }

  Program read(const std::string& text) const override { return {text, litmus::canonical_hash(litmus::parse(text))}; }
  Listing listing_of(const std::string& text) const override {
    return {text, extension(), generator::instruction_count(litmus::parse(text))};
  }

  std::string extension() const override { return ".litmus"; }
  std::filesystem::path subfolder() const override { return {}; }
  void load(const std::filesystem::path& file) override { keep_if_it_fits(litmus::load_test(file.string())); }

  Program draw(Random& random) const override {
    for (;;) {
      litmus::Test test = draw_parent(random);
      for (int left = random.between(1, random.between(1, kMostMutations)); left > 0; --left) {
        test = generator::mutate(test, random);
      }
      if (!fits_family(test) || is_beyond_any_gpu(test)) continue;
      test = as_program(std::move(test));
      return {litmus::print(test), litmus::canonical_hash(test)};
    }
  }

  void keep(const std::string& text, bool is_correct) override {
    (is_correct ? correct_ : faulty_).push_back(litmus::parse(text));
  }
  std::vector<std::string> kept() const override {
    std::vector<std::string> texts;
    for (const auto* tests : {&correct_, &faulty_}) {
      for (const litmus::Test& test : *tests) texts.push_back(litmus::print(as_program(test)));
    }
    return texts;
  }
  std::size_t kept_count() const override { return correct_.size() + faulty_.size(); }

  Hearing hear(const std::string& text, Effort effort) override {
    return fuzz::hear(litmus::parse(text, "fuzz.litmus"), judges(), effort);
  }
  std::string shrink_disagreement(const std::string& text, const std::string& kind) override {
    return litmus::print(fuzz::shrink_disagreement(litmus::parse(text, "fuzz.litmus"), kind, judges()));
  }
  std::string shrink(const std::string& text,
                     const std::function<bool(const std::string&)>& still_shows) const override {
    return litmus::print(generator::shrink(
        litmus::parse(text), [&](const litmus::Test& candidate) { return still_shows(litmus::print(candidate)); }));
  }

 private:
  const Judges& judges() {
    if (!judges_) {
      judges_ = options_.judges();
      if (options_.gpu) judges_->hardware = executor_on(runner::open_device({.index = *options_.gpu}));
    }
    return *judges_;
  }

  // With a family, every program has an instruction that is typical of it.
  bool fits_family(const litmus::Test& test) const {
    return !options_.family || generator::belongs_to_family(test, *options_.family);
  }
  void keep_if_it_fits(const litmus::Test& test) {
    if (fits_family(test)) (neither_races_nor_hangs(test) ? correct_ : faulty_).push_back(test);
  }

  // A program that races stays so under most edits, and then all that is compared is that both judges object.
  litmus::Test draw_parent(Random& random) const {
    if (random.one_in(4)) return sample(options_.family ? *options_.family : random.pick(generator::kFamilies), random);
    return random.pick(random.one_in(5) ? faulty_ : correct_);
  }

  const Options& options_;
  std::optional<Judges> judges_;
  std::vector<litmus::Test> correct_;
  std::vector<litmus::Test> faulty_;
};

}  // namespace

litmus::Test as_program(litmus::Test test) {
  generator::observe_everything(test, kMostObservedVariables);
  test.name = "fuzz";
  test.description.clear();
  test.info.clear();
  return litmus::parse(litmus::print(test), "fuzz.litmus");
}

std::unique_ptr<Subject> litmus_subject(const Options& options) { return std::make_unique<LitmusSubject>(options); }

}  // namespace fenceline::workflows::fuzz

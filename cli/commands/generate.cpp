#include "workflows/generate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "generator/families/families.h"
#include "generator/weaken.h"
#include "litmus/library.h"
#include "support/error.h"
#include "workflows/pipeline_table.h"

namespace fenceline::cli {
namespace {

constexpr std::int64_t kMostGenerated = 10'000'000;

void add_generate_options(po::options_description& options) {
  auto add = options.add_options();
  add("output,o", po::value<std::string>()->value_name("DIR"), "the folder to write to");
  add("family", po::value<std::string>()->value_name("F"),
      "cycles (the default), async, hopper, host, tearing, accesses, blackwell, kernels or pipelines");
  add("count", po::value<std::int64_t>()->value_name("N"), "how many tests (default 100)");
  add("seed", po::value<std::uint64_t>()->value_name("N"), "which tests (default 1)");
  add("shape", po::value<std::string>()->value_name("START"), "only tests whose name starts so, such as IRIW");
  add("as", po::value<std::string>()->value_name("LANGUAGE"), "for whole kernels: cuda (the default), ptx or hip");
  add("twins", po::bool_switch(), "take each NAME as a test, file or folder, and write its one-step weaker twins");
  add("table", "with --family pipelines: write nothing, and print which schedule is safe for which mapping");
}

class GeneratedTally {
 public:
  explicit GeneratedTally(bool json) : json_(json) {}

  void add(const workflows::GeneratedFile& generated) {
    if (++count_ % 256 == 0) show_progress(fmt::format("{} tests", count_));
    const std::optional<model::Judgement>& judgement = generated.judgement;
    if (judgement) ++(judgement->holds ? holding_ : failing_);
    if (!json_) return;
    nlohmann::ordered_json record{{"test", generated.test}, {"file", generated.file.string()}};
    if (judgement) {
      record.update(
          {{"hash", generated.hash}, {"holds", judgement->holds}, {"terminates", nullptr}, {"racy", judgement->racy}});
      if (judgement->terminates) record["terminates"] = *judgement->terminates;
    }
    if (generated.fault) record["known_faulty"] = !generated.fault->empty();
    if (generated.fault && !generated.fault->empty()) record["fault"] = *generated.fault;
    print_record(record);
  }

  void summarize(const std::string& folder, std::size_t wanted) const {
    show_progress("");
    if (count_ < wanted) fmt::print(stderr, "found only {} distinct tests of this kind\n", count_);
    if (json_) return;
    fmt::print("wrote {} test{} to {}", count_, count_ == 1 ? "" : "s", folder);
    if (holding_ + failing_ > 0)
      fmt::print("; by the model, the condition holds in {} and fails in {}", holding_, failing_);
    fmt::print("\n");
  }

 private:
  bool json_;
  std::size_t count_ = 0;
  std::size_t holding_ = 0;
  std::size_t failing_ = 0;
};

kernels::Language language_of(const Invocation& invocation) {
  const std::string name = invocation.has("as") ? invocation.get<std::string>("as") : "cuda";
  const std::optional<kernels::Language> language = kernels::language_named(name);
  if (!language) throw InputError(fmt::format("--as {}: use cuda, ptx or hip", name));
  return *language;
}

void require_no_language(const Invocation& invocation) {
  if (invocation.has("as"))
    throw InputError("--as is for whole kernels; 'fenceline emit' writes a litmus test in a language");
}

workflows::FamilyRequest family_request(const Invocation& invocation) {
  workflows::FamilyRequest request;
  if (invocation.has("family")) request.family = invocation.get<std::string>("family");
  if (invocation.has("seed")) request.seed = invocation.get<std::uint64_t>("seed");
  if (invocation.has("shape")) request.shape = invocation.get<std::string>("shape");
  request.language = language_of(invocation);
  if (!request.is_of_kernels()) require_no_language(invocation);
  if (invocation.has("count")) {
    const std::int64_t count = invocation.get<std::int64_t>("count");
    if (count < 1 || count > kMostGenerated)
      throw InputError(fmt::format("--count must be from 1 to {}", kMostGenerated));
    request.count = count;
  }
  return request;
}

workflows::GeneratedFile write_named(const std::string& name, const Invocation& invocation, const std::string& folder) {
  if (name.starts_with(kernels::kKernelNameStart))
    return workflows::write_kernel(kernels::kernel_named(name), language_of(invocation), folder);
  require_no_language(invocation);
  return workflows::judge_and_write(generator::test_named(name), folder);
}

Status generate_named(const Invocation& invocation, const std::string& folder, GeneratedTally& tally) {
  for (const char* const option : {"family", "count", "seed", "shape"}) {
    if (invocation.has(option))
      throw InputError(fmt::format("--{} is for drawing from a family; give it or names, not both", option));
  }
  if (invocation.get<bool>("twins")) {
    require_no_language(invocation);
    return for_each_test(invocation.inputs, [&](const std::string& input) {
      for (const generator::Twin& twin : generator::weaker_twins(litmus::load_test(input))) {
        tally.add(workflows::judge_and_write(twin.test, folder));
      }
      return Status::Fine;
    });
  }
  Status status = Status::Fine;
  for (const std::string& name : invocation.inputs) {
    status = worse(status, reporting_errors([&] {
                     tally.add(write_named(name, invocation, folder));
                     return Status::Fine;
                   }));
  }
  return status;
}

Status print_schedule_table(const Invocation& invocation) {
  const auto is_given = [&](const char* option) { return invocation.has(option); };
  if (family_request(invocation).family != "pipelines" || !invocation.inputs.empty() || invocation.get<bool>("twins") ||
      std::ranges::any_of(std::array{"output", "count", "seed", "shape", "as"}, is_given)) {
    throw InputError("fenceline generate: --table goes with --family pipelines and nothing else");
  }
  const std::vector<results::ScheduleRow> table = workflows::schedule_table(show_progress);
  show_progress("");
  if (!invocation.json) {
    fmt::print("{}", to_text(table));
    return Status::Fine;
  }
  for (const results::ScheduleRow& row : table) {
    for (const results::ScheduleCell& cell : row.cells) print_record(to_json(row, cell));
  }
  return Status::Fine;
}

Status run_generate(const Invocation& invocation) {
  if (invocation.has("table")) return print_schedule_table(invocation);
  if (!invocation.has("output") || invocation.get<std::string>("output").empty()) {
    throw InputError("fenceline generate: name the folder to write to with -o DIR");
  }
  const auto& folder = invocation.get<std::string>("output");
  GeneratedTally tally(invocation.json);
  if (!invocation.inputs.empty()) {
    const Status status = generate_named(invocation, folder, tally);
    tally.summarize(folder, 0);
    return status;
  }
  if (invocation.get<bool>("twins")) throw InputError("fenceline generate: --twins needs the tests to weaken");
  const workflows::FamilyRequest request = family_request(invocation);
  workflows::generate_family(request, folder, [&](const workflows::GeneratedFile& generated) { tally.add(generated); });
  tally.summarize(folder, request.count);
  return Status::Fine;
}

const Registration kGenerate({"generate", "[NAME...]", "Write new tests: a family's, or those that the names spell",
                              add_generate_options, run_generate});

}  // namespace
}  // namespace fenceline::cli

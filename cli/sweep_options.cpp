#include "cli/sweep_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cli/config_file.h"
#include "cli/launch_options.h"
#include "cli/run_inputs.h"
#include "cli/run_options.h"
#include "litmus/wording.h"
#include "support/error.h"
#include "support/text.h"
#include "workflows/sweep/recorder.h"

namespace fenceline::cli {
namespace {

using SweepWords = std::vector<std::string>;

constexpr double kDefaultSweepSeconds = 0.002;
constexpr double kLongestSweepBudget = 365 * 86400.0;
constexpr int kMostRetries = 10;
constexpr double kShareOfBudgetForPlanning = 0.25;
constexpr std::size_t kInputsAlwaysRead = 1000;

// "90", "45s", "1.5h", "1h 30m".
double parse_duration(const std::string& given) {
  const std::map<std::string_view, double> units = {{"s", 1},        {"sec", 1},  {"seconds", 1}, {"m", 60},
                                                    {"min", 60},     {"h", 3600}, {"hour", 3600}, {"minutes", 60},
                                                    {"hours", 3600}, {"d", 86400}};
  std::string text = litmus::lower_case(given);
  double total = 0;
  for (std::string_view rest = trim(text); !rest.empty();) {
    char* end = nullptr;
    const double number = std::isdigit(static_cast<unsigned char>(rest.front())) != 0 || rest.front() == '.'
                              ? std::strtod(text.c_str() + (rest.data() - text.data()), &end)
                              : 0;
    rest = number > 0 ? trim(rest.substr(end - rest.data())) : "?";
    const std::string_view word = trim(rest.substr(0, rest.find_first_of("0123456789")));
    const auto unit = units.find(word.empty() && rest.empty() && total == 0 ? "s" : word);
    total = unit == units.end() ? 0 : total + number * unit->second;
    rest = unit == units.end() ? "" : trim(rest.substr(word.size()));
  }
  if (total <= 0 || total > kLongestSweepBudget) {
    throw InputError(fmt::format("--budget {}: use a time such as 90s, 45m, 8h or 1h30m, up to a year", given));
  }
  return total;
}

// "cycles", "cycles:2000" or "cycles:200:IRIW".
workflows::FamilyRequest parse_family(const std::string& text, const Invocation& invocation) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::string count =
      parts.size() > 1 ? std::string(trim(parts[1])) : std::to_string(invocation.get<int>("count"));
  const bool is_number = !count.empty() && count.size() < 10 && count.find_first_not_of("0123456789") == count.npos;
  workflows::FamilyRequest request{.family = std::string(trim(parts[0])),
                                   .count = is_number ? std::stoul(count) : 0,
                                   .seed = invocation.get<std::uint64_t>("seed"),
                                   .shape = parts.size() > 2 ? std::string(trim(parts[2])) : ""};
  if (parts.size() > 3 || request.count < 1 || request.count > workflows::kMostSweepTests) {
    throw InputError(fmt::format("--family {}: use NAME[:COUNT[:SHAPE]], as in cycles:2000, with a count from 1 to {}",
                                 text, workflows::kMostSweepTests));
  }
  return request;
}

template <typename Type>
std::vector<Type> list_option(const Invocation& invocation, const char* name) {
  return invocation.has(name) ? invocation.get<std::vector<Type>>(name) : std::vector<Type>();
}

void require_consistent(const Invocation& invocation) {
  if (!invocation.has("db")) throw InputError("fenceline sweep: name the store to write to with --db FILE");
  if (invocation.has("slurm") && invocation.has("shard")) {
    throw InputError("--slurm numbers the shards itself; give --shards N in place of --shard");
  }
  if (!invocation.has("slurm") && (invocation.has("sbatch") || !invocation.options["shards"].defaulted())) {
    throw InputError("--shards and --sbatch go with --slurm; to run one shard here, use --shard I/N");
  }
  if (invocation.has("name")) workflows::require_plain_name(invocation.get<std::string>("name"));
  const int shards = invocation.get<int>("shards");
  if (shards < 1 || shards > workflows::kMostShards) {
    throw InputError(fmt::format("--shards {}: use 1 to {}", shards, workflows::kMostShards));
  }
  const int retries = invocation.get<int>("retries");
  if (retries < 0 || retries > kMostRetries) {
    throw InputError(fmt::format("--retries {}: use 0 to {}", retries, kMostRetries));
  }
  if (!invocation.options["count"].defaulted() && !invocation.has("family")) {
    throw InputError("--count says how many tests to draw from each --family; name one");
  }
}

}  // namespace

void add_sweep_options(po::options_description& options) {
  auto add = options.add_options();
  add("db", po::value<std::string>()->value_name("FILE"), "the store; repeat the command to resume a sweep in it");
  add("config", po::value<std::string>()->value_name("FILE"), "further options, as 'name = value' lines");
  add("corpus", "the built-in tests (the default when nothing else is named)");
  add("family", po::value<SweepWords>()->value_name("F[:N[:SHAPE]]"),
      "N generated tests, as in cycles:2000; repeatable");
  add("count", po::value<int>()->default_value(100)->value_name("N"), "for a family that gives no N");
  add("twins", "also each test's twin and faulty one-step weakenings");
  add("no-twins", "only the tests named (the default)");
  add("budget", po::value<std::string>()->value_name("TIME"),
      "end within TIME, such as 8h, and share it among the tests");
  add("retries", po::value<int>()->default_value(workflows::Pace().retries)->value_name("N"),
      "further tries, each four times as long, while an allowed outcome is open");
  add("device", po::value<std::vector<int>>()->value_name("N"), "only this GPU, and not all; repeatable");
  add("history", po::value<SweepWords>()->value_name("DB"), "also learn settings from this store; repeatable");
  add("retune", "learn nothing from earlier sweeps");
  add("name", po::value<std::string>()->value_name("NAME"), "the sweep's name (default: today's date)");
  add("again", "begin a new sweep, even if the store holds this one");
  add("shard", po::value<std::string>()->value_name("I/N"), "only part I of N, counting from 1; see 'fenceline merge'");
  add("slurm", "submit an array job of shards, and a job that merges them into the store");
  add("shards", po::value<int>()->default_value(4)->value_name("N"), "how many, with --slurm");
  add("sbatch", po::value<SweepWords>()->value_name("OPTION"), "as in --sbatch=--partition=gpu; repeatable");
  add_measuring_options(options, "time for the first try of each test (default 0.002, or what --budget allows)");
  add_launch_options(options);
}

Invocation whole_sweep_invocation(const Invocation& given) {
  if (!given.has("config")) return given;
  po::options_description options;
  add_sweep_options(options);
  Invocation whole =
      with_config_file(given, given.get<std::string>("config"), options, {"db", "history", "reproducers", "include"});
  // The command line wins over the file's other way of saying a thing, too.
  for (const auto& [one, other] : {std::pair{"seconds", "instances"}, std::pair{"twins", "no-twins"}}) {
    if (given.has(one) != given.has(other)) whole.options.erase(given.has(one) ? other : one);
  }
  return whole;
}

workflows::SweepRequest sweep_request_of(const Invocation& invocation) {
  require_consistent(invocation);
  workflows::SweepRequest request{.store = invocation.get<std::string>("db"),
                                  .learns = !invocation.has("retune"),
                                  .expects_holds = invocation.has("expect"),
                                  .options = measuring_options_of(invocation),
                                  .pace = {.retries = invocation.get<int>("retries")},
                                  .naming = {.again = invocation.has("again")},
                                  .command = command_text("sweep", invocation)};
  request.assemblers = assemblers_of(invocation, request.options.device.backend);
  if (!invocation.has("seconds")) request.options.budget.seconds = kDefaultSweepSeconds;
  if (invocation.has("budget")) {
    request.pace.deadline = parse_duration(invocation.get<std::string>("budget"));
    request.pace.fills_deadline = !invocation.has("seconds") && !invocation.has("instances");
  }
  for (const int number : list_option<int>(invocation, "device")) {
    if (std::ranges::count(request.devices, number) == 0) request.devices.push_back(checked_device_number(number));
  }
  for (const std::string& file : list_option<std::string>(invocation, "history")) request.histories.emplace_back(file);
  if (invocation.has("name")) request.naming.name = invocation.get<std::string>("name");
  if (invocation.has("shard")) request.shard = workflows::parse_shard(invocation.get<std::string>("shard"));
  return request;
}

workflows::SweepPlan sweep_plan_of(const Invocation& invocation, const workflows::SweepRequest& request,
                                   Status& status) {
  workflows::SweepPlan plan(invocation.has("twins"), request.options.limits);
  show_progress("gathering the tests");
  for (const std::string& text : list_option<std::string>(invocation, "family"))
    plan.add_family(parse_family(text, invocation));
  const workflows::GivenLaunch launch = given_launch_of(invocation);
  const auto attempt = [&](const std::function<void()>& work) {
    status = worse(status, reporting_errors([&] { return work(), Status::Fine; }));
  };
  const auto has_used = [&pace = request.pace](double share) {
    return pace.deadline && pace.watch.seconds() > share * *pace.deadline;
  };
  std::size_t read = 0;
  for (const std::string& argument : invocation.inputs) {
    std::vector<std::string> inputs;
    attempt([&] { inputs = workflows::expand_run_input(argument, launch); });
    for (const std::string& input : inputs) {
      // A sweep is known by all of its files, so none can be left for later.
      if (++read > kInputsAlwaysRead && has_used(1)) {
        throw Unavailable(fmt::format("the budget ran out after reading {} tests, and none ran; raise --budget", read));
      }
      attempt([&] { plan.add_input(input, launch); });
    }
  }
  if (invocation.has("corpus") || (invocation.inputs.empty() && !invocation.has("family"))) {
    // Shards must agree on their plan, whatever their GPUs.
    const bool is_shared_out = invocation.has("slurm") || request.shard.count > 1;
    plan.add_corpus(is_shared_out || workflows::some_device_has_tcgen05(request.options, request.devices));
  }
  const auto ran_out = [](const std::string& family, std::size_t count) {
    show_progress("");
    fmt::print(stderr, "the {} family has only {} such tests\n", family, count);
  };
  plan.draw({[&] { return has_used(kShareOfBudgetForPlanning); }, attempt, ran_out});
  show_progress("");
  return plan;
}

Status status_of_sweep(const results::SweepSummary& summary) {
  Status status = Status::Fine;
  for (std::size_t index = 0; index < results::kStandings; ++index) {
    const auto standing = static_cast<results::Standing>(index);
    if (summary.standings[standing] > 0) status = worse(status, status_of(gate_of(standing)));
  }
  for (const std::string& device : summary.idle_devices) {
    fmt::print(stderr, "no test ran on {}; the page or the JSON records say why of each\n", device);
    status = worse(status, Status::NoVerdict);
  }
  return status;
}

}  // namespace fenceline::cli

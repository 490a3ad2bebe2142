#include "cli/run_options.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "support/error.h"

namespace fenceline::cli {

using workflows::RunRecord;

namespace {

runner::Grain grain_of(const Invocation& invocation) {
  if (!invocation.has("memory")) return runner::Grain::AsNeeded;
  const auto& name = invocation.get<std::string>("memory");
  if (invocation.get<std::string>("backend") != "hip")
    throw InputError("--memory: only HIP has grains; add --backend hip");
  if (name != "fine" && name != "coarse") throw InputError(fmt::format("--memory {}: use fine or coarse", name));
  return name == "fine" ? runner::Grain::Fine : runner::Grain::Coarse;
}

}  // namespace

void add_assembler_option(po::options_description& options) {
  options.add_options()("ptxas", po::value<std::vector<std::string>>()->value_name("PROGRAM"),
                        "make the machine code with this assembler, not with the driver; a sweep takes several, and "
                        "'driver' among them");
}

void add_measuring_options(po::options_description& options, const char* seconds_help) {
  auto add = options.add_options();
  add("seconds", po::value<double>()->value_name("S"), seconds_help);
  add("instances", po::value<double>()->value_name("N"), "instead, measure at least N instances, such as 1e10");
  add("backend", po::value<std::string>()->default_value("cuda")->value_name("B"),
      "cuda, hip, or sim for the simulator");
  add("memory", po::value<std::string>()->value_name("GRAIN"), "for hip: fine or coarse (default: as each test needs)");
  add_assembler_option(options);
  add("seed", po::value<std::uint64_t>()->default_value(1)->value_name("N"), "seeds the tuner and the stress");
  add("settings", po::value<std::string>()->value_name("LIST"), "replay printed settings, with no tuning");
  add("expect", po::value<std::string>()->value_name("holds"),
      "a violated condition or a possible hang is a finding, and a skipped test has no verdict");
  add("loop-bound", po::value<int>()->default_value(model::Limits().loop_bound)->value_name("N"),
      "the model's loop bound");
  add("timeout", po::value<double>()->default_value(30)->value_name("S"), "a device this long silent has hung");
  add("reproducers", po::value<std::string>()->default_value("fenceline-reproducers")->value_name("DIR"),
      "where a forbidden outcome leaves its files");
}

double positive_option(const Invocation& invocation, const char* name, double most) {
  const double value = invocation.get<double>(name);
  if (!(value > 0) || value > most)
    throw InputError(fmt::format("--{} {}: use a number above 0, up to {:g}", name, value, most));
  return value;
}

runner::Backend backend_named(const std::string& name) {
  if (name == "hip") return runner::Backend::Hip;
  if (name != "cuda" && name != "sim") throw InputError(fmt::format("--backend {}: use cuda, hip or sim", name));
  return name == "sim" ? runner::Backend::Sim : runner::Backend::Cuda;
}

int checked_device_number(int number) {
  if (number < 0) throw InputError("--device: GPUs are numbered from 0");
  return number;
}

workflows::Assemblers assemblers_of(const Invocation& invocation, runner::Backend backend) {
  if (!invocation.has("ptxas")) return {std::nullopt};
  if (backend != runner::Backend::Cuda) {
    throw InputError(
        fmt::format("--ptxas: only the cuda back end takes an assembler, not {}; drop it", name_of(backend)));
  }
  workflows::Assemblers assemblers;
  std::set<std::string> names;
  for (const std::string& program : invocation.get<std::vector<std::string>>("ptxas")) {
    assemblers.push_back(program == "driver" ? std::nullopt : std::optional(runner::cuda::find_assembler(program)));
    const std::string name = assemblers.back() ? assemblers.back()->name() : program;
    if (names.insert(name).second) continue;
    throw InputError(
        fmt::format("--ptxas {}: {} is named twice, and a store tells assemblers apart only by their "
                    "versions; drop one",
                    program, name));
  }
  return assemblers;
}

std::optional<runner::cuda::Assembler> assembler_of(const Invocation& invocation, runner::Backend backend) {
  const workflows::Assemblers assemblers = assemblers_of(invocation, backend);
  if (assemblers.size() > 1) throw InputError("--ptxas: only a sweep takes several assemblers; give one");
  return assemblers.front();
}

workflows::RunOptions measuring_options_of(const Invocation& invocation) {
  if (invocation.has("seconds") && invocation.has("instances"))
    throw InputError("give --seconds or --instances, not both");
  if (invocation.has("twins") && (invocation.has("no-twins") || invocation.has("settings"))) {
    throw InputError("--twins goes with neither --no-twins nor --settings; drop one");
  }
  if (invocation.has("expect") && invocation.get<std::string>("expect") != "holds") {
    throw InputError(fmt::format("--expect {}: use --expect holds", invocation.get<std::string>("expect")));
  }
  if (invocation.get<int>("loop-bound") < 1) throw InputError("--loop-bound: use 1 or more");
  const auto seed = invocation.get<std::uint64_t>("seed");
  workflows::RunOptions options{
      .device = {backend_named(invocation.get<std::string>("backend")), 0, seed, grain_of(invocation)},
      .budget = {.seed = seed},
      .limits = {.loop_bound = invocation.get<int>("loop-bound")},
      .reproducers = invocation.get<std::string>("reproducers"),
      .timeout_seconds = positive_option(invocation, "timeout", 1e6)};
  if (invocation.has("seconds")) options.budget.seconds = positive_option(invocation, "seconds", 1e8);
  if (invocation.has("instances")) options.budget.instances = std::ceil(positive_option(invocation, "instances", 1e18));
  if (invocation.has("settings")) options.budget.settings = invocation.get<std::string>("settings");
  return options;
}

workflows::RunOptions run_options_of(const Invocation& invocation) {
  workflows::RunOptions options = measuring_options_of(invocation);
  options.device.assembler = assembler_of(invocation, options.device.backend);
  return options;
}

Status status_of(results::Gate gate) {
  return gate == results::Gate::Finding     ? Status::Finding
         : gate == results::Gate::NoVerdict ? Status::NoVerdict
                                            : Status::Fine;
}

Status status_of_run(const RunRecord& record) {
  using enum results::Standing;
  const results::Standing standing = results::standing_of(record);
  Status status = standing == Endless ? Status::NoVerdict : status_of(gate_of(standing));
  if (record.contains("twin")) status = worse(status, status_of_run(record["twin"]));
  for (const RunRecord& weakened : record.value("weakened", RunRecord::array())) {
    if (weakened["forbidden"] != 0 || weakened.contains("blame")) status = worse(status, status_of_run(weakened));
  }
  return status;
}

}  // namespace fenceline::cli

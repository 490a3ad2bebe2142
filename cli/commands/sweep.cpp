#include <fmt/core.h>

#include <cmath>

#include "cli/config_file.h"
#include "cli/run_options.h"
#include "cli/sweep_options.h"
#include "cli/terminal.h"
#include "results/run_text.h"
#include "workflows/sweep/slurm.h"

namespace fenceline::cli {
namespace {

std::string clock_text(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

void show_sweep_progress(const workflows::SweepProgress& progress) {
  show_progress(fmt::format("{}/{} results, {:.1f} a second, {} forbidden{}", progress.earlier + progress.done,
                            progress.earlier + progress.due, progress.done / std::max(progress.seconds, 1e-3),
                            progress.forbidden,
                            progress.seconds_left ? ", " + clock_text(*progress.seconds_left) + " left" : ""));
}

void print_sweep_end(const workflows::SweepEnd& end, bool simulated) {
  const workflows::SweepProgress& progress = end.progress;
  print_text(results::summary_text(end.summary, simulated));
  if (progress.done > 0) {
    fmt::print("  {} results in {:.1f} s, {:.1f} a second, with launches queued for {:.0f}% of the time\n",
               progress.done, progress.seconds, progress.done / progress.seconds,
               100 * progress.busy_seconds / progress.seconds / progress.devices);
  }
  if (progress.earlier > 0) {
    fmt::print("  {} were in the store already{}\n", progress.earlier,
               progress.due == 0 ? "; --again runs them as a new sweep" : "");
  }
}

Status report_work_left(const workflows::SweepEnd& end) {
  const workflows::SweepProgress& progress = end.progress;
  const std::size_t left = progress.due - progress.done + progress.undrawn;
  if (left == 0) return Status::Fine;
  fmt::print(stderr, "{} with {} results still due; the same command goes on from here{}\n{}\n",
             end.lost_devices.empty() ? "the budget ran out" : "the sweep stopped", left,
             progress.undrawn > 0 ? ", but needs a longer --budget to generate every test" : "",
             results::left_out_text(end.summary.extent));
  return Status::NoVerdict;
}

Status sweep_here(const Invocation& invocation, const workflows::SweepPlan& plan,
                  const workflows::SweepRequest& request) {
  Status status = Status::Fine;
  const auto finished = [&](const workflows::RunRecord& record) {
    const Status own =
        record.contains("bad_input") ? Status::BadInput : status_of(gate_of(results::standing_of(record)));
    status = worse(status, own);
    if (invocation.json) return print_record(record);
    if (own == Status::Fine ||
        (results::standing_of(record) == results::Standing::Unjudged && record["status"] == "ran"))
      return;
    show_progress("");
    print_text(results::run_text(record) + "\n");
  };
  const Status ending = reporting_errors([&] {
    const workflows::SweepEnd end = workflows::run_sweep(plan, request, {finished, show_sweep_progress});
    show_progress("");
    if (!invocation.json) print_sweep_end(end, request.options.device.backend == runner::Backend::Sim);
    std::fflush(stdout);
    for (const std::string& loss : end.lost_devices) fmt::print(stderr, "{}\n", loss);
    // One shard may well be dealt nothing that can run, and others may share its store.
    const Status whole = request.shard.count == 1 ? status_of_sweep(end.summary) : Status::Fine;
    return worse(whole, report_work_left(end));
  });
  return worse(status, ending);
}

Status sweep_on_slurm(const Invocation& invocation, const workflows::SweepPlan& plan,
                      const workflows::SweepRequest& request) {
  workflows::SlurmRequest slurm{.store = request.store,
                                .plan = plan.digest(request.options, request.assemblers, request.expects_holds),
                                .shards = invocation.get<int>("shards"),
                                .simulated = request.options.device.backend == runner::Backend::Sim,
                                .budget_seconds = request.pace.deadline,
                                .naming = request.naming,
                                .command = request.command};
  slurm.sweep_words = option_words(invocation, {"db", "config", "name", "again", "slurm", "shards", "sbatch"});
  slurm.sweep_words.emplace_back("--");
  slurm.sweep_words.insert(slurm.sweep_words.end(), invocation.inputs.begin(), invocation.inputs.end());
  if (invocation.has("sbatch")) slurm.sbatch_options = invocation.get<std::vector<std::string>>("sbatch");
  std::size_t tests = plan.size();
  for (const auto& [family, undrawn] : plan.undrawn_of({})) tests += undrawn;
  const workflows::SlurmJobs jobs = workflows::submit_to_slurm(slurm);
  if (invocation.json) {
    print_record({{"sweep", jobs.name},
                  {"tests", tests},
                  {"shards", slurm.shards},
                  {"array_job", jobs.array},
                  {"merge_job", jobs.merge},
                  {"folder", jobs.folder.string()}});
  } else {
    fmt::print("sweep {}: job {} runs {} tests in {} shards, and job {} then merges them into {}\nlogs: {}\n",
               jobs.name, jobs.array, tests, slurm.shards, jobs.merge, request.store.string(), jobs.folder.string());
  }
  return Status::Fine;
}

Status run_sweep_command(const Invocation& given) {
  const Invocation invocation = whole_sweep_invocation(given);
  const workflows::SweepRequest request = sweep_request_of(invocation);
  Status status = Status::Fine;
  const workflows::SweepPlan plan = sweep_plan_of(invocation, request, status);
  // Nobody is there to read a shard's complaint, so a cluster gets only a plan with no fault.
  if (status != Status::Fine && (plan.size() == 0 || invocation.has("slurm"))) return status;
  return worse(status, (invocation.has("slurm") ? sweep_on_slurm : sweep_here)(invocation, plan, request));
}

const Registration kSweepCommand({"sweep", "[TEST...]", "Run a campaign on every GPU, into a store that it can resume",
                                  add_sweep_options, run_sweep_command});

}  // namespace
}  // namespace fenceline::cli

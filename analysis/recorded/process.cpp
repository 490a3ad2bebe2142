#include "analysis/recorded/process.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analysis/recorded/findings.h"
#include "analysis/recorded/peers.h"
#include "support/parallel.h"

namespace fenceline::recorded {
namespace {

// On both sides of each pointer, as against the launch that stands for it.
bool has_less_room(const Showing& showing) {
  for (std::size_t index = 0; index < showing.reach.size(); ++index) {
    const auto room = [](const Reach& reach) {
      return std::pair<std::int64_t, std::int64_t>(reach.anchor - reach.allocation->address,
                                                   reach.allocation->end() - reach.anchor);
    };
    const auto [own_before, own_after] = room(showing.reach[index]);
    const auto [before, after] = room(showing.whole->reach[index]);
    if (own_before < before || own_after < after) return true;
  }
  return false;
}

bool stays_in_bounds(const Showing& showing, const Survey& survey) {
  return survey.gap.empty() && std::ranges::all_of(survey.touches, [&](const Touch& touch) {
           const std::uint64_t shift = showing.shift_of(touch.buffer);
           const std::uint64_t bytes = showing.allocation_of(touch).bytes;
           return touch.bytes.ranges.front().start + shift < bytes && touch.bytes.ranges.back().end + shift <= bytes;
         });
}

void add_claims(const Showing& alone, std::vector<Case::Claim>& claims) {
  for (const Touch& touch : alone.survey->touches) {
    if (!touch.access.writes) continue;
    const Address base = alone.allocation_of(touch).address;
    for (const interpreter::Footprint::Range& range : alone.bytes_of(touch).ranges)
      claims.push_back({alone.members[0], base + range.start, base + range.end});
  }
}

// Such a variable is run with its initializer, which the program may since have overwritten.
void add_doubts_of_variables(const Launched& launch, checker::Report& report) {
  for (std::size_t index = 0; index < launch.reach.size(); ++index) {
    const Allocation& allocation = *launch.reach[index].allocation;
    if (!launch.reach[index].is_variable || !launch.lacks_steering_contents(index)) continue;
    if (std::ranges::count(report.variables_used, allocation.name) == 0) continue;
    if (std::ranges::find(launch.code->module->variables, allocation.name, &ptx::Variable::name)->initial.empty())
      continue;
    report.doubts.push_back(
        {checker::Doubt::Cause::Guess,
         fmt::format("{} can steer the kernel, and what it held was not recorded", allocation.name)});
    if (report.hazards.empty()) report.verdict = checker::Verdict::Inconclusive;
  }
}

}  // namespace

Process::Process(const std::filesystem::path& folder, Launches::IsWanted is_wanted, Wording wording)
    : wording_(std::move(wording)),
      transcript_([this](recording::Launch call) { add_launch(std::move(call)); }),
      launches_(folder, std::move(is_wanted)),
      cases_([this](const Allocation& allocation) { return wording_.name_of(allocation); }) {}

void Process::take(recording::Call call) {
  if (const auto* left_out = std::get_if<recording::Unsupported>(&call.action);
      left_out != nullptr && !unsupported_.contains(left_out->name)) {
    const std::string at = wording_.at({.site = call.site});
    unsupported_[left_out->name] = fmt::format("{}{}{} is not followed{}{}", left_out->name, at.empty() ? "" : " at ",
                                               at, left_out->reason.empty() ? "" : ": ", left_out->reason);
  }
  launches_.note(call);
  transcript_.take(std::move(call));
}

void Process::add_launch(recording::Launch call) {
  const std::vector<Operation>& operations = transcript_.operations();
  const Launched& launch =
      launches_.add(std::move(call), operations.size() - 1, operations.back().caller.device, transcript_.allocations());
  if (launch.has_unknown_copies && !launch.is_left_out) {
    unsupported_.try_emplace("multimem", fmt::format("a multimem address of {} is not followed: some of its copies are "
                                                     "in another process, or it is mapped in parts",
                                                     launch.code->name));
  }
  if (launch.can_be_checked()) show_as(showings_.emplace_back(Showing{{&launch}}), cases_.of_any_place(launch));
}

void Process::show_as(Showing& showing, int number) const {
  showing.number = number;
  showing.whole = &cases_.all()[number];
  showing.survey = nullptr;
  showing.reach = reach_of(showing.members);
}

void Process::survey(const std::vector<Showing*>& showings, const checker::Options& options) {
  std::vector<int> wanted;
  for (Showing* showing : showings) {
    const auto [known, is_new] = surveys_.try_emplace(showing->number);
    if (is_new) wanted.push_back(showing->number);
    showing->survey = &known->second;
  }
  in_parallel(
      wanted.size(),
      [&](std::size_t index) { return survey_of(cases_.all()[wanted[index]], launches_.folder(), options); },
      [&](std::size_t index, std::future<Survey>& future) { surveys_[wanted[index]] = future.get(); });
}

void Process::separate_those_out_of_bounds(const checker::Options& options) {
  std::vector<Showing*> cramped;
  for (Showing& showing : showings_) {
    if (has_less_room(showing)) cramped.push_back(&showing);
  }
  survey(cramped, options);
  for (Showing* showing : cramped) {
    if (!stays_in_bounds(*showing, *std::exchange(showing->survey, nullptr)))
      show_as(*showing, cases_.of_exactly(showing->members));
  }
}

void Process::join_peers(const timeline::Precedence& precedence, const checker::Options& options) {
  std::vector<Showing*> alone;
  for (Showing& showing : showings_) alone.push_back(&showing);
  std::vector<Showing*> joined;
  for (const std::vector<Showing*>& group : groups_of_peers(alone, transcript_, precedence)) {
    Members members;
    std::vector<Case::Claim> claims;
    for (Showing* each : group) {
      add_claims(*each, claims);
      members.push_back(std::exchange(each->members, {})[0]);
    }
    group[0]->members = members;
    show_as(*joined.emplace_back(group[0]), cases_.of_exactly(members, std::move(claims)));
  }
  survey(joined, options);
}

timeline::Waits Process::waits_of_kernels() const {
  timeline::Waits waits;
  const auto task_of = [&](const Launched& launch) { return transcript_.operations()[launch.operation].task; };
  std::map<int, int> held_for;  // by a task that holds back its dependents: what it waits for
  for (const Launched& launch : launches_.all()) {
    const int task = task_of(launch);
    const std::optional<int> prerequisite = transcript_.timeline()[task].prerequisite;
    if (!prerequisite) continue;
    if (launch.code->waits_for_grid) waits.emplace(task, timeline::Wait{{*prerequisite, true}});
    if (launch.code->holds_back_dependents) held_for[task] = *prerequisite;
    if (const auto held = held_for.extract(*prerequisite))
      waits.emplace(task, timeline::Wait{{held.mapped(), true}, true});
  }
  for (const Showing& showing : showings_) {
    for (std::size_t one = 0;
         showing.survey != nullptr && one < std::min(showing.members.size(), showing.survey->ends_after_starts.size());
         ++one) {
      for (std::size_t other = 0; other < showing.members.size(); ++other) {
        if (other != one && (showing.survey->ends_after_starts[one] >> other & 1) != 0)
          waits.emplace(task_of(*showing.members[one]), timeline::Wait{{task_of(*showing.members[other])}});
      }
    }
  }
  return waits;
}

Workload Process::work_under(const timeline::Precedence& precedence) const {
  const std::size_t count = transcript_.operations().size();
  Workload work{transcript_, precedence, std::vector<const Launched*>(count), std::vector<const Showing*>(count)};
  for (const Launched& launch : launches_.all()) work.launches[launch.operation] = &launch;
  for (const Showing& showing : showings_) {
    for (const Launched* member : showing.members) work.showings[member->operation] = &showing;
  }
  return work;
}

Conclusion Process::conclude(const checker::Options& options) {
  separate_those_out_of_bounds(options);
  timeline::Precedence precedence(transcript_.timeline(), transcript_.points(), waits_of_kernels());
  const std::vector<bool> contested = contested_in(work_under(precedence));
  const bool has_unchecked = showings_.size() < launches_.all().size();
  std::vector<Showing*> exposed;
  for (Showing& showing : showings_) {
    const bool can_meet_outsider =
        has_unchecked || std::ranges::any_of(showing.reach, &Allocation::is_seen_by_host, &Reach::allocation);
    if (contested[showing.members[0]->operation] || (can_meet_outsider && showing.members[0]->code->polls))
      exposed.push_back(&showing);
  }
  survey(exposed, options);
  join_peers(precedence, options);
  if (std::ranges::any_of(showings_, [](const Showing& each) { return each.members.empty(); }))
    precedence = {transcript_.timeline(), transcript_.points(), waits_of_kernels()};

  const Workload work = work_under(precedence);
  Conclusion conclusion{report_between(work, contested, wording_)};
  for (const auto& [name, sentence] : unsupported_)
    conclusion.between.doubts.push_back({checker::Doubt::Cause::UnknownInstruction, sentence});
  for (const Showing& showing : showings_) {
    if (showing.members.empty()) continue;
    Occurrence& occurrence = conclusion.cases[showing.number];
    if (occurrence.count++ == 0 && showing.survey != nullptr && showing.survey->hangs)
      occurrence.may_wait_for_outsider = may_wait_for_outsider(showing, work);
  }
  return conclusion;
}

checker::Report check_case(const Case& whole, const std::filesystem::path& folder, checker::Options options) {
  options.beside = whole.load(folder);
  const timeline::KernelLaunch last = std::move(options.beside.back());
  options.beside.pop_back();
  options.starts_alone = true;  // what may overlap it is judged between launches
  checker::Report report = checker::check(*last.module, last.launch, options);
  for (const Launched* member : whole.members) add_doubts_of_variables(*member, report);
  return report;
}

}  // namespace fenceline::recorded

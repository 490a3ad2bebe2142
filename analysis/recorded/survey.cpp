#include "analysis/recorded/survey.h"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "analysis/diagnose/names.h"
#include "analysis/interpreter/alike/exemplars.h"
#include "analysis/interpreter/guesses.h"
#include "analysis/race/detector.h"

namespace fenceline::recorded {
namespace {

using interpreter::Outcome;
using trace::Place;

// Up to here every block runs. Beyond it blocks that are alike are left out, which blurs which instruction it was.
constexpr std::uint64_t kStepsOfFullSurvey = 500'000;

class Surveyor {
 public:
  Surveyor(const Case& whole, const std::vector<timeline::KernelLaunch>& launches, const checker::Options& options)
      : case_(whole),
        options_(options),
        chain_({.beside = std::span(launches).first(launches.size() - 1)}, *launches.back().module,
               launches.back().launch, memory_),
        buffers_(memory_),
        names_(chain_.grids(), memory_.regions()),
        detector_({.survey = [this](const race::Record& record, Place place,
                                    std::uint64_t bytes) { note(record, place, bytes); }}),
        moorings_(chain_.moor(detector_.ordering())) {
    chain_.prepare(buffers_);
    for (std::size_t index = 0; index < whole.reach.size(); ++index) {
      const std::size_t region = trace::region_of(memory_.place_of(whole.reach[index].allocation->address));
      if (region >= memory_.regions().size()) continue;
      buffer_of_[region] = index;
      memory_.regions()[region].is_constant = false;  // or else its reads would not be told
    }
    for (std::size_t member = 0; member < launches.size(); ++member)
      detector_.ordering().mark(moorings_[member].start, member, 1);
  }

  // Both return nothing if that way has not seen all, and another might.
  std::optional<Survey> run_all(std::uint64_t most_steps) {
    const std::vector<Outcome> outcomes =
        chain_.run_side_by_side({memory_, buffers_, schedule_, limits(most_steps), &detector_, moorings_, &guesses_});
    if (most_steps < options_.most_steps && outcomes.back().steps >= most_steps) return std::nullopt;
    return conclude(outcomes);
  }

  std::optional<Survey> run_exemplars() {
    const timeline::BoundKernel& kernel = chain_.kernels().back();
    interpreter::Exemplars exemplars(kernel.program, kernel.shape);
    detector_.begin(chain_.grids().back(), moorings_.back());
    const Outcome outcome = interpreter::run(kernel.program, kernel.shape, memory_, schedule_,
                                             limits(options_.most_steps), &detector_, {}, &guesses_, &exemplars);
    if (exemplars.left_out() != 0 &&
        (exemplars.has_given_up() || !exemplars.clusters_that_meet().empty() || !add_left_out(exemplars.placements())))
      return std::nullopt;
    return conclude({outcome});
  }

 private:
  // The launch, op, buffer, whether it writes and follows the grid's wait, and the two sets of members.
  using Key = std::tuple<std::uint16_t, std::uint32_t, std::size_t, bool, bool, MemberSet, MemberSet>;
  // Whose ends come after it is known only when they have ended.
  struct Pending {
    Key key;
    race::Record record;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  interpreter::Limits limits(std::uint64_t most_steps) const {
    interpreter::Limits made{most_steps, options_.most_memory_bytes, chain_.kernels().back().occupancy};
    if (options_.on_progress)
      made.on_progress = [this](std::uint64_t, std::uint64_t) {
        options_.on_progress("finding what a launch touches");
      };
    return made;
  }

  MemberSet starts_in(const race::Frontier& past) const {
    MemberSet starts = 0;
    for (std::size_t member = 0; member < moorings_.size(); ++member)
      starts |= race::Ordering::has_mark(past, member, 1) ? MemberSet{1} << member : 0;
    return starts;
  }

  void note(const race::Record& record, Place place, std::uint64_t bytes) {
    const auto buffer = buffer_of_.find(trace::region_of(place));
    if (buffer == buffer_of_.end()) return;
    const race::Event& event = *record.event;
    const race::WarpClocks& clocks = detector_.ordering().clocks(event.seat.warp);
    const int lane = trace::first_lane(record.lanes);
    // The assembler may move a non-coherent load above the wait.
    const bool has_waited = !event.access.non_coherent && race::Ordering::follows_grid_wait(clocks, lane);
    const Key key{event.launch,
                  event.op,
                  buffer->second,
                  event.access.writes,
                  has_waited,
                  starts_in(clocks.clock_of(lane)[race::Past::Ordered]),
                  0};
    if (moorings_.size() == 1) return add({key, record, trace::offset_of(place), bytes});
    pending_.push_back({key, record, trace::offset_of(place), bytes});
  }

  void add(const Pending& access) {
    const auto [known, is_new] = touches_.try_emplace(access.key);
    if (is_new) {
      const race::Event& event = *access.record.event;
      const auto& [launch, op, buffer, writes, has_waited, starts, ends] = access.key;
      known->second = {
          launch,     buffer, event.access, event.observes(),
          has_waited, starts, ends,         names_.access(race::Side{event, trace::first_lane(access.record.lanes)})};
    }
    known->second.bytes.add(access.offset, access.bytes);
  }

  void add_pending() {
    for (Pending& access : pending_) {
      for (std::size_t member = 0; member < moorings_.size(); ++member) {
        const race::Frontier& past = detector_.ordering().past_of(moorings_[member].end);
        if (access.record.event->lanes_in(past, access.record.lanes) == access.record.lanes)
          std::get<6>(access.key) |= MemberSet{1} << member;
      }
      add(access);
    }
  }

  // The touches that made a footprint of an exemplar. Several instructions may have.
  std::vector<Touch*> touches_behind(const interpreter::Footprint& footprint) {
    std::vector<Touch*> found;
    const std::size_t buffer = buffer_of_.at(footprint.region);
    for (const interpreter::Footprint::Range& range : footprint.ranges) {
      const auto touch = std::ranges::find_if(touches_, [&](const auto& each) {
        return each.second.buffer == buffer && interpreter::manner_of(each.second.access) == footprint.manner &&
               each.second.bytes.holds(trace::offset_of(range.start), 1);
      });
      found.push_back(touch == touches_.end() ? nullptr : &touch->second);
    }
    return found;
  }

  bool add_left_out(std::span<const interpreter::Placement> placements) {
    std::map<const interpreter::Footprint*, std::vector<Touch*>> makers;
    for (const interpreter::Placement& placement : placements) {
      if (placement.has_run || !buffer_of_.contains(placement.footprint->region)) continue;
      if (placement.footprint->shift == interpreter::kLoaded) return false;
      if (!makers.contains(placement.footprint)) makers[placement.footprint] = touches_behind(*placement.footprint);
    }
    for (const interpreter::Placement& placement : placements) {
      const auto touches = makers.find(placement.footprint);
      for (std::size_t at = 0; !placement.has_run && touches != makers.end() && at < touches->second.size(); ++at) {
        const interpreter::Footprint::Range& range = placement.footprint->ranges[at];
        if (touches->second[at] == nullptr) return false;
        touches->second[at]->bytes.add(trace::offset_of(range.start + placement.amount), range.end - range.start);
      }
    }
    return true;
  }

  Survey conclude(const std::vector<Outcome>& outcomes) {
    add_pending();
    Survey survey;
    for (auto& [key, touch] : touches_) {
      touch.bytes.tidy();
      survey.touches.push_back(std::move(touch));
    }
    for (const race::Moorings& each : moorings_)
      survey.ends_after_starts.push_back(starts_in(detector_.ordering().past_of(each.end)));
    for (const Outcome& outcome : outcomes) {
      survey.hangs |= outcome.is_stuck;
      survey.is_guess |= outcome.steering_buffers != 0 && !case_.knows_what_steers();
      if (std::ranges::any_of(outcome.faults, &interpreter::Fault::stopped_threads))
        survey.gap = "some of its threads fault";
      if (!outcome.halts.empty()) survey.gap = outcome.halts[0].message;
    }
    if (survey.hangs) survey.gap = "it waits for a write from elsewhere";
    if (survey.is_guess) survey.gap = "it is steered by contents that were not recorded";
    return survey;
  }

  const Case& case_;
  const checker::Options& options_;
  interpreter::Memory memory_;
  timeline::KernelChain chain_;
  interpreter::Buffers buffers_;
  diagnose::Names names_;
  race::Detector detector_;
  std::vector<race::Moorings> moorings_;
  interpreter::Schedule schedule_;
  interpreter::Guesses guesses_;
  std::map<std::size_t, std::size_t> buffer_of_;  // by region
  std::map<Key, Touch> touches_;
  std::vector<Pending> pending_;
};

}  // namespace

Survey survey_of(const Case& whole, const std::filesystem::path& folder, const checker::Options& options) try {
  const std::vector<timeline::KernelLaunch> launches = whole.load(folder);
  const LaunchShape& shape = whole.members[0]->call.shape;
  if (shape.grid.count() > options.most_threads / std::max<std::uint64_t>(shape.block.count(), 1))
    return {.gap = "it has too many threads; raise --max-threads"};
  std::optional<Survey> found;
  if (launches.size() == 1)
    found = Surveyor(whole, launches, options).run_all(std::min(kStepsOfFullSurvey, options.most_steps));
  if (launches.size() == 1 && !found) found = Surveyor(whole, launches, options).run_exemplars();
  return found ? std::move(*found) : *Surveyor(whole, launches, options).run_all(options.most_steps);
} catch (const std::exception& error) {
  return {.gap = error.what()};
}

}  // namespace fenceline::recorded

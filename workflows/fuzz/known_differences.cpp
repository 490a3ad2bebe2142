#include "workflows/fuzz/known_differences.h"

#include <algorithm>

#include "analysis/model/model.h"
#include "workflows/fuzz/judges.h"

namespace fenceline::workflows::fuzz {
namespace {

// The model is asked again with the checker's reading. The reason holds only if no fault is left.
std::string reason_for_clean(const litmus::Test& test) {
  const model::Judgement judgement =
      model::judge_until(test, {.race = true, .hang = true, .failed_swaps_only_read = true}, kModelLimits);
  const bool is_faultless = !judgement.racy && !judgement.stuck_at && !judgement.surplus_arrival;
  return is_faultless ? "a failed compare-and-swap writes" : "";
}

}  // namespace

std::string known_difference(const litmus::Test& test, const checker::Report& report) {
  if (report.hazards.empty()) return reason_for_clean(test);
  const auto is_miscount = [](const checker::Finding& hazard) {
    return hazard.kind == checker::Kind::WrongExpectedBytes;
  };
  return std::ranges::all_of(report.hazards, is_miscount) ? "a wrong byte count that does no harm" : "";
}

}  // namespace fenceline::workflows::fuzz

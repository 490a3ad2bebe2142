// One pass over a selection of a store: the totals of each night, and every test ranked by how much it needs a look.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "results/store/selection.h"

namespace fenceline::results {

// What a result comes to, in the order of the page. results/report/page/model.js has the same list.
enum class Standing : char { Forbidden, Failed, Unjudged, Exposed, Unseen, Clean, Skipped };

inline constexpr std::size_t kStandings = 7;

using StandingCounts = std::array<std::uint64_t, kStandings>;

struct SurveyPoint {
  Id test = 0;
  Id result = 0;
  double finished = 0;
  float rate = 0;  // of the sought outcome
  int gpu = 0;
  int night = 0;
  Standing standing = Standing::Skipped;
};

// A test on one GPU.
struct SurveyCell {
  std::span<const SurveyPoint> history;  // oldest first
  // The last with a forbidden outcome, since a rare one must not hide behind a quiet night; or else the last.
  const SurveyPoint* shown = nullptr;
};

struct SurveyTest {
  Id id = 0;
  Standing standing = Standing::Skipped;  // the gravest of its cells
  std::span<const SurveyPoint> points;

  std::vector<SurveyCell> cells() const;
};

struct Survey {
  std::vector<Id> nights;  // the sweeps, oldest first
  std::vector<Gpu> gpus;
  std::map<std::pair<int, int>, StandingCounts> totals;  // by night and GPU
  std::vector<SurveyPoint> points;
  std::vector<SurveyTest> tests;  // gravest first
};

Survey survey_store(const Store& store, const Selection& selection);

}  // namespace fenceline::results

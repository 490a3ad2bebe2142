// What the checker says of an edited text, and whether the edit has brought it any nearer to being clean.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/checker/report.h"
#include "analysis/ptx/module.h"
#include "analysis/repair/draft.h"

namespace fenceline::repair {

// A glance makes only the runs that have shown hazards so far, and calls a text clean that has none in those.
enum class Effort { Glance, Whole };

// The first launch that is not clean, or else the last.
struct Trial {
  std::shared_ptr<const ptx::Module> module;
  checker::Report report;
  std::size_t launches_passed = 0;
  std::vector<std::shared_ptr<const ptx::Module>> modules;  // of each launch that was checked
  std::vector<std::string> kernels;
};

enum class Progress {
  None,
  Traded,  // the first hazard is gone, but others may be the edit's doing
  Plain,   // a hazard is gone, and the edit has made none
};

bool stops_threads(const checker::Finding& finding);
// An edit can end a race the wrong way round, by holding a reader back until its data is gone. That shows as a barrier
// which only an exit ends, or as tiles that are replaced unread. `original` is asked only if there is such a sign.
bool holds_readers_back(const checker::Report& edited, const std::function<const checker::Report&()>& original);

// A trial's hazards, in terms that edits leave alone.
class Hazards {
 public:
  // `cuda_file` is the name of the draft if it was compiled, and empty if it is the PTX itself.
  Hazards(const Trial& trial, const Draft& draft, const std::string& cuda_file);

  std::size_t launch() const { return launch_; }
  // An edit that only adds order makes no new race, though it may uncover one.
  Progress progress_since(const Hazards& before, bool only_adds) const;
  // Whether the first of `before` has given way to the same hazard in another copy of its statements.
  bool has_next_copy_of(const Hazards& before) const;
  // Whether that hazard is gone from all copies of its statements, and no other has taken its place.
  bool is_rid_of_first(const Hazards& before, bool only_adds) const;

 private:
  struct Mark {
    checker::Kind kind = checker::Kind::DataRace;
    std::pair<int, int> lines;                       // of the original
    std::pair<std::string, std::string> statements;  // in either order
    bool stops = false;

    bool is_at(const Mark& other) const { return kind == other.kind && lines == other.lines; }
    bool is_copy_of(const Mark& other) const { return kind == other.kind && statements == other.statements; }
  };

  bool has(const Mark& mark, bool (Mark::*fits)(const Mark&) const) const;

  std::size_t launch_;
  std::vector<Mark> marks_;
};

}  // namespace fenceline::repair

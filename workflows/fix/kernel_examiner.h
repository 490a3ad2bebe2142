// Checks versions of one source under its launches, for the search for a repair.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/repair/trial.h"
#include "workflows/check/file_launches.h"
#include "workflows/fix/edited_header.h"

namespace fenceline::workflows {

// If a guess leaves even the original in doubt, no edit is expected to settle that: the search is then told that a text
// is clean if it runs to its end with no hazard.
class KernelExaminer {
 public:
  // The source must outlive it.
  KernelExaminer(const KernelSource& source, const std::vector<runner::LaunchOptions>& launches,
                 checker::Options options);

  repair::Trial examine_original();
  // `edited` is the source, or one of its headers, with another text.
  repair::Trial examine_edited(const KernelSource& edited, repair::Effort effort);

  // Of a text that was found clean. An assembler too old for the original has no say.
  bool assembles(const std::string& text);
  // What keeps a text that passed from being clean, or null.
  const checker::Doubt* doubt_left_in(const std::string& text) const;

 private:
  // What the trials have taught about a launch.
  struct KnownLaunch {
    runner::LaunchOptions options;
    std::set<int> schedules{0};  // that have shown hazards
    bool needs_whole_check = false;
    std::vector<interpreter::BufferContents> witness;
    std::optional<checker::Report> original;
  };

  repair::Trial examine(const std::string& text, DeviceCodeCache& cache, repair::Effort effort,
                        const HeaderMirror* mirror = nullptr);
  checker::Report check_whole(Kernel kernel, KnownLaunch& launch);
  const checker::Report& original_under(KnownLaunch& launch);
  bool original_is_in_doubt();

  const KernelSource& source_;
  DeviceCodeCache original_;
  std::vector<KnownLaunch> launches_;
  checker::Options options_;
  std::optional<HeaderMirror> mirror_;
  std::optional<bool> original_is_in_doubt_;
  std::map<std::string, std::string> clean_ptx_;       // by the text that it was compiled from
  std::map<std::string, checker::Doubt> doubts_left_;  // by text

  // A text that passes a glance is checked next, and is not compiled again for that.
  KernelSource last_edited_;
  KernelSource last_compiled_;
  std::optional<DeviceCodeCache> last_code_;
};

}  // namespace fenceline::workflows

// What `check` learnt of one input, over all its launches. Every report format reads this.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/checker/report.h"
#include "results/check/coverage.h"

namespace fenceline::results {

// A finding with no line number or kernel name in it.
struct Fingerprint {
  std::string accesses;   // the kind, the two opcodes and the state space
  std::string code;       // a hash of the kernel's sequence of memory instructions
  std::string place;      // which of the instructions with those opcodes they are
  std::string addresses;  // a hash of how their addresses are computed; empty for a litmus test
};

struct CheckedLaunch {
  std::string options;         // that check the launch again; empty for a litmus test
  checker::Report report;      // its findings are moved to the file's lists
  bool stopped_early = false;  // at the most hazards that are collected, so there may be more
};

struct FileFinding {
  checker::Finding finding;
  Fingerprint fingerprint;
  std::size_t launch = 0;        // the first that showed it
  bool known = false;            // the baseline has it, or a comment accepts it
  std::string accepted_because;  // the reason in that comment
};

struct CheckedFile {
  enum class Language { Ptx, Cuda, Litmus, Recorded };

  struct Failure {
    std::string message;
    bool is_bad_input = true;  // or else a tool is missing
  };

  std::string file;
  Language language = Language::Ptx;
  std::vector<CheckedLaunch> launches;
  std::vector<int> entry_lines;  // the lines of the launch file that applied
  std::vector<FileFinding> hazards;
  std::vector<FileFinding> notes;
  std::optional<Failure> failure;  // launches before it still count
  double seconds = 0;
  std::vector<SourcePosition> unused_suppressions;
  std::optional<std::vector<CoveredSite>> coverage;  // if it was asked for

  checker::Verdict verdict() const;
  std::size_t new_hazards() const;
  // Whether all of every launch was examined.
  bool is_complete() const;
  const std::string& kernel_of(const FileFinding& finding) const { return launches[finding.launch].report.kernel; }
  // The line of the input itself: in PTX, the PTX line, whatever its .loc says.
  const SourcePosition& position_of(const checker::Site& site) const;
};

// "thread 5 of block (1,0,0)", or "P1".
std::string describe(const checker::ThreadId& thread);
// "copy (cp.async.ca.shared.global) by thread 5 of block 0".
std::string describe(const checker::Access& access);
// "shared row, bytes 0 to 3".
std::string describe(const checker::Bytes& bytes);
std::string_view to_string(checker::Role role);
std::string_view to_string(checker::RepairTrial trial);

}  // namespace fenceline::results

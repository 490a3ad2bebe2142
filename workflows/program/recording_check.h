// Judges a recording, which may still be growing.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "analysis/recorded/process.h"
#include "analysis/recording/manifest.h"
#include "analysis/recording/reader.h"
#include "results/check/checked_program.h"
#include "workflows/check/check_inputs.h"
#include "workflows/program/call_sites.h"
#include "workflows/program/case_checks.h"
#include "workflows/program/faulty_launch.h"

namespace fenceline::workflows {

struct ProgramReport {
  results::CheckedProgram checked;
  std::vector<KeptLaunch> kept;
};

class RecordingCheck {
 public:
  enum class Origin { Earlier, BeingMade, BeingMadeToKeep };

  // `settings.launches.command_line.kernel` is a pattern for the kernels to check. All throw InputError.
  RecordingCheck(const std::filesystem::path& folder, Origin origin, const CheckSettings& settings, unsigned jobs);

  // Takes in some more calls, and starts their checks. False if there were none.
  bool read_on(bool is_complete);
  // Reads the rest, and waits for all checks.
  ProgramReport conclude(const recording::Manifest& manifest, bool keeps_faulty_launches);

 private:
  struct Source {
    explicit Source(const std::filesystem::path& file) : reader(file) {}

    recording::Reader reader;
    std::unique_ptr<recorded::Process> process;
    std::size_t started = 0;            // cases
    std::set<std::uint32_t> looked_up;  // call sites
  };

  Source& source_of(const std::filesystem::path& file);
  void take(Source& source, recording::Call call);
  void start_checks(Source& source);
  results::DistinctLaunch report_of(const recorded::Process& process, const recorded::Case& whole,
                                    bool may_wait_for_outsider);
  void add_between(results::CheckedProgram& program, std::vector<checker::Report> reports) const;
  void count_launches(results::CheckedProgram& program) const;
  std::vector<std::string> reasons_against(const results::CheckedProgram& program,
                                           const recording::Manifest& manifest) const;

  std::filesystem::path folder_;
  Origin origin_;
  const CheckSettings& settings_;
  CallSites sites_;
  std::map<std::filesystem::path, Source> sources_;
  CaseChecks checks_;  // it reads the processes, so it ends first
};

}  // namespace fenceline::workflows

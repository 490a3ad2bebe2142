// `check` for a program, or for its recording. An interruption ends either early, with what was found until then.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "workflows/program/recording_check.h"

namespace fenceline::workflows {

struct ProgramSettings {
  CheckSettings check;
  unsigned jobs = 1;
  bool keeps_faulty_launches = false;  // they need the recording's folder
};

struct ProgramRun {
  std::vector<std::string> words;
  std::filesystem::path folder;  // for the recording
  bool keeps_recording = false;
  std::optional<bool> is_simulated;  // by default, if there is no GPU
  std::optional<double> most_seconds;
  bool prints_to_standard_error = false;
};

// Both throw InputError or Unavailable, and leave no thread behind.
ProgramReport check_program(const ProgramRun& run, const ProgramSettings& settings);
ProgramReport check_recording(const std::filesystem::path& folder, const ProgramSettings& settings);

}  // namespace fenceline::workflows

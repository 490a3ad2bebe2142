// The file that makes a folder a recording, and says what was run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fenceline::recording {

struct Manifest {
  std::string program;
  bool is_simulated = false;
  std::optional<int> status;  // once it has ended; 128 plus the signal, if one ended it
  std::string stopped_by;     // "SIGINT" or "--timeout", if it was not left to end
};

bool is_recording(const std::filesystem::path& folder);

// All three throw InputError. The first takes a folder that is new or empty, or replaces the recording in it.
void start_recording(const std::filesystem::path& folder, const Manifest& manifest);
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);
Manifest read_manifest(const std::filesystem::path& folder);

}  // namespace fenceline::recording

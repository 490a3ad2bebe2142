// The file of a baseline: versioned JSON with one finding a line. Each command has its own keys for a finding.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace fenceline::results {

// Throws InputError, also if `take` asks a finding for a key or a type that it lacks.
void read_baseline_file(const std::filesystem::path& path, const std::function<void(const nlohmann::json&)>& take);

// Throws InputError if writing a baseline there would destroy something else.
void require_replaceable(const std::filesystem::path& path);

std::string baseline_file_text(const std::vector<nlohmann::ordered_json>& findings);

}  // namespace fenceline::results

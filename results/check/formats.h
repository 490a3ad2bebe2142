// The four forms of `check`'s report.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "results/check/checked_file.h"

namespace fenceline::results {

inline constexpr std::string_view kUnusedSuppression =
    "this comment suppresses no finding; remove it, or correct its kind";

// "1 hazard", "2 launches".
std::string counted(std::size_t count, std::string_view noun);

// Compiler-style diagnostics, then the verdict and what it covers. A failure is left to the caller.
std::string check_text(const CheckedFile& file);
std::string check_summary(const std::vector<CheckedFile>& files);

nlohmann::ordered_json check_record(const CheckedFile& file);

// SARIF 2.1.0.
std::string sarif_document(const std::vector<CheckedFile>& files);

std::string junit_document(const std::vector<CheckedFile>& files);

}  // namespace fenceline::results

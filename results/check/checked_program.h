// What `check` learnt of a whole program, and its reports.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "results/check/baseline.h"
#include "results/check/checked_file.h"

namespace fenceline::results {

struct DistinctLaunch {
  CheckedFile file;  // with one launch, or a failure
  std::string kernel;
  std::uint64_t occurrences = 0;
};

struct UncheckedKernel {
  std::string kernel;  // mangled
  std::string library;
  std::uint64_t launches = 0;
  bool known = false;  // the baseline has it
};

struct CheckedProgram {
  std::string program;
  bool is_simulated = false;
  std::optional<int> status;
  std::uint64_t launches = 0;  // all that it made
  std::uint64_t left_out = 0;  // by --kernel
  std::vector<DistinctLaunch> distinct;
  CheckedFile between;
  std::vector<UncheckedKernel> unchecked;
  std::vector<std::string> reasons;  // against a verdict, other than the above

  checker::Verdict verdict() const;
  std::size_t new_hazards() const;
  bool is_complete() const;
};

// One for each kernel, in which nothing is said twice; then the order between launches; then, if there are any, the
// other reasons against a verdict.
std::vector<CheckedFile> files_of(const CheckedProgram& program);

// A baseline also lists the kernels that cannot be checked.
std::string baseline_text(const CheckedProgram& program);
std::size_t mark_known(CheckedProgram& program, std::vector<KnownFinding> baseline);

std::string check_text(const CheckedProgram& program);
nlohmann::ordered_json check_record(const DistinctLaunch& launch);
nlohmann::ordered_json check_record(const CheckedProgram& program);

}  // namespace fenceline::results

// Sets the judges against each other on mutated programs, in a worker, so that a crash is a finding like any other.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/families/families.h"
#include "workflows/fuzz/judges.h"
#include "workflows/fuzz/kernel_hearing.h"

namespace fenceline::workflows::fuzz {

struct Options {
  double seconds = 60;
  std::optional<std::uint64_t> programs;  // instead of a time
  std::uint64_t seed = 1;
  std::filesystem::path folder;
  std::optional<generator::Family> family;
  bool of_kernels = false;  // in place of litmus tests
  std::optional<int> gpu;
  std::vector<std::string>
      given;  // printed tests, or names of kernels; if there are any, only these are judged, thoroughly
  std::size_t most_findings = 20;
  std::function<Judges()> judges = software_judges;
  std::function<KernelJudges()> kernel_judges = software_kernel_judges;
};

struct Finding {
  std::string kind;
  std::string detail;
  std::string text;  // the shrunken test
  std::size_t instructions = 0;
  std::filesystem::path file;
  std::string replayed_as;  // the argument of `fuzz` that judges it again
};

struct Totals {
  std::uint64_t programs = 0;
  std::size_t findings = 0;
  std::size_t corpus = 0;
  double seconds = 0;
  std::map<std::string, std::uint64_t> tallies;  // as Hearing names them
};

struct Listener {
  std::function<void(const Finding&)> found;  // once for each test up to symmetry
  std::function<void(const Totals&)> progress;
};

// The process must not have opened the driver.
Totals run(const Options& options, const Listener& listener);

}  // namespace fenceline::workflows::fuzz

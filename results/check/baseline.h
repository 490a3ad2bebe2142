// Known findings, so that a gate fails only on new ones.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/baseline_file.h"
#include "results/check/checked_file.h"

namespace fenceline::results {

struct KnownFinding {
  Fingerprint fingerprint;
  std::string file;  // with no folder
  std::string kernel;
  std::string statements;  // a hash of the two accesses' lines of CUDA C++; for PTX, of their variable and addresses
};

// Throws InputError.
std::vector<KnownFinding> read_baseline(const std::filesystem::path& path);
// Of the hazards, and of those `entries`.
std::string baseline_text(const std::vector<CheckedFile>& files, std::vector<KnownFinding> entries = {});

// Each entry covers one hazard: the same accesses at the same place in the same code, under any name; or, once the
// code has changed, the same statements in a file or kernel of the same name. Returns how many entries covered none.
std::size_t mark_known(std::vector<CheckedFile>& files, std::vector<KnownFinding> baseline);

}  // namespace fenceline::results

// Where in its own source a recorded program made its calls.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "workflows/program/debug_lines.h"

namespace fenceline::workflows {

class CallSites {
 public:
  // A recording that is being made looks in the program's files. Any other has what was found then.
  // Throws InputError.
  CallSites(std::filesystem::path folder, bool is_being_made);

  // Its frames on the host are those of a stub.
  void add_kernel(const std::string& mangled);
  // Without the frames of CUDA and of the C++ library.
  std::vector<recording::Frame> own_frames(const std::vector<recording::Frame>& frames);
  // Keeps in the recording all that has been looked up.
  void save() const;

 private:
  const std::vector<recording::Frame>& resolved(const recording::Frame& frame);
  bool is_own(const recording::Frame& frame) const;

  std::filesystem::path folder_;
  bool is_being_made_;
  DebugLines lines_;
  std::map<std::pair<std::string, std::uint64_t>, std::vector<recording::Frame>> known_;
  std::set<std::string> mangled_kernels_;
  std::set<std::string> kernels_;
};

}  // namespace fenceline::workflows

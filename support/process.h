// Runs another program, with no shell between: its words stay as they are.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline {

struct ProcessResult {
  int status = 0;  // 128 plus the signal, if one ended it
  bool timed_out = false;
  std::string out;
  std::string err;
};

// `environment` holds NAME=VALUE settings on top of ours. Throws Unavailable if the program cannot be started.
ProcessResult run_process(const std::vector<std::string>& words, double most_seconds = 300,
                          const std::vector<std::string>& environment = {});

// Runs `work` in a forked child, for a library that may crash or hang. What it throws is status 1 and `err`.
ProcessResult run_forked(const std::function<void()>& work, double most_seconds);

// Looks on PATH, then in the CUDA toolkit (CUDA_HOME, CUDA_PATH, /usr/local/cuda).
std::optional<std::filesystem::path> find_program(std::string_view name);

// The word as a POSIX shell must be given it, for commands that we print.
std::string shell_quoted(std::string_view word);

}  // namespace fenceline

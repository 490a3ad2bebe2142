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

// A program that shares our standard streams, and runs while we work. If it outlives this, it is killed.
class AttachedProcess {
 public:
  // `environment` is as above. Throws InputError if it cannot be started.
  AttachedProcess(const std::vector<std::string>& words, const std::vector<std::string>& environment,
                  bool prints_to_standard_error);
  AttachedProcess(const AttachedProcess&) = delete;
  AttachedProcess& operator=(const AttachedProcess&) = delete;
  ~AttachedProcess();

  // None while it runs.
  std::optional<int> status();
  // SIGKILL also reaches its descendants.
  void send(int signal);

 private:
  int id_ = 0;
  std::optional<int> status_;
};

// Looks on PATH, then in the CUDA toolkit (CUDA_HOME, CUDA_PATH, /usr/local/cuda).
std::optional<std::filesystem::path> find_program(std::string_view name);

// The word as a POSIX shell must be given it, for commands that we print.
std::string shell_quoted(std::string_view word);

}  // namespace fenceline

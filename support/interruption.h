// What Ctrl-C, a hang-up or a scheduler's SIGTERM must not leave behind.
#pragma once

#include <array>
#include <csignal>
#include <filesystem>

namespace fenceline {

// From now on these signals remove the files below, and then end the process as they would have.
void tidy_up_when_interrupted();

// While one lives, these signals are only noted, so that work can be wound up.
class HeldInterruptions {
 public:
  HeldInterruptions();
  HeldInterruptions(const HeldInterruptions&) = delete;
  HeldInterruptions& operator=(const HeldInterruptions&) = delete;
  ~HeldInterruptions();

  // The last to come, or 0.
  static int signal();
  // If so, our children have had it too.
  static bool came_from_terminal();

 private:
  static constexpr std::array<int, 3> kSignals{SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, kSignals.size()> before_{};
};

// Removes the file when it goes out of scope, or when this process is interrupted before that.
class TransientFile {
 public:
  explicit TransientFile(std::filesystem::path path);
  TransientFile(const TransientFile&) = delete;
  TransientFile& operator=(const TransientFile&) = delete;
  ~TransientFile();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace fenceline

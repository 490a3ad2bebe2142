#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/stopwatch.h"

namespace fenceline {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

std::vector<char*> environment_with(const std::vector<std::string>& settings) {
  std::vector<char*> all = pointers_to(settings);
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view name(*inherited, std::strcspn(*inherited, "=") + 1);
    const auto overrides = [&](const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(settings, overrides)) all.push_back(*inherited);
  }
  all.push_back(nullptr);
  return all;
}

// A compiler driver or a wrapper script has children of its own. A process group would take them out of Ctrl-C's reach.
void kill_with_descendants(pid_t process) {
  kill(process, SIGSTOP);
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task", ignored)) {
    std::ifstream children(task.path() / "children");
    for (pid_t child = 0; children >> child;) kill_with_descendants(child);
  }
  kill(process, SIGKILL);
}

ProcessResult await_process(pid_t child, double most_seconds, const std::filesystem::path& out,
                            const std::filesystem::path& err) {
  ProcessResult result;
  int status = 0;
  for (const Stopwatch watch; waitpid(child, &status, WNOHANG) == 0; usleep(1000)) {
    result.timed_out = watch.seconds() > most_seconds;
    if (result.timed_out) kill_with_descendants(child);
  }
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (std::error_code ignored; !std::filesystem::exists(err, ignored)) return result;
  result.out = read_bytes(out, std::numeric_limits<std::size_t>::max());
  result.err = read_bytes(err, std::numeric_limits<std::size_t>::max());
  return result;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& words, double most_seconds,
                          const std::vector<std::string>& environment) {
  const TemporaryFolder folder;
  const std::filesystem::path out = folder.path() / "out";
  const std::filesystem::path err = folder.path() / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<char*> arguments = pointers_to(words);
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environment_with(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Unavailable("cannot start " + words[0] + " (" + std::strerror(failure) + ")");

  return await_process(child, most_seconds, out, err);
}

ProcessResult run_forked(const std::function<void()>& work, double most_seconds) {
  const TemporaryFolder folder;
  const std::filesystem::path out = folder.path() / "out";
  const std::filesystem::path err = folder.path() / "err";
  const pid_t child = fork();
  if (child < 0) throw Unavailable(std::string("cannot start a process (") + std::strerror(errno) + ")");
  if (child > 0) return await_process(child, most_seconds, out, err);
  dup2(creat(out.c_str(), 0600), STDOUT_FILENO);
  dup2(creat(err.c_str(), 0600), STDERR_FILENO);
  try {
    work();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "%s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

std::optional<std::filesystem::path> find_program(std::string_view name) {
  std::vector<std::filesystem::path> folders;
  const char* path = std::getenv("PATH");
  std::istringstream entries(path != nullptr ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');) folders.emplace_back(entry);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* toolkit = std::getenv(variable)) folders.push_back(std::filesystem::path(toolkit) / "bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  for (const std::filesystem::path& folder : folders) {
    if (!folder.empty() && access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("+-_./=,:@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace fenceline

#define BOOST_POSIX_HAS_VFORK 1  // Boost.Process does not find it in glibc by itself

#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/posix.hpp>
#include <boost/process/search_path.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace fenceline {
namespace {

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

int status_as_shell_has_it(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

std::vector<char*> as_c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

ProcessResult await_process(pid_t child, double most_seconds, const std::filesystem::path& out,
                            const std::filesystem::path& err) {
  ProcessResult result;
  int status = 0;
  for (const Stopwatch watch; waitpid(child, &status, WNOHANG) == 0; usleep(1000)) {
    result.timed_out = watch.seconds() > most_seconds;
    if (result.timed_out) kill_with_descendants(child);
  }
  result.status = status_as_shell_has_it(status);
  if (std::error_code ignored; !std::filesystem::exists(err, ignored)) return result;
  result.out = read_bytes(out, std::numeric_limits<std::size_t>::max());
  result.err = read_bytes(err, std::numeric_limits<std::size_t>::max());
  return result;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& words, double most_seconds,
                          const std::vector<std::string>& environment) {
  namespace bp = boost::process;
  const TemporaryFolder folder;
  const std::string out = folder.path() / "out";
  const std::string err = folder.path() / "err";
  bp::environment variables = boost::this_process::environment();
  for (const std::string& setting : environment) {
    // Boost's operator[] reads past the end of each variable that is shorter than the name sought.
    variables.set(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  }
  const std::string program = contains(words[0], "/") ? words[0] : bp::search_path(words[0]).string();
  // Given no program, it would run the first argument.
  if (program.empty()) throw Unavailable("cannot start " + words[0] + " (" + std::strerror(ENOENT) + ")");
  // Boost takes the address of each argument's first character, so an empty one is given its terminator.
  std::vector<std::string> arguments(words.begin() + 1, words.end());
  std::ranges::replace(arguments, std::string(), std::string(1, '\0'));
  try {
    // A plain fork would wait on a pipe, which a child that another thread forks could hold open.
    bp::child child(bp::exe = program, bp::args = arguments, variables, (bp::std_in < bp::null), (bp::std_out > out),
                    (bp::std_err > err), bp::posix::use_vfork);
    child.detach();  // its own timed wait takes over SIGCHLD, and it kills no descendants
    return await_process(child.id(), most_seconds, out, err);
  } catch (const bp::process_error& error) {
    throw Unavailable("cannot start " + words[0] + " (" + error.code().message() + ")");
  }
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

AttachedProcess::AttachedProcess(const std::vector<std::string>& words, const std::vector<std::string>& environment,
                                 bool prints_to_standard_error) {
  std::vector<std::string> variables = environment;
  for (char** each = environ; *each != nullptr; ++each) {
    const auto replaces_it = [&](const std::string& setting) {
      return std::string_view(*each).starts_with(setting.substr(0, setting.find('=') + 1));
    };
    if (std::ranges::none_of(environment, replaces_it)) variables.emplace_back(*each);
  }
  std::vector<std::string> arguments = words;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (prints_to_standard_error) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // We ignore this signal, and the program would inherit that.
  const auto ours = std::signal(SIGXFSZ, SIG_DFL);
  const int error = posix_spawnp(&id_, words[0].c_str(), &actions, nullptr, as_c_strings(arguments).data(),
                                 as_c_strings(variables).data());
  std::signal(SIGXFSZ, ours);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return;
  const bool is_here = !contains(words[0], "/") && access(words[0].c_str(), X_OK) == 0;
  throw InputError("cannot start " + words[0] + " (" + std::strerror(error) + "); " +
                   (is_here ? "write ./" + words[0] : "give the path of a program"));
}

AttachedProcess::~AttachedProcess() {
  send(SIGKILL);
  if (!status_) waitpid(id_, nullptr, 0);
}

std::optional<int> AttachedProcess::status() {
  if (int raw = 0; !status_ && waitpid(id_, &raw, WNOHANG) != 0) status_ = status_as_shell_has_it(raw);
  return status_;
}

void AttachedProcess::send(int signal) {
  if (status()) return;
  if (signal == SIGKILL) return kill_with_descendants(id_);
  kill(id_, signal);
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

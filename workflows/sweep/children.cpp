#include "workflows/sweep/children.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

// Hundreds of records, so that a GPU goes on while its parent waits for the disk or for a lock.
constexpr int kLanePipeBytes = 1 << 20;

[[noreturn]] void serve_lines(pid_t parent, int pipe, const std::function<void(const LineChildren::Send&)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  std::FILE* stream = fdopen(pipe, "w");
  try {
    work([&](const std::string& line) {
      fmt::print(stream, "{}\n", line);
      std::fflush(stream);
    });
  } catch (...) {
    _exit(1);  // unwinding would close the parent's store
  }
  _exit(0);
}

}  // namespace

LineChildren::~LineChildren() {
  for (const Child& child : children_) {
    kill(child.process, SIGKILL);
    waitpid(child.process, nullptr, 0);
    if (child.pipe >= 0) close(child.pipe);
  }
}

void LineChildren::start(const std::function<void(const Send& send)>& work) {
  std::array<int, 2> ends{};
  const pid_t parent = getpid();
  std::fflush(nullptr);
  const pid_t process = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (process < 0) throw Unavailable(fmt::format("cannot start a process for a device ({})", std::strerror(errno)));
  close(ends[process == 0 ? 0 : 1]);
  if (process == 0) serve_lines(parent, ends[1], work);
  fcntl(ends[0], F_SETPIPE_SZ, kLanePipeBytes);
  children_.push_back({process, ends[0]});
}

std::vector<LineChildren::Line> LineChildren::receive(double seconds) {
  std::vector<pollfd> waiting;
  waiting.reserve(children_.size());
  for (const Child& child : children_) waiting.push_back({child.pipe, POLLIN, 0});
  std::vector<Line> lines;
  if (poll(waiting.data(), waiting.size(), static_cast<int>(std::max(seconds, 0.0) * 1000)) <= 0) return lines;
  std::string chunk(kLanePipeBytes, '\0');
  for (std::size_t index = 0; index < children_.size(); ++index) {
    if (waiting[index].revents == 0) continue;
    Child& child = children_[index];
    const ssize_t got = read(child.pipe, chunk.data(), chunk.size());
    if (got == 0 || (got < 0 && errno != EINTR)) close(std::exchange(child.pipe, -1));
    const std::string text = child.unfinished + chunk.substr(0, std::max<ssize_t>(got, 0));
    std::vector<std::string_view> parts = split(text, '\n');
    child.unfinished = parts.back();
    parts.pop_back();
    for (const std::string_view part : parts) lines.push_back({index, std::string(part)});
  }
  return lines;
}

bool LineChildren::any_open() const {
  return std::ranges::any_of(children_, [](const Child& child) { return child.pipe >= 0; });
}

}  // namespace fenceline::workflows

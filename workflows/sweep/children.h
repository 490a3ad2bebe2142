// Child processes that each send lines to their parent, and that never outlive it.
// A lane is a process and not a thread, since it forks workers of its own.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::workflows {

class LineChildren {
 public:
  using Send = std::function<void(std::string line)>;

  struct Line {
    std::size_t child = 0;  // in the order that they were started
    std::string text;
  };

  LineChildren() = default;
  LineChildren(const LineChildren&) = delete;
  LineChildren& operator=(const LineChildren&) = delete;
  ~LineChildren();

  // `work` runs in the child. Throws Unavailable.
  void start(const std::function<void(const Send& send)>& work);

  // Waits up to `seconds` for one to write, and gives every whole line that has come.
  std::vector<Line> receive(double seconds);

  // Whether any may still send.
  bool any_open() const;

 private:
  struct Child {
    pid_t process = 0;
    int pipe = -1;
    std::string unfinished;
  };

  std::vector<Child> children_;
};

}  // namespace fenceline::workflows

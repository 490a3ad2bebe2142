// The critical cycles of two to four threads (Shasha and Snir; the nicknames are those of herd's literature).
#pragma once

#include <string>
#include <vector>

namespace fenceline::generator {

// A thread's last access and the next thread's first one conflict; a thread's two accesses are to different locations.
struct Shape {
  std::string name;                  // "MP", or the threads between dots for a shape with no nickname
  std::vector<std::string> threads;  // "WW", "RR"
};

// Each once up to rotation, fewest threads first.
const std::vector<Shape>& critical_cycles();

}  // namespace fenceline::generator

// Runs the scalar PTX of host tests on the mock's memory, which is the process's own: integer arithmetic, branches,
// and global loads, stores and atomics. A module with anything else is refused.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fenceline::mock {

struct Kernel {
  // Slots hold registers, parameters and constants alike.
  struct Instruction {
    std::string name;  // "setp"
    std::string mode;  // the comparison or the atomic's operation
    bool wide = false;
    bool is_signed = false;
    bool is_parameter = false;
    int guard = -1;
    bool guard_value = true;
    std::vector<int> operands;  // an address takes two: its base, then its offset
    std::string label;
  };

  std::vector<Instruction> code;
  std::map<std::string, std::size_t> labels;
  std::map<std::string, int> slots{{"%tid.x", 0}, {"%ctaid.x", 1}, {"%globaltimer_lo", 2}};
  std::vector<std::pair<int, std::size_t>> parameters;  // slot and bytes
};

// Throws std::runtime_error, naming what the mock does not run.
std::map<std::string, Kernel> parse_module(const std::string& ptx);

class Grid {
 public:
  Grid(const Kernel& kernel, unsigned blocks, unsigned threads, void** arguments);

  // Runs each thread for a few instructions. `reach` turns an address into memory, or throws.
  void step(std::uint32_t nanoseconds, bool prerequisite_done, const std::function<void*(std::uint64_t)>& reach);
  bool has_ended() const { return threads_.empty(); }

 private:
  struct Thread {
    std::size_t next = 0;
    std::vector<std::uint64_t> slots;
  };

  const Kernel& kernel_;
  std::vector<Thread> threads_;
};

}  // namespace fenceline::mock

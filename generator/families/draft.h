// A test under construction, as text: families read like the tests they write, and the parser checks the result.
#pragma once

#include <string>
#include <vector>

#include "litmus/test.h"

namespace fenceline::generator {

struct DraftThread {
  litmus::Placement placement;
  std::vector<std::string> cells;
  std::vector<std::string> tail;  // cells that end the thread, the last added first
  int registers = 0;

  void add(const std::vector<std::string>& more) { cells.insert(cells.end(), more.begin(), more.end()); }
  std::string new_register() { return "r" + std::to_string(registers++); }
};

struct Draft {
  std::string description;
  std::vector<std::string> declarations;
  std::vector<DraftThread> threads;
  std::vector<std::string> condition;  // all of these at once

  // Throws InputError if the choices do not go together.
  litmus::Test finish(const std::string& name) const;
};

}  // namespace fenceline::generator

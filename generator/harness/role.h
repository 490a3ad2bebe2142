// One thread of a test as PTX, for one instance or for a batch of them in step.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "generator/harness/layout.h"
#include "generator/harness/ptx_text.h"

namespace fenceline::harness {

// Strings are registers or constants of the surrounding kernel.
struct RoleContext {
  int thread = 0;
  int batch = 1;
  // Writes and returns the address of a location for one instance of the batch, as OperandNames wants it.
  std::function<std::string(int location, int element)> address;
  std::function<std::string(int location, const std::string& address)> tensor_operand;
  std::string teams = "1";
  // A zero that the assembler cannot see through, which stops it from merging accesses and dropping dependencies.
  // Empty for code that no assembler will see.
  std::string zero;
  std::string spin_limit;                 // empty: spins have no bound
  std::string companion;                  // a predicate: this is one of the three warps that only make up a warpgroup
  bool source_lines = false;              // write `.loc 1 LINE COLUMN`
  std::function<void(int index)> before;  // if set, writes what comes before each instruction
};

struct RoleResult {
  std::vector<std::map<int, std::string>> registers;  // by instance of the batch, then by number
  std::vector<std::string> loaded;                    // must be used, or the assembler drops the loads
  std::string gave_up;                                // a predicate, if there is a bounded spin
};

// Writes the role, then waits for its copies and wgmmas. A spin that reaches its bound falls out of its loop,
// so that the role still comes to the barriers after it.
RoleResult write_role(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context);

// Repeats `poll`, which sets `done`, until then; or, with a `limit`, until that many polls, and then sets `gave_up`.
void write_poll(PtxText& text, const std::string& poll, const std::string& done, const std::string& limit,
                const std::string& gave_up);

}  // namespace fenceline::harness

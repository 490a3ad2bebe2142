// The ways in which people write a test's instructions in CUDA C++ and HIP.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/lifting/architecture.h"
#include "litmus/test.h"

namespace fenceline::spelling {

enum class Atomics { AtomicRef, Legacy, NvBuiltins, GnuBuiltins, ScopedBuiltins, HipBuiltins };
// How copies and barriers are written. What a style has no words for is inline PTX.
enum class Style { Plain, Pipeline, Intrinsics, Groups, LoadsToLds };

struct Spelling {
  std::string name;
  Atomics atomics = Atomics::AtomicRef;
  Style style = Style::Plain;
  bool amd = false;
  bool seq_cst = false;  // every atomic has the default order, whatever the test says

  // The CUDA toolkit's, which clang does not need otherwise.
  bool needs_headers() const { return atomics == Atomics::AtomicRef || (style != Style::Plain && !amd); }
};

const std::vector<Spelling>& spellings_for(const lifting::Architecture& architecture);

// Whether the spelling has anything to show that a plainer one does not.
bool is_relevant(const Spelling& spelling, const litmus::Test& test);

// The test as this spelling says it, one instruction a statement: `volatile` and __threadfence are not a release
// store, and the source is judged by what it says. Throws Unsupported, with the reason.
litmus::Test as_spelled(const Spelling& spelling, const lifting::Architecture& architecture, litmus::Test test);

// C++ expressions for an instruction's operands. The last three are pointers.
struct Operands {
  std::string result;  // an int variable
  std::vector<std::string> values;
  std::string location;
  std::string source;
  std::string mbarrier;
};

// One statement, with its semicolon; empty if it takes none. Not for labels, jumps, moves or arithmetic.
// Throws Unsupported.
std::string statement(const Spelling& spelling, const litmus::Test& test, int thread, int index,
                      const Operands& operands);

// The same in clang's HIP builtins, which need no header. A load to LDS takes the address of the wavefront's first
// slot as its `location`, and each lane's word lands that many words further on.
std::string hip_statement(const litmus::Test& test, int thread, int index, const Operands& operands);

// What a file of this spelling's kernels starts with. It fails to compile, with kLacksSpelling in the message,
// under a compiler that has no such spelling.
std::string preamble(const Spelling& spelling);
inline constexpr std::string_view kLacksSpelling = "this compiler lacks";

// The part of `statement` for loads, stores, atomics and fences.
std::string access_statement(const Spelling& spelling, const litmus::Instruction& instruction,
                             const Operands& operands);

}  // namespace fenceline::spelling

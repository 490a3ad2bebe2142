// Compiled kernels, read back as the threads of a litmus test.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/lifting/architecture.h"
#include "analysis/lifting/signature.h"
#include "litmus/test.h"

namespace fenceline::lifting {

// AMD's counters of unfinished operations: vmcnt, lgkmcnt and vscnt.
enum class Counter { Vector, Lds, VectorStore, None };
inline constexpr int kCounters = 3;
inline constexpr int kNoWait = -1;

// What an AMD instruction does that a litmus instruction cannot say. Waits and cache controls are lifted as fences
// with no order of their own.
struct AmdEffect {
  Counter counter = Counter::None;
  std::array<int, kCounters> leaves = {kNoWait, kNoWait, kNoWait};  // how many lifted operations a wait leaves
  litmus::Scope writes_back = litmus::Scope::None;
  unsigned invalidates = 0;  // a bit for each level of cache, nearest first
  bool is_scalar = false;    // a load through the scalar cache, which nothing invalidates
};

// The machine instruction behind a lifted one.
struct Origin {
  std::string text;
  AmdEffect effect;
  int id = 0;  // PTX: its offset in the text
  int block =
      0;  // PTX: the same for instructions of the kernel with no label between them; 0 in a function that it calls
};

// In `code`, a location is an index into the signature's parameters and then its shared arrays, and register k is
// its k-th result.
struct LiftedKernel {
  std::string listing;   // as the compiler wrote it, less directives and comments
  std::string obstacle;  // why it could not be lifted; `code` is then empty
  std::string remark;    // a fault that no ordering explains
  std::vector<litmus::Instruction> code;
  std::vector<Origin> origins;
  int globals = 0;                 // how many of the locations are parameters
  bool splits_workgroups = false;  // AMD: a workgroup's wavefronts may have different first-level caches
};

// One for each signature. Output that cannot be read at all gives each an obstacle.
std::vector<LiftedKernel> lift(const std::string& output, const Architecture& architecture,
                               const std::vector<Signature>& signatures);
std::vector<LiftedKernel> lift_ptx(const std::string& output, const std::vector<Signature>& signatures);
std::vector<LiftedKernel> lift_amd(const std::string& output, Isa isa, const std::vector<Signature>& signatures);

// `source` with each thread's code replaced by its kernel's.
litmus::Test lifted_test(litmus::Test source, const std::vector<Signature>& signatures,
                         const std::vector<const LiftedKernel*>& kernels);

}  // namespace fenceline::lifting

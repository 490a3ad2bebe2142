// The distinct kernels of many tests, compiled in batches on every core and lifted.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "analysis/lifting/lifting.h"
#include "generator/spelling/kernel.h"
#include "runner/compilers/batch.h"
#include "workflows/compiler/sass_check.h"

namespace fenceline::workflows {

// A test in one spelling.
struct SpelledTest {
  const spelling::Spelling* spelling = nullptr;
  litmus::Test test;
  std::vector<spelling::Kernel> kernels;  // by thread
};

struct CompiledKernel {
  std::optional<runner::BatchFailure> failure;
  lifting::LiftedKernel lifted;
  SassFinding sass;

  // Not even an empty kernel compiles after the spelling's preamble.
  bool lacks_spelling() const;
};

class KernelSet {
 public:
  KernelSet(const runner::Compiler& compiler, bool checks_sass);

  // The result is filled in by `compile`, and `spelled` must last until then.
  const CompiledKernel* add(const SpelledTest& spelled, int thread, int level);
  void compile(const std::function<void(std::string_view)>& progress);

  std::size_t compiled_count() const;
  const std::string& why_no_sass() const { return why_no_sass_; }

 private:
  struct Entry {
    const SpelledTest* spelled = nullptr;
    int thread = 0;
    CompiledKernel result;

    const spelling::Kernel& kernel() const { return spelled->kernels[thread]; }
  };
  struct Group {
    int level = 0;
    bool needs_headers = false;
    std::map<std::string, Entry> entries;  // by kernel name
  };

  // Returns why SASS cannot be checked on this machine, if it finds that it cannot.
  std::string compile_batch(runner::Batches& batches, int level, const std::vector<Entry*>& entries) const;

  const runner::Compiler& compiler_;
  std::map<std::pair<std::string, int>, Group> groups_;  // by preamble and level
  SassCheck check_sass_;
  std::string why_no_sass_;
};

}  // namespace fenceline::workflows

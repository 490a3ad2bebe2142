// Many kernels in one run of a compiler, since starting it and reading its headers costs as much as hundreds of them.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/compilers/compiler.h"

namespace fenceline::runner {

struct BatchedKernel {
  std::string source;
  // Kernels of one statement each. Once one of them fails, so does every kernel with that statement, uncompiled.
  std::function<std::vector<std::string>()> statements;
};

struct BatchFailure {
  Compilation compilation;
  std::string source;  // the smallest kernel that was seen to fail this way
};

// Kernels that share a preamble and a level. Several threads may compile batches of them at once.
class Batches {
 public:
  Batches(const Compiler& compiler, std::string preamble, int level, bool needs_headers)
      : compiler_(compiler), preamble_(std::move(preamble)), level_(level), needs_headers_(needs_headers) {}

  // Calls `done` with each output and the indices of its kernels, and `failed` for each kernel that is in none.
  using Done = std::function<void(const std::string& output, std::span<const std::size_t> indices)>;
  using Failed = std::function<void(std::size_t index, const BatchFailure& failure)>;
  void compile(const std::vector<BatchedKernel>& kernels, const Done& done, const Failed& failed);

 private:
  struct Job {
    const std::vector<BatchedKernel>& kernels;
    Done done;
    Failed failed;
    int timeouts = 0;
  };

  Compilation attempt(Job& job, std::span<const std::size_t> indices) const;
  void bisect(Job& job, std::span<const std::size_t> indices, const Compilation& failure) const;
  std::vector<std::size_t> leave_out_failing(Job& job, const Compilation& failure);

  const Compiler& compiler_;
  std::string preamble_;
  int level_;
  bool needs_headers_;

  std::mutex mutex_;
  std::optional<Compilation> empty_kernel_;
  std::map<std::string, Compilation> statements_;
};

}  // namespace fenceline::runner

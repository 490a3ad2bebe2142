// The programs that the fuzzer mutates, kept in a folder so that a later run goes on from them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>

#include "workflows/fuzz/subject.h"

namespace fenceline::workflows::fuzz {

class Pool {
 public:
  // Throws InputError if the folder holds a state that cannot be read.
  explicit Pool(const Options& options);

  Subject& subject() const { return *subject_; }
  const std::filesystem::path& folder() const { return folder_; }

  // One that this run has not drawn before. It depends on the seed, the number of programs so far and the pool.
  Program draw(std::uint64_t seed) const;

  // Counts a drawn program, and returns whether it joined the pool: it does if it has a new feature.
  bool add(const Program& program, const std::set<std::string>& features, bool is_correct);

  void save_program(const Program& program) const;
  void save_state() const;

 private:
  void load();

  std::unique_ptr<Subject> subject_;
  std::filesystem::path folder_;
  std::set<std::string> features_;
  std::unordered_set<std::string> drawn_;
  std::uint64_t programs_ = 0;  // over all runs in this folder
};

}  // namespace fenceline::workflows::fuzz

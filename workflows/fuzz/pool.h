// The programs that the fuzzer mutates, kept in a folder so that a later run goes on from them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "generator/families/families.h"
#include "litmus/test.h"

namespace fenceline::workflows::fuzz {

// With every register and written location observed, and with the positions of its printed form.
litmus::Test as_program(litmus::Test test);

class Pool {
 public:
  // With a family, every program has an instruction that is typical of it.
  // Throws InputError if the folder holds a state that cannot be read.
  Pool(std::filesystem::path folder, std::optional<generator::Family> family);

  // One that this run has not drawn before. It depends on the seed, the number of programs so far and the pool.
  litmus::Test draw(std::uint64_t seed) const;

  // Counts a drawn program, and returns whether it joined the pool: it does if it has a new feature.
  bool add(const std::string& text, const std::string& hash, const std::set<std::string>& features, bool is_correct);

  void save_program(const std::string& text, const std::string& hash) const;
  void save_state() const;

  std::filesystem::path corpus_folder() const { return folder_ / "corpus"; }
  std::size_t size() const { return correct_.size() + faulty_.size(); }
  std::vector<litmus::Test> programs() const;

 private:
  void load();
  void keep(litmus::Test test, bool is_correct);
  bool fits_family(const litmus::Test& test) const;
  litmus::Test draw_parent(Random& random) const;

  std::filesystem::path folder_;
  std::optional<generator::Family> family_;
  std::vector<litmus::Test> correct_;
  std::vector<litmus::Test> faulty_;
  std::set<std::string> features_;
  std::unordered_set<std::string> drawn_;
  std::uint64_t programs_ = 0;  // over all runs in this folder
};

}  // namespace fenceline::workflows::fuzz

// What the runs of one launch assume where it says nothing, and what they learn for the runs that follow.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "analysis/interpreter/memory.h"
#include "analysis/interpreter/paths.h"
#include "analysis/interpreter/pattern.h"
#include "analysis/interpreter/visits.h"

namespace fenceline::interpreter {

// A number that guessed contents were compared with.
struct Threshold {
  FloatFormat format = FloatFormat::None;
  std::uint64_t bits = 0;  // of an integer, extended with its sign

  auto operator<=>(const Threshold&) const = default;
};

struct Guesses {
  bool grid = false;
  int fill = 0;  // the number of the one that is being tried
  // Values carry symbols, and a result that is not modelled exactly is a guess like a buffer's contents: an
  // approximation is taken as computed, and any other comes from `stand_ins`, by its symbol.
  bool traces = false;
  Pattern stand_ins;
  bool replaces_approximations = false;

  bool wants_tracing = false;
  bool wants_fills = false;                             // other contents could take another path
  std::unordered_map<Place, std::uint32_t> zero_words;  // polled or updated atomically; with their sizes
  std::set<std::size_t> regions_with_zero_words;
  Tag zeroed = 0;                                      // the buffers in which this run has found more of them
  std::map<Tag, std::set<Threshold>> thresholds;       // by what was compared
  std::map<std::uint32_t, std::vector<Visit>> visits;  // the first of each op
  // For each bit of kGuessedContents: the format of the first instruction that computed with it.
  std::array<FloatFormat, kBufferTags + 1> formats{};
  Tag unformatted = kGuessedContents;

  std::map<const Program*, Paths> paths;
  Paths& paths_of(const Program& program) { return paths.try_emplace(&program, program).first->second; }

  // For a run that is made beside others: the copy that it starts from, and how its clues join the rest.
  Guesses without_clues() const;
  void learn_from(const Guesses& run);
};

}  // namespace fenceline::interpreter

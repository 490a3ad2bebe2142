// What a selection of a store last saw of each test on each GPU, in little enough memory for a million results.
#pragma once

#include <memory>
#include <vector>

#include "results/store/selection.h"

namespace fenceline::results {

enum class Ending : char { Ran, Skipped, Failed };

// Names the outcomes over one list of variables, alike in every store that this process reads.
class OutcomeKeys {
 public:
  explicit OutcomeKeys(std::string_view variables) : base_(std::hash<std::string_view>()(variables)) {}

  std::uint64_t operator()(std::string_view values) const { return base_ + std::hash<std::string_view>()(values); }

 private:
  std::uint64_t base_;
};

struct Tally {
  std::uint64_t outcome = 0;  // a digest of its variables and values
  std::uint64_t count = 0;
};

struct Observation {
  std::uint64_t test = 0;  // from TestKeys
  int gpu = 0;             // into Snapshot::gpus
  Ending ending = Ending::Ran;
  bool has_one_setting = false;
  bool sought_while_tuning = false;
  bool sought_is_forbidden = false;
  Id result = 0;
  double finished = 0;
  std::uint64_t seed = 0;
  std::uint64_t settings = 0;  // a digest
  std::uint64_t instances = 0;
  std::uint64_t launches = 0;
  std::uint64_t sought = 0;
  std::vector<Tally> tallies;  // of what was seen and is not forbidden
};

struct ForbiddenSighting {
  std::uint64_t test = 0;
  int gpu = 0;
  Tally tally;
  Id result = 0;
  std::uint64_t instances = 0;
};

struct Snapshot {
  std::unique_ptr<Store> store;
  std::vector<Gpu> gpus;
  std::vector<Observation> latest;           // sorted by test, then GPU
  std::vector<ForbiddenSighting> forbidden;  // from every selected result, and not just the latest; newest first

  const Observation* find(std::uint64_t test, int gpu) const;
};

Snapshot take_snapshot(const Selector& selector);

}  // namespace fenceline::results

// Stress settings are a table of knobs, so that one tuner and one text form serve every kind of test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/random.h"

namespace fenceline::runner {

struct Knob {
  std::string name;
  std::vector<int> choices;  // the first is the default
  bool is_drawn = true;
};

// One value for each knob.
using Settings = std::vector<int>;

class Knobs {
 public:
  explicit Knobs(std::vector<Knob> knobs) : knobs_(std::move(knobs)) {}

  Settings defaults() const;
  // Leaves about half of the knobs at their defaults: most provocations work best alone.
  Settings draw(Random& random) const;
  // Changes one to three knobs.
  Settings mutate(Settings settings, Random& random) const;

  // A knob that this test lacks reads as `absent`.
  int value(const Settings& settings, std::string_view name, int absent = 0) const;

  // "rounds=8,hop=17,x.cold=1": every knob, so that the text outlives a change of defaults.
  std::string print(const Settings& settings) const;
  // Knobs that are not named keep their defaults. Throws InputError with the legal choices.
  Settings parse(std::string_view text) const;
  // Like parse, but passes over what does not apply here, for settings that come from another test.
  Settings adapt(std::string_view text) const;

 private:
  // Returns what is wrong with "name=value", or nothing.
  std::string assign(Settings& settings, const std::string& assignment) const;

  std::vector<Knob> knobs_;
};

}  // namespace fenceline::runner

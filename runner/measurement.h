// What any way of running a litmus test is given, and what it gives back.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "litmus/test.h"

namespace fenceline::runner {

struct Budget {
  double seconds = 2;                      // tuning and measuring together
  std::optional<std::uint64_t> instances;  // instead: measure at least this many
  std::uint64_t seed = 1;
  std::string settings;                  // replay these, with no tuning
  std::string start;                     // settings to try first, and to measure if tuning provokes nothing
  std::vector<std::string> suggestions;  // more to try early
};

// About how long the run will take on a GPU, for choices that depend on it.
double tuned_seconds(const Budget& budget);

// What the tuner should provoke.
struct Goal {
  std::function<bool(const litmus::Outcome&)> sought;  // meets an `exists`, or breaks a `forall`
  std::function<bool(const litmus::Outcome&)> forbidden;
};

struct Measurement {
  std::map<litmus::Outcome, std::uint64_t> histogram;
  std::uint64_t gave_up = 0;  // instances whose spin reached its bound; they are not in the histogram
  std::uint64_t launches = 0;
  double seconds = 0;
  double tuning_seconds = 0;  // in the tuner's launches, which `seconds` leaves out
  std::string settings;       // what Budget::settings takes
  std::uint64_t settings_measured = 1;
  std::uint64_t settings_tuned = 0;
  std::uint64_t sought_while_tuning = 0;
  std::map<std::string, double> figures;  // further results, by JSON key
  std::vector<std::string> notes;

  std::uint64_t instances() const;
  std::uint64_t count(const std::function<bool(const litmus::Outcome&)>& chosen) const;
  // Adds the other's instances, launches and time.
  void add(const Measurement& other);
};

}  // namespace fenceline::runner

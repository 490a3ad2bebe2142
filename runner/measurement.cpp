#include "runner/measurement.h"

#include <algorithm>

namespace fenceline::runner {

double tuned_seconds(const Budget& budget) {
  return budget.instances ? std::clamp(*budget.instances / 4e9, 0.1, 2.5) : budget.seconds;
}

std::uint64_t Measurement::instances() const {
  return count([](const litmus::Outcome&) { return true; });
}

std::uint64_t Measurement::count(const std::function<bool(const litmus::Outcome&)>& chosen) const {
  std::uint64_t total = 0;
  for (const auto& [outcome, times] : histogram) total += chosen(outcome) ? times : 0;
  return total;
}

void Measurement::add(const Measurement& other) {
  for (const auto& [outcome, times] : other.histogram) histogram[outcome] += times;
  gave_up += other.gave_up;
  launches += other.launches;
  seconds += other.seconds;
  for (const std::string& note : other.notes) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

}  // namespace fenceline::runner

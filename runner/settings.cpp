#include "runner/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "support/error.h"

namespace fenceline::runner {
namespace {

std::vector<std::string> assignments_in(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  std::vector<std::string> assignments;
  for (std::string word; words >> word;) assignments.push_back(word);
  return assignments;
}

}  // namespace

Settings Knobs::defaults() const {
  Settings settings;
  for (const Knob& knob : knobs_) settings.push_back(knob.choices.front());
  return settings;
}

Settings Knobs::draw(Random& random) const {
  const int odds = random.between(1, 3);
  Settings settings;
  for (const Knob& knob : knobs_) {
    settings.push_back(knob.is_drawn && random.one_in(odds) ? random.pick(knob.choices) : knob.choices[0]);
  }
  return settings;
}

Settings Knobs::mutate(Settings settings, Random& random) const {
  for (int changes = random.between(1, 3); changes > 0 && !knobs_.empty(); --changes) {
    const std::size_t index = random.below(knobs_.size());
    settings[index] = random.pick(knobs_[index].choices);
  }
  return settings;
}

int Knobs::value(const Settings& settings, std::string_view name, int absent) const {
  const auto knob = std::ranges::find(knobs_, name, &Knob::name);
  return knob == knobs_.end() ? absent : settings[knob - knobs_.begin()];
}

std::string Knobs::print(const Settings& settings) const {
  std::string text;
  for (std::size_t i = 0; i < knobs_.size(); ++i) {
    text += fmt::format("{}{}={}", i == 0 ? "" : ",", knobs_[i].name, settings[i]);
  }
  return text;
}

std::string Knobs::assign(Settings& settings, const std::string& assignment) const {
  const std::string name = assignment.substr(0, assignment.find('='));
  const auto knob = std::ranges::find(knobs_, name, &Knob::name);
  if (knob == knobs_.end()) {
    std::vector<std::string> names(knobs_.size());
    std::ranges::transform(knobs_, names.begin(), &Knob::name);
    return fmt::format("this test has no setting '{}'; use {}", name, fmt::join(names, ", "));
  }
  for (const int choice : knob->choices) {
    if (assignment != fmt::format("{}={}", name, choice)) continue;
    settings[knob - knobs_.begin()] = choice;
    return "";
  }
  return fmt::format("'{}' is not possible; set {} to one of {}", assignment, name, fmt::join(knob->choices, ", "));
}

Settings Knobs::parse(std::string_view text) const {
  Settings settings = defaults();
  for (const std::string& assignment : assignments_in(text)) {
    const std::string fault = assign(settings, assignment);
    if (!fault.empty()) throw InputError("--settings: " + fault);
  }
  return settings;
}

Settings Knobs::adapt(std::string_view text) const {
  Settings settings = defaults();
  for (const std::string& assignment : assignments_in(text)) assign(settings, assignment);
  return settings;
}

}  // namespace fenceline::runner

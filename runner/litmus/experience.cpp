#include "runner/litmus/experience.h"

#include <fmt/core.h>

#include <algorithm>

namespace fenceline::runner {
namespace {

constexpr std::size_t kMostSuccesses = 16;
constexpr std::size_t kAlwaysKeptNewest = 4;

}  // namespace

std::string shape_key(const litmus::Test& test) {
  std::string key;
  for (const litmus::Thread& thread : test.threads) {
    key += fmt::format("|{} {}:", thread.placement.cta, thread.placement.warp);
    for (const litmus::Instruction& instruction : thread.code) {
      if (instruction.location == litmus::kNone) continue;
      key += (instruction.result == litmus::kNone ? "w" : "r") + test.locations[instruction.location].name;
    }
  }
  return key;
}

void Experience::remember(const litmus::Test& test, const std::string& settings, double share) {
  std::vector<Success>& successes = by_shape_[shape_key(test)];
  std::erase_if(successes, [&](const Success& known) { return known.settings == settings; });
  successes.insert(successes.begin(), {settings, share});
  // What exposed a rare outcome is the hardest to replace.
  if (successes.size() > kMostSuccesses) {
    successes.erase(
        std::ranges::max_element(successes.begin() + kAlwaysKeptNewest, successes.end(), {}, &Success::share));
  }
}

std::vector<std::string> Experience::suggestions(const litmus::Test& test) const {
  std::vector<std::string> settings;
  if (const auto known = by_shape_.find(shape_key(test)); known != by_shape_.end()) {
    for (const Success& success : known->second) settings.push_back(success.settings);
  }
  return settings;
}

}  // namespace fenceline::runner

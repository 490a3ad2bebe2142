// New litmus tests, by family and from a seed, or one by one from their names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "litmus/test.h"
#include "support/random.h"

namespace fenceline::generator {

enum class Family { Cycles, Async, Hopper, Host, Tearing, Accesses, Blackwell };

inline constexpr std::array kFamilies{Family::Cycles,  Family::Async,    Family::Hopper,   Family::Host,
                                      Family::Tearing, Family::Accesses, Family::Blackwell};

std::string_view name_of(Family family);
std::optional<Family> family_named(std::string_view name);

// Whether the test has what sets the family apart.
bool belongs_to_family(const litmus::Test& test, Family family);

// Throws InputError, with the words that could come next, for a name that spells no test.
litmus::Test test_named(std::string_view name);

// One test whose name starts with `prefix`. Throws InputError if the family has none.
litmus::Test sample(Family family, Random& random, std::string_view prefix = {});

// Samples a family without giving any test twice up to symmetry.
class DistinctTests {
 public:
  DistinctTests(Family family, std::uint64_t seed, std::string prefix = {})
      : family_(family), random_(seed), prefix_(std::move(prefix)) {}

  // Nothing once a long run of draws has found no new test.
  std::optional<litmus::Test> next();

 private:
  Family family_;
  Random random_;
  std::string prefix_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace fenceline::generator

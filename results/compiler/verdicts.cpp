#include "results/compiler/verdicts.h"

#include <algorithm>
#include <array>

namespace fenceline::results {

const CompiledCase* CompiledTest::worst() const {
  const auto rank = [](const CompiledCase& one) {
    return std::pair(one.known ? CompilerVerdict::Kept : one.verdict, one.verdict);
  };
  return cases.empty() ? nullptr : &*std::ranges::max_element(cases, {}, rank);
}

CompilerVerdict CompiledTest::verdict() const {
  return cases.empty() ? CompilerVerdict::Inconclusive : std::ranges::max(cases, {}, &CompiledCase::verdict).verdict;
}

CompilerVerdict CompiledTest::new_verdict() const {
  return cases.empty() ? CompilerVerdict::Inconclusive : worst()->known ? CompilerVerdict::Kept : worst()->verdict;
}

std::string to_string(CompilerVerdict verdict) {
  return std::array{"kept", "inconclusive", "crashed", "lost"}.at(static_cast<std::size_t>(verdict));
}

}  // namespace fenceline::results

// A generated test is a sequence of choices, and its name is the words chosen. So one function per family both
// samples tests and rebuilds a test from its name, and the two cannot disagree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/random.h"

namespace fenceline::generator {

using Words = std::vector<std::string>;

class Chooser {
 public:
  // Follows `name`; past its end, draws from `random` or, with none, takes only what may be left out.
  Chooser(std::string_view name, Random* random) : wanted_(name), random_(random) {}

  // An empty word leaves the choice out, a repeated word is drawn more often, and `named_only` is never drawn.
  // Throws InputError with the legal words if the name has none of them.
  std::string choose(std::string_view separator, const Words& drawn, const Words& named_only = {});

  // The number in a word such as "s3", or `usual` if it is left out.
  int choose_number(std::string_view separator, const Words& drawn, int usual);

  // For what shapes the odds without being part of the name. When following a name, the first.
  std::string lean(const Words& choices) { return random_ == nullptr ? choices.front() : random_->pick(choices); }

  // Throws InputError if part of the name was not used.
  std::string finish() const;

 private:
  [[noreturn]] void reject() const;

  std::string_view wanted_;
  Random* random_;
  std::string name_;
  Words passed_over_;  // what could have come next
};

}  // namespace fenceline::generator

#include "generator/families/chooser.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/wording.h"
#include "support/error.h"

namespace fenceline::generator {

std::string Chooser::choose(std::string_view separator, const Words& drawn, const Words& named_only) {
  const std::string_view rest = wanted_.substr(std::min(name_.size(), wanted_.size()));
  std::string chosen;
  if (rest.empty() && random_ != nullptr) {
    chosen = random_->pick(drawn);
  } else {
    bool optional = false;
    for (const Words* words : {&drawn, &named_only}) {
      for (const std::string& word : *words) {
        const std::string spelled = std::string(separator) + word;
        const bool whole = rest.starts_with(spelled) && (rest.size() == spelled.size() ||
                                                         rest.find_first_of("+-.", spelled.size()) == spelled.size());
        if (whole && word.size() > chosen.size()) chosen = word;
        optional |= word.empty();
        if (!word.empty() && std::ranges::count(passed_over_, spelled) == 0) passed_over_.push_back(spelled);
      }
    }
    if (chosen.empty() && !optional) reject();
  }
  if (!chosen.empty()) {
    name_.append(separator).append(chosen);
    passed_over_.clear();
  }
  return chosen;
}

int Chooser::choose_number(std::string_view separator, const Words& drawn, int usual) {
  const std::string word = choose(separator, drawn);
  return word.empty() ? usual : std::stoi(word.substr(1));
}

std::string Chooser::finish() const {
  if (name_.size() < wanted_.size()) reject();
  return name_;
}

void Chooser::reject() const {
  throw InputError(fmt::format("{}: after '{}' the name must {}", wanted_, name_,
                               passed_over_.empty() ? "end" : "go on with " + litmus::one_of(passed_over_)));
}

}  // namespace fenceline::generator

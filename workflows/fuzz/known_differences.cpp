#include "workflows/fuzz/known_differences.h"

namespace fenceline::workflows::fuzz {

std::string known_difference(const litmus::Test&, const model::Judgement&, const checker::Report&) { return ""; }

}  // namespace fenceline::workflows::fuzz

// Calls and their clashes, in the user's terms.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/diagnose/finding.h"
#include "analysis/recorded/clashes.h"

namespace fenceline::recorded {

struct Wording {
  // The program's own frames of a call site, innermost first, with their source lines where those are known.
  std::function<std::vector<recording::Frame>(std::uint32_t site)> frames_of;
  std::function<std::string(const std::string& mangled)> kernel_name;

  // "main.cu:21", or "main (prog+0x1a2b)". Empty if nothing is known.
  std::string at(const Caller& caller) const;
  // "allocation 3 (main.cu:12)".
  std::string name_of(const Allocation& allocation) const;
  // The call itself is the first.
  std::vector<diagnose::RelatedSite> stack_of(const Caller& caller) const;
};

diagnose::Finding finding_of(const Clash& clash, const Workload& work, const Wording& wording);

}  // namespace fenceline::recorded

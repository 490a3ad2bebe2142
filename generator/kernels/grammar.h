// The family "kernels". A name spells the choices that make its kernel, such as
// Kernel+g2+groups.s3.one-barrier.rotated.late-wait+flag.fence-first.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "generator/kernels/kernel.h"
#include "support/random.h"

namespace fenceline::kernels {

inline constexpr std::string_view kKernelNameStart = "Kernel+";

// What may be drawn.
struct Scope {
  bool is_portable = false;  // only what HIP can say
  bool has_faults = true;    // then in half of the kernels
  int sm = kOnlyHopper;      // as Primitive has it
};

// Goes on from the start of a name. Both throw InputError with the words that could come next.
Kernel draw_kernel(Random& random, const Scope& scope = {}, std::string_view start = "");
Kernel kernel_named(std::string_view name);

// Another name, which differs in a choice or a part.
std::string mutate_name(const std::string& name, Random& random);
// A name from which no part or word can be taken without losing what `still_shows` looks for.
std::string shrink_name(const std::string& name, const std::function<bool(const std::string&)>& still_shows);

}  // namespace fenceline::kernels

#include "analysis/interpreter/ops/externals.h"

#include <algorithm>
#include <string_view>

#include "support/text.h"

namespace fenceline::interpreter {
namespace {

// Each has a form for float too, which ends in f.
constexpr std::string_view kMathFunctions =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 "
    "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 "
    "log1p log2 logb lrint lround modf nearbyint nextafter normcdf normcdfinv pow rcbrt remainder remquo rhypot rint "
    "round rsqrt scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn";

bool is_math_function(std::string_view name) { return std::ranges::count(split(kMathFunctions, ' '), name) != 0; }

}  // namespace

bool is_failed_assertion(const ptx::Function& function) {
  return !function.has_body && (function.name == "__assertfail" || function.name == "__assert_fail");
}

bool uses_heap(const ptx::Module& module) {
  return std::ranges::any_of(module.functions, [](const ptx::Function& function) {
    return !function.has_body && (function.name == "malloc" || function.name == "free");
  });
}

std::optional<SideResults> as_harmless(const ptx::Function& function) {
  std::string_view name = function.name;
  if (name == "vprintf" || name == "printf" || name == "free") return SideResults{};
  const bool is_libdevice = name.starts_with("__nv_");
  for (const std::string_view prefix : {"__nv_", "fast_"})
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  const bool is_single = !is_math_function(name) && name.ends_with('f');
  name.remove_suffix(is_single ? 1 : 0);
  const int real_bytes = is_single ? 4 : 8;
  if (name == "sincos" || name == "sincospi") return SideResults{2, real_bytes};
  if (name == "modf") return SideResults{1, real_bytes};
  if (name == "frexp" || name == "remquo") return SideResults{1, 4};
  // These two read an array, and the others are the compiler's atomics.
  const bool touches_memory = name == "norm" || name == "rnorm" || contains(name, "atomic");
  return is_math_function(name) || (is_libdevice && !touches_memory) ? std::optional(SideResults{}) : std::nullopt;
}

}  // namespace fenceline::interpreter

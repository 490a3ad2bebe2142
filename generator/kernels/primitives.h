// The instructions that generated kernels call, each with its spelling in every language.
#pragma once

#include <string_view>

namespace fenceline::kernels {

struct Primitive {
  std::string_view name;
  // One word for each operand. Its first letter is the kind, and the rest a name: s is a shared address, g a global
  // one, v a value and n a constant.
  std::string_view operands;
  std::string_view ptx;  // as inline assembly has it, with the result as %0 if there is one
  int sm = 80;           // 91 stands for sm_90a
  bool has_result = false;
  std::string_view cuda;  // a call with {0} for its first operand; if empty, a wrapper round the PTX
  std::string_view hip;   // empty if HIP has nothing like it
};

inline constexpr int kOnlyHopper = 91;

// Throws std::out_of_range.
const Primitive& primitive_named(std::string_view name);

}  // namespace fenceline::kernels

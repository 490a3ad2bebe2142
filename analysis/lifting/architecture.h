// The targets whose compiled code can be lifted back to a test.
#pragma once

#include <string>

namespace fenceline::lifting {

enum class Isa { Ptx, Gfx90a, Gfx942, Gfx10, Gfx11, Gfx12 };

// These count stores apart from loads, and their wavefronts must wait for both to release to their workgroup.
constexpr bool is_rdna(Isa isa) { return isa == Isa::Gfx10 || isa == Isa::Gfx11 || isa == Isa::Gfx12; }

struct Architecture {
  std::string name;  // as compilers take it: "sm_90", "gfx942:xnack-"
  Isa isa = Isa::Ptx;
  int sm = 0;

  bool is_amd() const { return isa != Isa::Ptx; }
};

// Throws InputError with the choices.
Architecture architecture_named(const std::string& name);

}  // namespace fenceline::lifting

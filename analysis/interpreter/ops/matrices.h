// What the matrix instructions of warps and of warpgroups share.
#pragma once

#include <cstdint>

#include "analysis/interpreter/decoder.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {

struct MatrixShape {
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
};

MatrixShape need_matrix_shape(Decoder& decoder);

// mma and wmma.mma.
void decode_warp_product(Decoder& decoder);

// Takes .sync.aligned.
void use_whole_warp(Decoder& decoder);
// Halts the step's lanes unless they are all 32.
bool need_whole_warp(Step& step);

}  // namespace fenceline::interpreter

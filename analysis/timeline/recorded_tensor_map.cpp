#include "analysis/timeline/recorded_tensor_map.h"

#include <algorithm>
#include <cstdint>

namespace fenceline::timeline {
namespace {

// The driver has f64, bf16 and f32.ftz in another order than tensormap.replace.
std::uint8_t element_type_of(int data_type) {
  return data_type == 8 || data_type == 9 ? data_type + 1 : data_type == 10 ? 8 : data_type;
}

constexpr int kWidestSwizzle = 3;  // the driver's later ones are that with other atoms

}  // namespace

interpreter::TensorMap tensor_map_of(const recording::TensorMap& encoded) {
  interpreter::TensorMap map{
      .address = encoded.address,
      .rank_less_one = static_cast<std::uint8_t>(encoded.sizes.size() - 1),
      .element_type = element_type_of(encoded.data_type),
      .interleave = static_cast<std::uint8_t>(encoded.interleave),
      .swizzle = static_cast<std::uint8_t>(std::min(encoded.swizzle, kWidestSwizzle)),
      .swizzle_atomicity = static_cast<std::uint8_t>(std::max(encoded.swizzle - kWidestSwizzle, 0)),
      .fill = static_cast<std::uint8_t>(encoded.fill)};
  const auto take = [](const auto& from, auto& to) {
    std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
  };
  map.element_strides.fill(1);
  take(encoded.strides, map.strides);
  take(encoded.sizes, map.sizes);
  take(encoded.box, map.box);
  take(encoded.element_strides, map.element_strides);
  take(encoded.lower_corner, map.lower_corner);
  take(encoded.upper_corner, map.upper_corner);
  map.corner_dimensions = encoded.lower_corner.size();
  return map;
}

}  // namespace fenceline::timeline

// Tensor maps, in the layout that the interpreter reads.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <utility>

#include "analysis/timeline/recorded_tensor_map.h"
#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/devices.h"

namespace fenceline::runner::stand_in {
namespace {

// By CUtensorMapDataType.
constexpr std::array<std::uint8_t, 13> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

// The conditions that the driver's reference gives for these calls.
void validate_map(const recording::TensorMap& map) {
  constexpr int kLastDataType = 15;
  constexpr int kLastSwizzle = 6;
  require(map.data_type >= 0 && map.data_type <= kLastDataType && map.swizzle >= 0 && map.swizzle <= kLastSwizzle);
  require(map.address % 16 == 0);
  // The interpreter says what it makes of packed elements and interleaving.
  if (std::cmp_less(map.data_type, kElementBytes.size()) && map.interleave == 0) {
    const std::uint32_t row_bytes = map.box[0] * kElementBytes[map.data_type];
    require(row_bytes % 16 == 0 && (map.swizzle == 0 || row_bytes <= 16U << std::min(map.swizzle, 3)));
  }
  for (const std::uint64_t size : map.sizes) require(size != 0 && size <= UINT32_MAX);
  for (const std::uint64_t stride : map.strides) require(stride % 16 == 0 && stride >> 40 == 0);
  for (const std::uint32_t side : map.box) require(side != 0 && side <= (map.lower_corner.empty() ? 256 : 1024));
  require(map.box[0] <= 256);
  for (const std::uint32_t stride : map.element_strides) require(stride != 0 && stride <= 8);
}

// By their encoding, for cuTensorMapReplaceAddress.
using EncodedMaps = std::map<std::string, recording::TensorMap>;

void encode(char* to, recording::TensorMap described) {
  require(to != nullptr && address_of(to) % 64 == 0);
  validate_map(described);
  const interpreter::TensorMap map = timeline::tensor_map_of(described);
  std::memcpy(to, &map, sizeof map);
  described.encoded.assign(to, sizeof map);
  capture::record(described, context_stack().empty() ? 0 : current_device());
  the<EncodedMaps>()[described.encoded] = described;
}

recording::TensorArguments checked(const recording::TensorArguments& tensor, std::uint32_t least_rank) {
  require(tensor.rank >= least_rank && tensor.rank <= interpreter::kMostTensorDimensions);
  require(tensor.sizes != nullptr && tensor.element_strides != nullptr &&
          (tensor.rank == 1 || tensor.strides != nullptr));
  return tensor;
}

}  // namespace

// clang-format off
FENCELINE_CALL((cuTensorMapEncodeTiled),
               (char* map, int type, std::uint32_t rank, Address address, const std::uint64_t* sizes,
                const std::uint64_t* strides, const std::uint32_t* box, const std::uint32_t* element_strides,
                int interleave, int swizzle, int /*promotion*/, int fill),
  const auto tensor = checked({type, rank, address, sizes, strides, element_strides, interleave, swizzle, fill}, 1);
  require(box != nullptr);
  encode(map, map_of(tensor, {box, box + rank})))
FENCELINE_CALL((cuTensorMapEncodeIm2col),
               (char* map, int type, std::uint32_t rank, Address address, const std::uint64_t* sizes,
                const std::uint64_t* strides, const int* lower, const int* upper, std::uint32_t channels,
                std::uint32_t pixels, const std::uint32_t* element_strides, int interleave, int swizzle,
                int /*promotion*/, int fill),
  const auto tensor = checked({type, rank, address, sizes, strides, element_strides, interleave, swizzle, fill}, 3);
  require(lower != nullptr && upper != nullptr);
  encode(map, map_of(tensor, {channels, pixels}, {lower, lower + rank - 2}, {upper, upper + rank - 2})))
FENCELINE_CALL((cuTensorMapEncodeIm2colWide),
               (char* map, int type, std::uint32_t rank, Address address, const std::uint64_t* sizes,
                const std::uint64_t* strides, int lower, int upper, std::uint32_t channels, std::uint32_t pixels,
                const std::uint32_t* element_strides, int interleave, int takes_128_pixels, int swizzle,
                int /*promotion*/, int fill),
  const auto tensor = checked({type, rank, address, sizes, strides, element_strides, interleave, swizzle, fill}, 3);
  encode(map, map_of(tensor, {channels, takes_128_pixels != 0 ? 128 : pixels}, {lower}, {upper})))
FENCELINE_CALL((cuTensorMapReplaceAddress), (char* map, Address address),
  const auto known = the<EncodedMaps>().find({&given(map), sizeof(interpreter::TensorMap)});
  require(known != the<EncodedMaps>().end());
  recording::TensorMap described = known->second;
  described.address = address;
  encode(map, described))
// clang-format on

}  // namespace fenceline::runner::stand_in

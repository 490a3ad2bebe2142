#pragma once

#include "analysis/interpreter/tensor_map.h"
#include "analysis/recording/calls.h"

namespace fenceline::timeline {

// From the arguments of a cuTensorMapEncode call.
interpreter::TensorMap tensor_map_of(const recording::TensorMap& encoded);

}  // namespace fenceline::timeline

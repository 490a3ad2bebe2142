// The family "pipelines": kernels of one stream under a named schedule. A name determines its kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "generator/pipelines/schedule.h"
#include "support/launch_shape.h"

namespace fenceline::pipelines {

using kernels::kMappings;
using kernels::Mapping;

struct Pipeline {
  const Schedule* schedule = nullptr;
  Mapping mapping = Mapping::Identity;
  int stages = 2;
  int slot_bytes = 4;  // what one thread copies or reads of each tile
  Extent block{128};
  bool masked_tail = false;          // the input ends inside the last tile
  bool predicated = false;           // only some threads copy, and all read
  const Handoff* handoff = nullptr;  // with one, two blocks run and exchange a word for each thread
};

// "Pipe+barrier-wait+rotated+s3+b16+t32x4+masked".
std::string name_of(const Pipeline& pipeline);

// Whether threads copy their own slots, so that some can be left out.
bool has_copier_threads(const Schedule& schedule);

kernels::Kernel kernel_of(const Pipeline& pipeline);

// `count` different pipelines, or all if there are fewer. A smaller count gives a prefix of a larger one.
std::vector<Pipeline> sample_pipelines(std::size_t count, std::uint64_t seed);

}  // namespace fenceline::pipelines

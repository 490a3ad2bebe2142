// The named orders in which a pipeline may copy, wait, synchronize and read, right and wrong.
#pragma once

#include <span>
#include <string_view>

#include "generator/kernels/kernel.h"

namespace fenceline::pipelines {

struct Schedule {
  std::string_view name;
  std::string_view summary;
  kernels::Transport transport = kernels::Transport::Groups;
  kernels::Reach reach = kernels::Reach::Nobody;  // the readers for which it is right
  int least_stages = 1;
  kernels::Schedule steps;
};

// How two blocks tell each other that their results are ready.
struct Handoff {
  std::string_view name;
  std::string_view summary;
  bool is_right = false;
  kernels::Exchange exchange;
};

std::span<const Schedule> schedules();
std::span<const Handoff> handoffs();

}  // namespace fenceline::pipelines

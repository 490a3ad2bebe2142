// Holds what a kernel is by construction against the checker, the simulator, `fix` and a GPU.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "generator/kernels/kernel.h"
#include "workflows/fuzz/hearing.h"
#include "workflows/self_check.h"

namespace fenceline::workflows::fuzz {

// The checker and the repair are functions, so that a test can plant a fault in one.
struct KernelJudges {
  std::function<SelfCheck(const KernelSource&, Effort)> checker;
  std::function<std::optional<std::string>(const SelfCheck&)> repair;  // a text that it calls clean
  std::shared_ptr<runner::Device> simulator;
  std::shared_ptr<runner::Device> hardware;  // null with no GPU
};

KernelJudges software_kernel_judges();

Hearing hear(const kernels::Kernel& kernel, const KernelJudges& judges, Effort effort = Effort::Quick);

}  // namespace fenceline::workflows::fuzz

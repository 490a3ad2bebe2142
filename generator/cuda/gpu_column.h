// A GPU thread of a test as a __device__ function: one asm statement for each instruction, between the prologue and
// the epilogue that every test has.
#pragma once

#include <string>

#include "generator/cuda/program.h"

namespace fenceline::cuda {

// `role` indexes kernel.threads.
std::string write_gpu_column(const Program& program, const KernelPlan& kernel, int role);

// The __shared__ array that holds a location's slots.
std::string shared_array_name(const KernelPlan& kernel, int location);

}  // namespace fenceline::cuda

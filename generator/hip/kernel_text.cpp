#include "generator/hip/kernel_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "generator/cuda/column_writer.h"
#include "generator/hip/schedule.h"

namespace fenceline::hip {

std::string KernelText::use(const harness::Parameter& parameter) {
  if (std::ranges::count(parameters_, parameter.name, &harness::Parameter::name) == 0) parameters_.push_back(parameter);
  return cuda::identifier("", parameter.name);
}

std::string KernelText::kernel(std::string_view name, const std::string& body) const {
  std::string list;
  for (const harness::Parameter& parameter : parameters_) {
    list += fmt::format("{}\n    {} {}", list.empty() ? "" : ",", parameter.is_pointer ? "int*" : "unsigned",
                        cuda::identifier("", parameter.name));
  }
  return fmt::format("extern \"C\" __global__ void {}({}) {{\n{}}}\n", name, list, indented(body));
}

}  // namespace fenceline::hip

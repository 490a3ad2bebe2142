#include "generator/cuda/reproducer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "generator/cuda/helpers.h"
#include "generator/cuda/host_column.h"
#include "generator/cuda/kernel.h"
#include "generator/cuda/outcomes.h"
#include "generator/cuda/rounds.h"
#include "generator/emit/cpp_text.h"
#include "generator/snippets.h"
#include "litmus/printer.h"
#include "support/text.h"

namespace fenceline::cuda {
namespace {

constexpr auto kReproducerIncludes = std::to_array<Snippet>({{"std::array", "#include <array>"},
                                                             {"std::atomic", "#include <atomic>"},
                                                             {"std::chrono", "#include <chrono>"},
                                                             {"std::printf", "#include <cstdio>"},
                                                             {"std::atof", "#include <cstdlib>"},
                                                             {"std::memcpy", "#include <cstring>"},
                                                             {"std::map", "#include <map>"},
                                                             {"std::mutex", "#include <mutex>"},
                                                             {"std::random_device", "#include <random>"},
                                                             {"std::set", "#include <set>"},
                                                             {"std::this_thread", "#include <thread>"},
                                                             {"std::vector", "#include <vector>"}});

constexpr int kNoLastArch = 9999;

std::string write_header(const litmus::Test& test, const harness::Target& target, bool uses_driver) {
  const std::string arch = target.arch_specific ? fmt::format("-gencode arch=compute_{0}a,code=sm_{0}a", target.arch)
                                                : fmt::format("-arch=sm_{}", std::max(target.arch, 75));
  const bool has_choice = target.arch_specific && architectures_of(target).size() > 1;
  const std::string choice =
      has_choice ? fmt::format("// Name your GPU's architecture there: {}.\n", name_of(target)) : "";
  return fmt::format(R"(// Runs the litmus test below many times and prints how often each outcome appears.
//
//   nvcc -std=c++17 -O2 {} test.cu -o test{} && ./test [SECONDS]
//
{}// Exit status: 0, or 1 if a forbidden outcome appeared, or 3 if it could not run. Written by `fenceline emit --as cuda`.
//
{}
)",
                     arch, uses_driver ? " -lcuda" : "", choice, emit::commented(litmus::print(test)));
}

std::string section(std::string_view title) { return fmt::format("// {:-<117}\n\n", fmt::format("---- {} ", title)); }

}  // namespace

std::string write_reproducer(const Reproducer& reproducer, const VendorParts& parts) {
  std::string columns = parts.kernels;
  for (const int thread : host::host_threads(reproducer.test()))
    columns += write_host_column(reproducer, thread) + "\n";
  std::string code = section("The test") + columns + section("Rounds") + write_rounds(reproducer, parts.device_check) +
                     "\n" + section("Outcomes") + parts.outcomes;
  code.insert(0, helpers_for(code));
  code.insert(0, write_declarations(reproducer) + "\n" + section("Helpers"));
  return snippets_for(code, kReproducerIncludes, "\n") + "\n" + code;
}

std::string emit_reproducer(const litmus::Test& test) {
  const Reproducer reproducer = lay_out_reproducer(test);
  VendorParts parts{.device_check = fmt::format(
                        "require_gpus({}, {})", reproducer.target.arch,
                        reproducer.target.arch_specific ? architectures_of(reproducer.target).back() : kNoLastArch),
                    .outcomes = write_outcomes(test, model::ptx_model(), "the PTX memory model")};
  for (const KernelLayout& kernel : reproducer.kernels) parts.kernels += write_kernel(reproducer, kernel);
  const std::string code = write_reproducer(reproducer, parts);
  const bool uses_driver = contains(code, "CUdeviceptr");
  return fmt::format("{}{}#include <cuda_runtime.h>\n\n{}", write_header(test, reproducer.target, uses_driver),
                     uses_driver ? "#include <cuda.h>\n" : "", code);
}

}  // namespace fenceline::cuda

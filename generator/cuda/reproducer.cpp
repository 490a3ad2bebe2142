#include "generator/cuda/reproducer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "generator/cuda/column_writer.h"
#include "generator/cuda/gpu_column.h"
#include "generator/cuda/helpers.h"
#include "generator/cuda/host_column.h"
#include "generator/cuda/report.h"
#include "generator/cuda/rounds.h"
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
                                                             {"std::map", "#include <map>"},
                                                             {"std::mutex", "#include <mutex>"},
                                                             {"std::random_device", "#include <random>"},
                                                             {"std::set", "#include <set>"},
                                                             {"std::this_thread", "#include <thread>"},
                                                             {"std::vector", "#include <vector>"}});

std::string write_shared_arrays(const KernelPlan& kernel) {
  std::string text;
  for (int location = 0; location < std::ssize(kernel.layout.storage); ++location) {
    const harness::Storage& storage = kernel.layout.storage[location];
    if (storage.variable != location) continue;
    text += fmt::format("__shared__ __align__(128) char {}[{}][{}];\n", shared_array_name(kernel, location),
                        kernel.block_instances(), storage.bytes);
  }
  return text.empty() ? text : text + "\n";
}

std::string seat_condition(const harness::Layout& layout, const harness::Seat& seat) {
  std::string text = fmt::format("seat.block == {} && ", seat.cluster * layout.cluster_size + seat.rank);
  text += seat.warpgroup_barrier == litmus::kNone
              ? fmt::format("seat.warp == {}", seat.warp)
              : fmt::format("seat.warp / 4 == {}", seat.warp / harness::kWarpgroupWarps);
  return layout.parts > 1 ? text + fmt::format(" && seat.part == {}", seat.part) : text;
}

std::string write_kernel(const Program& program, const KernelPlan& kernel) {
  const harness::Layout& layout = kernel.layout;
  std::string text = write_shared_arrays(kernel);
  std::string dispatch;
  for (int role = 0; role < std::ssize(kernel.threads); ++role) {
    text += write_gpu_column(program, kernel, role) + "\n";
    dispatch += fmt::format("  {}if ({}) P{}(memory, seat);\n", role == 0 ? "" : "else ",
                            seat_condition(layout, layout.seats[role]), kernel.threads[role]);
  }
  return text + fmt::format(R"(__global__ void {}{}(const __grid_constant__ Memory memory) {{
  const Seat seat = find_seat(/*test_blocks*/ {}, /*teams*/ {}, /*team_warps*/ {}, /*parts*/ {}, /*lanes*/ {});
{}  else asm volatile("exit;");  // at once, so that no barrier waits for it
}}

)",
                            layout.cluster_size > 1 ? fmt::format("__cluster_dims__({}) ", layout.cluster_size) : "",
                            kernel.name, layout.clusters * layout.cluster_size, kernel.teams, layout.team_warps,
                            layout.parts, layout.team_instances(), dispatch);
}

std::string write_header(const litmus::Test& test, const harness::Target& target, bool uses_driver) {
  const std::string arch = target.arch_specific ? "-gencode arch=compute_90a,code=sm_90a"
                                                : fmt::format("-arch=sm_{}", std::max(target.arch, 75));
  return fmt::format(R"(// Runs the litmus test below many times and prints how often each outcome appears.
//
//   nvcc -std=c++17 -O2 {} test.cu -o test{} && ./test [SECONDS]
//
// Exit status: 0, or 1 if a forbidden outcome appeared, or 3 if it could not run. Written by `fenceline emit --as cuda`.
//
{}
)",
                     arch, uses_driver ? " -lcuda" : "", commented(litmus::print(test)));
}

std::string section(std::string_view title) { return fmt::format("// {:-<117}\n\n", fmt::format("---- {} ", title)); }

}  // namespace

std::string write_program(const Program& program, const VendorParts& parts) {
  std::string columns = parts.kernels;
  for (const int thread : host::host_threads(program.test())) columns += write_host_column(program, thread) + "\n";
  std::string code = section("The test") + columns + section("Rounds") + write_rounds(program, parts.device_check) +
                     "\n" + section("Outcomes") + parts.report;
  code.insert(0, host_helpers_for(code));
  code.insert(0, device_helpers_for(code));
  code.insert(0, write_declarations(program) + "\n" + section("Helpers"));
  return snippets_for(code, kReproducerIncludes, "\n") + "\n" + code;
}

std::string emit_reproducer(const litmus::Test& test) {
  const Program program = plan_program(test);
  VendorParts parts{
      .device_check = fmt::format("require_gpus({}, {})", program.target.arch, program.target.arch_specific),
      .report = write_report(test, model::ptx_model(), "the PTX memory model")};
  for (const KernelPlan& kernel : program.kernels) parts.kernels += write_kernel(program, kernel);
  const std::string code = write_program(program, parts);
  const bool uses_driver = contains(code, "CUdeviceptr") || contains(code, "CUtensorMap");
  return fmt::format("{}{}#include <cuda_runtime.h>\n\n{}", write_header(test, program.target, uses_driver),
                     uses_driver ? "#include <cuda.h>\n" : "", code);
}

}  // namespace fenceline::cuda

#include "generator/cuda/reproducer_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/model/model.h"
#include "generator/harness/outcome_coding.h"
#include "generator/harness/shared_memory.h"
#include "support/unsupported.h"

namespace fenceline::cuda {
namespace {

constexpr int kReproducerBlocks = 512;  // few enough to be resident together on a large GPU
constexpr int kReproducerWarps = 8;
constexpr std::size_t kStaticSharedBytes = 40 << 10;  // of 48 KiB; the rest is lost to alignment

KernelLayout lay_out_kernel(std::string name, std::vector<int> threads, litmus::Test test, bool solo) {
  KernelLayout kernel{std::move(name), std::move(threads), std::move(test)};
  kernel.layout = harness::lay_out(kernel.test, solo);
  const harness::Layout& layout = kernel.layout;
  // A wgmma or mma of the harness reads one byte; this refuses a test with larger values.
  if (layout.has_warpgroups() || layout.keeps_lanes)
    harness::choose_coding(kernel.test, layout, model::judge(kernel.test).allowed);
  const std::size_t team_bytes = harness::shared_bytes_per_instance(layout) * layout.team_instances();
  if (team_bytes > kStaticSharedBytes) throw Unsupported("its shared locations do not fit a block's static memory");
  if (solo) return kernel;
  kernel.groups = std::max(1, kReproducerBlocks / (layout.clusters * layout.cluster_size));
  if (layout.solo) return kernel;
  const auto fitting = static_cast<int>(kStaticSharedBytes / std::max<std::size_t>(team_bytes, 1));
  kernel.teams = std::clamp(kReproducerWarps / layout.team_warps, 1, fitting);
  return kernel;
}

void lay_out_launched_kernels(Reproducer& reproducer) {
  for (const litmus::Thread& thread : reproducer.test().threads) {
    for (const litmus::Instruction& call : thread.code) {
      if (call.op != litmus::Op::Launch) continue;
      std::string name = "kernel";
      for (const int launched : call.launched) name += fmt::format("_P{}", launched);
      reproducer.kernels.push_back(
          lay_out_kernel(name, call.launched, host::kernel_as_test(reproducer.test(), call.launched), true));
    }
  }
  for (int location = 0; location < std::ssize(reproducer.test().locations); ++location) {
    if (reproducer.is_pooled(location) && (reproducer.assignment.gpus > 1 || reproducer.has_tensor_map(location))) {
      throw Unsupported("a stream-ordered allocation is used with two GPUs or through a tensor map");
    }
  }
}

void take_needs_of(const KernelLayout& kernel, Reproducer& reproducer) {
  reproducer.instances = std::max(reproducer.instances, kernel.groups * kernel.block_instances());
  reproducer.target = newest_of(reproducer.target, kernel.layout.target);
  for (const harness::Storage& storage : kernel.layout.storage) {
    if (storage.owner == litmus::kNone) reproducer.slot_words = std::max(reproducer.slot_words, storage.bytes / 4);
  }
}

}  // namespace

bool KernelLayout::knows(int role, litmus::Variable variable) const {
  return variable.is_register() ? variable.thread == threads[role] : layout.storage[variable.index].owner == role;
}

const KernelLayout& Reproducer::kernel_of(int thread) const {
  return *std::ranges::find_if(
      kernels, [&](const KernelLayout& kernel) { return std::ranges::count(kernel.threads, thread) > 0; });
}

int Reproducer::column_of(litmus::Variable variable) const {
  const auto found = std::ranges::find(variables, variable);
  return found == variables.end() ? litmus::kNone : static_cast<int>(found - variables.begin());
}

bool Reproducer::has_tensor_map(int location) const {
  return std::ranges::any_of(kernels,
                             [&](const KernelLayout& kernel) { return kernel.layout.storage[location].tensor; });
}

bool Reproducer::is_pooled(int location) const {
  return std::ranges::any_of(host::all_sites(test()), [&](host::Site site) {
    const litmus::Instruction& call = host::at(test(), site);
    return host::is_allocation_call(call) && call.location == location;
  });
}

Reproducer lay_out_reproducer(const litmus::Test& test) {
  const auto leaves_first_gpu = [&](const litmus::Thread& thread) {
    return thread.placement.host || thread.placement.gpu != test.threads.front().placement.gpu;
  };
  Reproducer reproducer{.has_host_threads = std::ranges::any_of(test.threads, leaves_first_gpu),
                        .variables = litmus::observed_variables(test)};
  if (reproducer.has_host_threads) {
    reproducer.assignment = host::assign_gpus(test);
    lay_out_launched_kernels(reproducer);
  } else {
    reproducer.assignment = {.test = test, .gpu_of_location = std::vector<int>(test.locations.size())};
    std::vector<int> threads(test.threads.size());
    std::iota(threads.begin(), threads.end(), 0);
    reproducer.kernels.push_back(lay_out_kernel("litmus", threads, test, false));
  }
  for (const KernelLayout& kernel : reproducer.kernels) take_needs_of(kernel, reproducer);
  return reproducer;
}

}  // namespace fenceline::cuda

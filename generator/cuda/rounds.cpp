#include "generator/cuda/rounds.h"

#include <fmt/core.h>

#include <algorithm>

#include "generator/cuda/host_column.h"
#include "generator/emit/cpp_text.h"
#include "generator/harness/tensor_maps.h"
#include "litmus/sizes.h"

namespace fenceline::cuda {
namespace {

using emit::address_name;
using emit::identifier;
using litmus::Op;
using litmus::Space;

std::vector<int> unshared_locations(const litmus::Test& test) {
  std::vector<int> locations;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!is_in_block(test.locations[location])) locations.push_back(location);
  }
  return locations;
}

bool is_declared(const litmus::Stream& stream) {
  return stream.kind == litmus::StreamKind::NonBlocking || stream.kind == litmus::StreamKind::Blocking;
}

// An atomic on host memory is atomic against the other side's writes only on some platforms.
bool needs_native_atomics(const litmus::Test& test) {
  const std::vector<host::Site> sites = host::all_sites(test);
  return std::ranges::any_of(sites, [&](host::Site site) {
    const litmus::Instruction& atomic = host::at(test, site);
    if (atomic.op != Op::Atomic && atomic.op != Op::Reduction) return false;
    return host::is_host_memory(test.locations[atomic.location]) && std::ranges::any_of(sites, [&](host::Site other) {
             const litmus::Instruction& write = host::at(test, other);
             return write.location == atomic.location && write.op != Op::Load &&
                    test.threads[other.thread].placement.host != test.threads[site.thread].placement.host;
           });
  });
}

std::string on_gpu(const Reproducer& reproducer, int gpu) {
  return reproducer.assignment.gpus > 1 ? fmt::format("  CHECK(cudaSetDevice({}));\n", gpu) : "";
}

std::string allocation_of(const Reproducer& reproducer, int location) {
  const litmus::Location& declared = reproducer.test().locations[location];
  const std::string address = "memory." + address_name(reproducer.test(), location);
  if (reproducer.is_pooled(location)) return fmt::format("  {} = pool_address();\n", address);
  std::string text = on_gpu(reproducer, reproducer.assignment.gpu_of_location[location]);
  if (declared.space == Space::Global) {
    text += fmt::format("  CHECK(cudaMalloc(&{}, kLocationBytes));\n", address);
  } else if (declared.space == Space::Pageable) {
    text += fmt::format("  {} = new int[kLocationBytes / 4];\n", address);
  } else {
    text += fmt::format("  CHECK(cudaHostAlloc(&{}, kLocationBytes, cudaHostAllocMapped | cudaHostAllocPortable));\n",
                        address);
  }
  if (declared.sync_memops) text += fmt::format("  set_sync_memops({});\n", address);
  return text;
}

// Each block builds its own maps. Kernels that build the map of one location write the same bytes.
std::size_t tensor_map_bytes(const Reproducer& reproducer) {
  std::size_t blocks = 0;
  for (const KernelLayout& kernel : reproducer.kernels) {
    if (kernel.layout.has_tensor_maps()) blocks = std::max<std::size_t>(blocks, kernel.blocks());
  }
  return blocks * reproducer.test().locations.size() * harness::kTensorMapBytes;
}

std::string write_set_up(const Reproducer& reproducer, const std::string& device_check) {
  const litmus::Test& test = reproducer.test();
  std::string text = fmt::format("void set_up() {{\n  {};\n", device_check);
  if (reproducer.assignment.gpus > 1) text += "  connect_gpus();\n";
  if (reproducer.has_host_threads && needs_native_atomics(test)) text += "  require_host_atomics();\n";
  for (const int location : unshared_locations(test)) text += allocation_of(reproducer, location);
  if (const std::size_t bytes = tensor_map_bytes(reproducer); bytes > 0) {
    text += fmt::format(
        "  CHECK(cudaMalloc(&memory.tensor_maps, {0}));\n  CHECK(cudaMemset(memory.tensor_maps, 0, {0}));\n", bytes);
  }
  for (int stream = 0; reproducer.has_host_threads && stream < std::ssize(test.streams); ++stream) {
    if (!is_declared(test.streams[stream])) continue;
    text += on_gpu(reproducer, reproducer.assignment.gpu_of_stream[stream]);
    text += fmt::format(
        "  CHECK(cudaStreamCreateWithFlags(&{}, {}));\n", stream_name(test, stream),
        test.streams[stream].kind == litmus::StreamKind::Blocking ? "cudaStreamDefault" : "cudaStreamNonBlocking");
  }
  for (int event = 0; reproducer.has_host_threads && event < std::ssize(test.events); ++event) {
    text += on_gpu(reproducer, reproducer.assignment.gpu_of_event[event]);
    text += fmt::format("  CHECK(cudaEventCreateWithFlags(&{}, cudaEventDisableTiming));\n",
                        identifier("event_", test.events[event]));
  }
  return text + (reproducer.has_host_threads
                     ? "  CHECK(cudaHostAlloc(&memory.results, sizeof(Results), cudaHostAllocMapped | "
                       "cudaHostAllocPortable));\n}\n"
                     : "  CHECK(cudaMalloc(&memory.results, sizeof(Results)));\n}\n");
}

std::string write_reset(const Reproducer& reproducer) {
  const litmus::Test& test = reproducer.test();
  std::string text = reproducer.has_host_threads ? "  *memory.results = {};\n"
                                                 : "  CHECK(cudaMemset(memory.results, 0, sizeof(Results)));\n";
  for (const int location : unshared_locations(test)) {
    const std::string address = "memory." + address_name(test, location);
    const litmus::Value initial = test.locations[location].initial;
    if (!reproducer.is_pooled(location)) {
      text += fmt::format("  set_location({}, {}, {});\n", address, emit::literal(initial),
                          std::clamp(test.locations[location].bytes, 4, 8));
    } else if (!host::first_allocation(test, location)) {
      text += fmt::format("  malloc_async({}, {}, cudaStreamLegacy);\n", address, initial);
    }
  }
  for (const std::string& handle : test.handles) {
    text += fmt::format("  {} = cudaStreamLegacy;\n", identifier("handle_", handle));
  }
  return text;
}

std::string write_run(const Reproducer& reproducer) {
  if (!reproducer.has_host_threads) {
    const KernelLayout& kernel = reproducer.kernels.front();
    return fmt::format("  if (memory.round % 2 == 1) empty_l2_cache();\n  launch({}, {}, {}, cudaStreamLegacy);\n",
                       kernel.name, kernel.blocks(), kernel.block_threads());
  }
  std::string columns;
  for (const int thread : host::host_threads(reproducer.test())) {
    columns += fmt::format("{}P{}", columns.empty() ? "" : ", ", thread);
  }
  return fmt::format("  synchronize_gpus();\n  run_together({{{}}});\n", columns);
}

std::string write_final_values(const Reproducer& reproducer) {
  std::string text = "  CHECK(cudaMemcpy(&results, memory.results, sizeof results, cudaMemcpyDefault));\n";
  bool any_pooled = false;
  for (const int location : unshared_locations(reproducer.test())) any_pooled |= reproducer.is_pooled(location);
  for (const litmus::Variable variable : reproducer.variables) {
    if (variable.is_register() || is_in_block(reproducer.test().locations[variable.index])) continue;
    const std::string operands = fmt::format("results.values[{}], memory.{}", reproducer.column_of(variable),
                                             address_name(reproducer.test(), variable.index));
    text += reproducer.is_pooled(variable.index)
                ? fmt::format("  get_pooled({});\n", operands)
                : fmt::format("  get_location<{}>({}, {});\n",
                              litmus::bytes_of(reproducer.test(), variable) == 8 ? "long long" : "int", operands,
                              variable.offset / 4);
  }
  return any_pooled ? text + "  free_all();\n" : text;
}

}  // namespace

std::string write_declarations(const Reproducer& reproducer) {
  const litmus::Test& test = reproducer.test();
  std::string text =
      fmt::format(R"(constexpr int kGpus = {};
constexpr int kInstances = {};  // copies of the test in one round, each with locations of its own
constexpr int kCounted = {};
constexpr int kSlotWords = {};  // from one instance's word to the next
[[maybe_unused]] constexpr int kLocationBytes = 4 * kSlotWords * kInstances;
constexpr int kVariables = {};
[[maybe_unused]] constexpr int kSpinLimit = {};

struct Results {{
  long long values[kVariables][kInstances];
  long long gave_up[kInstances];  // a spin reached its bound, so the instance is not counted
}};

struct Memory {{
)",
                  reproducer.assignment.gpus, reproducer.instances, reproducer.has_host_threads ? "1" : "kInstances",
                  reproducer.slot_words, reproducer.columns(), kReproducerSpins);
  for (const int location : unshared_locations(test)) {
    text += fmt::format("  int* {};\n", address_name(test, location));
  }
  text += R"(  void* tensor_maps;
  Results* results;
  unsigned round;
  int zero;  // unknown to the compiler, which would otherwise merge accesses and drop dependencies
};

Memory memory;
)";
  for (int stream = 0; stream < std::ssize(test.streams); ++stream) {
    if (is_declared(test.streams[stream])) text += fmt::format("cudaStream_t {};\n", stream_name(test, stream));
  }
  for (const std::string& event : test.events) text += fmt::format("cudaEvent_t {};\n", identifier("event_", event));
  for (const std::string& handle : test.handles) {
    text += fmt::format("std::atomic<cudaStream_t> {};  // a library handle, as far as it holds a stream\n",
                        identifier("handle_", handle));
  }
  return text;
}

std::string write_rounds(const Reproducer& reproducer, const std::string& device_check) {
  return fmt::format("{}\nvoid run_round(Results& results) {{\n{}{}  synchronize_gpus();\n{}}}\n",
                     write_set_up(reproducer, device_check), write_reset(reproducer), write_run(reproducer),
                     write_final_values(reproducer));
}

}  // namespace fenceline::cuda

#include "runner/host/gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "runner/cuda/cuda_device.h"

namespace fenceline::runner::host {
namespace {

using cuda::check;
using cuda::driver;

constexpr int kHostNativeAtomics = 86;
constexpr int kMemoryPools = 115;
constexpr int kPeerNativeAtomics = 3;
constexpr Result kPeerAccessAlreadyEnabled = 704;

// Kept until the process ends, because making a context takes longer than most tests.
Handle primary_context(int device) {
  static std::map<int, Handle> contexts;
  Handle& context = contexts[device];
  if (context == nullptr) check(driver().retain_context(&context, device), "cuDevicePrimaryCtxRetain");
  return context;
}

bool is_read_modify_write(const litmus::Instruction& instruction) {
  return instruction.op == litmus::Op::Atomic || instruction.op == litmus::Op::Reduction ||
         instruction.op == litmus::Op::BulkReduce;
}

}  // namespace

Gpus::Gpus(const Plan& plan, int first) {
  const int present = cuda::device_count();
  cuda::describe_device(first);  // throws if there is none
  if (present < plan.gpus) cannot_run(fmt::format("it needs {} GPUs, and this machine has {}", plan.gpus, present));
  for (int gpu = 0; gpu < plan.gpus; ++gpu) {
    const int index = (first + gpu) % present;
    Gpu& added = gpus_.emplace_back(Gpu{.index = index, .info = cuda::describe_device(index)});
    check(driver().device_get(&added.device, index), "cuDeviceGet");
    added.context = primary_context(added.device);
  }
  check_atomics(plan);
  for (int gpu = count() - 1; gpu >= 0; --gpu) {
    for (int peer = 0; peer < count(); ++peer) {
      if (peer != gpu) connect(gpu, peer);
    }
  }
  select(0);
}

Gpus::~Gpus() { driver().set_context(gpus_.front().context); }

bool Gpus::has_memory_pools(int gpu) const {
  return calls().create_pool != nullptr && attribute(gpu, kMemoryPools) != 0;
}

void Gpus::select(int gpu) const { check(driver().set_context(gpus_[gpu].context), "cuCtxSetCurrent"); }

void Gpus::synchronize() const {
  for (int gpu = count() - 1; gpu >= 0; --gpu) {
    if (count() > 1) select(gpu);
    check(driver().synchronize(), "cuCtxSynchronize");
  }
}

void Gpus::drain() const noexcept {
  for (int gpu = count() - 1; gpu >= 0; --gpu) {
    driver().set_context(gpus_[gpu].context);
    driver().synchronize();
  }
}

int Gpus::attribute(int gpu, int which) const {
  int value = 0;
  check(driver().device_attribute(&value, which, device(gpu)), "cuDeviceGetAttribute");
  return value;
}

void Gpus::connect(int gpu, int peer) const {
  int can = 0;
  check(calls().can_access_peer(&can, device(gpu), device(peer)), "cuDeviceCanAccessPeer");
  if (can == 0) cannot_run(fmt::format("GPU {} has no peer access to GPU {}", gpus_[gpu].index, gpus_[peer].index));
  driver().set_context(gpus_[gpu].context);
  const Result result = calls().enable_peer_access(gpus_[peer].context, 0);
  if (result != kPeerAccessAlreadyEnabled) check(result, "cuCtxEnablePeerAccess");
}

// Over a link without native atomics, a GPU's read-modify-write is a read and then a write to everyone else.
// The model knows no such link, so running the test would show outcomes that it forbids.
void Gpus::check_atomics(const Plan& plan) const {
  const std::vector<Place> places = fenceline::host::all_places(plan.test);
  const auto processor = [&](Place place) {
    return plan.test.threads[place.thread].placement.host ? litmus::kNone : plan.gpu_of_thread[place.thread];
  };
  for (const Place place : places) {
    const litmus::Instruction& atomic = fenceline::host::at(plan.test, place);
    const int gpu = processor(place);
    if (!is_read_modify_write(atomic) || gpu == litmus::kNone) continue;
    const litmus::Location& location = plan.test.locations[atomic.location];
    const int home = plan.gpu_of_location[atomic.location];
    const bool contended = std::ranges::any_of(places, [&](Place other) {
      const litmus::Instruction& rival = fenceline::host::at(plan.test, other);
      return processor(other) != gpu && rival.location == atomic.location &&
             (rival.op == litmus::Op::Store || is_read_modify_write(rival));
    });
    int native = 1;
    if (fenceline::host::is_host_memory(location)) {
      native = attribute(gpu, kHostNativeAtomics);
    } else if (location.space == litmus::Space::Global && home != gpu) {
      check(calls().peer_attribute(&native, kPeerNativeAtomics, device(gpu), device(home)), "cuDeviceGetP2PAttribute");
    }
    if (contended && native == 0) {
      cannot_run(
          fmt::format("P{}'s atomic on {} crosses a link without native atomics, and another processor writes it",
                      place.thread, location.name));
    }
  }
}

}  // namespace fenceline::runner::host

// The driver loads this library as CUDA_INJECTION64_PATH says, and CUPTI then tells it of every call.
#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "runner/capture/cupti/driver_call.h"
#include "runner/capture/cupti/search.h"
#include "runner/capture/recorder/recorder.h"
#include "runner/capture/recorder/wrapping.h"
#include "support/shared_library.h"

namespace fenceline::runner::capture {
namespace {

constexpr int kDriverDomain = 1;
constexpr int kRuntimeDomain = 2;
constexpr std::uint32_t kMostCallbacks = 2048;
constexpr int kOldestDriver = 12040;  // the first to tell the sizes of a kernel's parameters

// CUpti_CallbackData.
struct CallbackData {
  int is_exit;
  const char* function;
  char* arguments;
  const int* result;
  const char* symbol;
  Handle context;
  std::uint32_t context_number;
  std::uint64_t* correlation;  // ours, from the entry to the exit
  std::uint32_t correlation_number;
};

struct Subscription {
  const Hook* hook = nullptr;
  bool is_per_thread = false;
};

struct OpenCall {
  explicit OpenCall(const char* name) : scope(name) {}

  InCall scope;
  DriverCall call;
};

// Managed pages are protected only while the GPU has nothing to do with them, so such work is waited for.
class ManagedPages {
 public:
  void open() {
    const std::lock_guard lock(mutex_);
    ++open_calls_;
    watch_managed_memory(false);
  }

  void close_after(const DriverCall& call) {
    if (call.queued_on && !has_given_up_ && has_work_on_managed_memory() && !wait_for_turn(*call.queued_on)) {
      has_given_up_ = true;
      record(recording::Unsupported{call.name,
                                    "its work on managed memory did not end by itself, so the host's "
                                    "accesses to managed memory were not followed from here on"},
             0);
    }
    const std::lock_guard lock(mutex_);
    if (--open_calls_ == 0 && !has_given_up_) watch_managed_memory(true);
  }

 private:
  std::mutex mutex_;
  int open_calls_ = 0;
  std::atomic<bool> has_given_up_ = false;
};

ManagedPages managed_pages;
std::array<Subscription, kMostCallbacks> subscriptions;

void run_hook(const std::function<void(DriverCall&)>& handler, DriverCall& call) {
  try {
    if (handler) handler(call);
  } catch (const std::exception& error) {
    record(recording::Unsupported{call.name, error.what()}, 0);
  }
}

// The runtime's calls only lend their names to those that they make of the driver.
void take_callback(const Subscription& subscription, const CallbackData& data) {
  static thread_local std::list<OpenCall>* const open_calls = new std::list<OpenCall>;
  const Hook* hook = subscription.hook;
  if (data.is_exit == 0) {
    DriverCall& call = open_calls->emplace_back(data.function).call;
    call = {data.function, data.arguments, subscription.is_per_thread, data.context_number};
    if (hook != nullptr && hook->queues_work) managed_pages.open();
    if (hook != nullptr) run_hook(hook->before, call);
  } else if (!open_calls->empty() && std::string_view(open_calls->back().call.name) == data.function) {
    DriverCall& call = open_calls->back().call;
    call.arguments = data.arguments;
    if (hook != nullptr && *data.result == 0) run_hook(hook->after, call);
    if (hook != nullptr && hook->queues_work) managed_pages.close_after(call);
    open_calls->pop_back();
  }
}

void on_callback(void*, int domain, std::uint32_t id, const CallbackData* data) {
  static thread_local bool is_our_own_call = false;
  if (std::exchange(is_our_own_call, true)) return;
  take_callback(domain == kDriverDomain ? subscriptions[id] : Subscription(), *data);
  is_our_own_call = false;
}

const Hooks& all_hooks() {
  auto* hooks = new Hooks;
  for (const auto add : {add_memory_hooks, add_stream_hooks, add_module_hooks, add_launch_hooks, add_graph_hooks})
    add(*hooks);
  return *hooks;
}

bool subscribe_with(const SharedLibrary& cupti) {
  int (*subscribe)(Handle*, decltype(&on_callback), void*) = nullptr;
  int (*name_of)(int, std::uint32_t, const char**) = nullptr;
  int (*enable)(std::uint32_t, Handle, int, std::uint32_t) = nullptr;
  int (*enable_domain)(std::uint32_t, Handle, int) = nullptr;
  cupti.bind(subscribe, "cuptiSubscribe");
  cupti.bind(name_of, "cuptiGetCallbackName");
  cupti.bind(enable, "cuptiEnableCallback");
  cupti.bind(enable_domain, "cuptiEnableDomain");
  Handle subscriber = 0;
  if (subscribe(&subscriber, on_callback, nullptr) != 0) return false;
  static const Hooks& hooks = all_hooks();
  for (std::uint32_t id = 1; id < kMostCallbacks; ++id) {
    const char* text = nullptr;
    if (name_of(kDriverDomain, id, &text) != 0 || text == nullptr) continue;
    const std::string name = text;
    const bool is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
    const auto hook = hooks.find(is_per_thread ? name.substr(0, name.rfind('_')) : name);
    if (hook == hooks.end()) continue;
    subscriptions[id] = {&hook->second, is_per_thread};
    if (enable(1, subscriber, kDriverDomain, id) != 0) return false;
  }
  return enable_domain(1, subscriber, kRuntimeDomain) == 0;
}

// Empty if it has.
std::string why_not_subscribed() {
  int version = 0;
  call_driver("cuDriverGetVersion", &version);
  if (version < kOldestDriver) return "the driver is older than CUDA 12.4; install a newer one, or give --backend sim";
  bool is_found = false;
  for (int major = version / 1000; major >= kOldestDriver / 1000; --major) {
    const std::optional<SharedLibrary> cupti = SharedLibrary::open(cupti_candidates(major));
    if (cupti && subscribe_with(*cupti)) return "";
    is_found |= cupti.has_value();
  }
  return is_found
             ? "CUPTI refused to record; run the program under no other profiler, with a CUPTI that fits the driver"
             : "CUPTI was not found; install a CUDA toolkit or `pip install nvidia-cuda-cupti`, or name the "
               "library in FENCELINE_CUPTI";
}

}  // namespace

FENCELINE_EXPORT int InitializeInjection() {
  std::string reason;
  try {
    reason = why_not_subscribed();
  } catch (const std::exception& error) {
    reason = error.what();
  }
  if (!reason.empty()) record(recording::Unsupported{"cuInit", reason}, 0);
  return 1;
}

}  // namespace fenceline::runner::capture

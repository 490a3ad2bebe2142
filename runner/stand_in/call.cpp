#include "runner/stand_in/call.h"

#include <fmt/core.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "analysis/recording/format.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::stand_in {
namespace {

// A lock whose holder can see that others wait for it.
class Gate {
 public:
  void lock() {
    ++arriving_;
    mutex_.lock();
    --arriving_;
  }
  void unlock() { mutex_.unlock(); }
  bool is_wanted() const { return arriving_ != 0; }

  std::condition_variable_any changed;

 private:
  std::mutex mutex_;
  std::atomic<int> arriving_ = 0;
};

struct Doubts {
  std::set<std::string> reported;
};

thread_local CallName the_current_call;
thread_local bool is_being_served = false;

// For dl_iterate_phdr. The stand-in answers to every version's name, so only what an object asks for can tell.
int asks_for_runtime_12(dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* const first = std::bit_cast<const ElfW(Dyn)*>(object->dlpi_addr + segment.p_vaddr);
    const std::span entries(first, segment.p_memsz / sizeof *first);
    const auto names = std::ranges::find(entries, DT_STRTAB, &ElfW(Dyn)::d_tag);
    const auto is_runtime_12 = [&](const ElfW(Dyn) & entry) {
      // The loader relocates the table's address unless the segment is read-only.
      const ElfW(Addr) table = names->d_un.d_ptr + (names->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0);
      return entry.d_tag == DT_NEEDED &&
             std::string_view(std::bit_cast<const char*>(table + entry.d_un.d_val)) == "libcudart.so.12";
    };
    if (names != entries.end() && std::ranges::any_of(entries, is_runtime_12)) return 1;
  }
  return 0;
}

Status status_of(const std::function<void()>& body) {
  try {
    body();
    return Status::Success;
  } catch (const Refusal& refusal) {
    const bool has_no_such_status = !is_runtime_call() && text_of(refusal.status)->driver_name == nullptr;
    return has_no_such_status ? Status::InvalidValue : refusal.status;
  } catch (const std::bad_alloc&) {
    report_doubt(the_current_call.name, "the host has too little memory");
    return Status::OutOfMemory;
  } catch (const std::exception& error) {
    report_doubt(the_current_call.name, error.what());
    return Status::NotSupported;
  }
}

}  // namespace

Status serve(CallName call, const std::function<void()>& body) {
  while (*call.name == '_') ++call.name;
  const capture::InCall in_call(call.name);
  // A forked child has lost the thread that may hold the lock, and a signal handler may exit from within a call.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&the<Gate>()); });
  if (std::exchange(is_being_served, true)) return Status::IllegalState;
  const std::lock_guard lock(the<Gate>());
  the_current_call = call;
  const Status status = status_of(body);
  is_being_served = false;
  if (is_runtime_call() && status != Status::Success && status != Status::NotReady) last_error() = status;
  return status;
}

const CallName& current_call() { return the_current_call; }

bool is_runtime_call() { return std::string_view(the_current_call.name).starts_with("cuda"); }

Status& last_error() {
  thread_local Status status = Status::Success;
  return status;
}

int runtime_major() {
  static const int major = dl_iterate_phdr(asks_for_runtime_12, nullptr) != 0 ? 12 : 13;
  return major;
}

void let_others_in(std::chrono::microseconds most) { the<Gate>().changed.wait_for(the<Gate>(), most); }

bool others_want_in() { return the<Gate>().is_wanted(); }

void wake_waiters() { the<Gate>().changed.notify_all(); }

void report_doubt(const std::string& subject, const std::string& reason) {
  if (!the<Doubts>().reported.insert(subject + reason).second) return;
  capture::record(recording::Unsupported{subject, reason}, 0);
  if (std::getenv(recording::kFolderVariable) == nullptr) fmt::print(stderr, "fenceline: {}: {}\n", subject, reason);
}

void lacks(const std::string& what) {
  report_doubt(the_current_call.name, fmt::format("the stand-in lacks {}; run the program on a GPU", what));
  throw Refusal{Status::NotSupported};
}

}  // namespace fenceline::runner::stand_in

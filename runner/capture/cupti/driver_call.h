// One call of the program's to the driver, and the table of what to do before and after each kind.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "runner/capture/cupti/driver.h"

namespace fenceline::runner::capture {

struct DriverCall {
  const char* name = "";
  char* arguments = nullptr;   // laid out as a structure
  bool is_per_thread = false;  // stream 0 is the thread's own
  std::uint32_t context = 0;   // a number that no other context ever has

  // From before the call until after it.
  std::optional<recording::Launch> launch;
  std::optional<recording::LaunchGraph> graph;
  std::optional<recording::TensorMap> tensor_map;
  std::optional<Handle> queued_on;

  Handle stream(Handle given) const {
    return given != 0 ? given : is_per_thread ? recording::kPerThreadStream : recording::kLegacyStream;
  }
};

struct Hook {
  std::function<void(DriverCall&)> before;
  std::function<void(DriverCall&)> after;  // if it has succeeded
  bool queues_work = false;
};

// By the function's name, without the ending of its per-thread form. A handler takes the call and then its first
// arguments.
class Hooks : public std::map<std::string, Hook> {
 public:
  using Names = std::initializer_list<const char*>;

  void before(Names names, auto handler) {
    for (const char* name : names) (*this)[name].before = unpacking(+handler);
  }
  void after(Names names, auto handler) {
    for (const char* name : names) (*this)[name].after = unpacking(+handler);
  }
  // For those that give the GPU something to do.
  void queued(Names names, auto handler) {
    after(names, handler);
    for (const char* name : names) (*this)[name].queues_work = true;
  }
  void unsupported(Names names, const char* reason);

 private:
  template <typename Value>
  static Value next_argument(const DriverCall& call, std::size_t& offset) {
    Value value;
    constexpr std::size_t kBytes = sizeof(Value);  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
    offset = (offset + alignof(Value) - 1) / alignof(Value) * alignof(Value) + kBytes;
    std::memcpy(static_cast<void*>(&value), call.arguments + offset - kBytes, kBytes);
    return value;
  }

  template <typename... Arguments>
  static std::function<void(DriverCall&)> unpacking(void (*handler)(DriverCall&, Arguments...)) {
    return [handler](DriverCall& call) {
      [[maybe_unused]] std::size_t offset = 0;
      std::apply(handler, std::tuple<DriverCall&, Arguments...>{call, next_argument<Arguments>(call, offset)...});
    };
  }
};

void add_memory_hooks(Hooks& hooks);
void add_stream_hooks(Hooks& hooks);
void add_module_hooks(Hooks& hooks);
void add_launch_hooks(Hooks& hooks);
void add_graph_hooks(Hooks& hooks);

// A table that any thread may use. It is never destroyed, since calls come until the process ends.
template <typename Key, typename Value>
class SharedTable {
 public:
  void set(const Key& key, Value value) {
    const std::lock_guard lock(mutex_);
    values_->insert_or_assign(key, std::move(value));
  }
  void change(const Key& key, const auto& how) {
    const std::lock_guard lock(mutex_);
    how((*values_)[key]);
  }
  void erase(const Key& key) {
    const std::lock_guard lock(mutex_);
    values_->erase(key);
  }
  std::optional<Value> get(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = values_->find(key);
    return found != values_->end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value>* values_ = new std::map<Key, Value>;
};

}  // namespace fenceline::runner::capture

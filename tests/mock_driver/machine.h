// The state of the mock's GPUs. Queued work runs as late as it can: while a thread waits for it, and otherwise only a
// little each millisecond. Time on the GPUs passes in steps, so a held stream stays held on a busy machine too.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tests/mock_driver/kernel.h"

namespace fenceline::mock {

inline constexpr int kHost = -1;

// The values of CUresult that the mock returns.
enum Error {
  kInvalidValue = 1,
  kNoDevice = 100,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kPeerAccessAlreadyEnabled = 704,
  kLaunchFailed = 719
};

struct Stream {
  enum class Kind { NonBlocking, Blocking, Legacy };

  std::string name;
  int gpu = 0;
  Kind kind = Kind::NonBlocking;
};

using TaskSet = std::set<std::uint64_t>;

struct Task {
  std::uint64_t id = 0;
  const Stream* stream = nullptr;
  TaskSet after;
  bool programmatic = false;
  TaskSet prerequisite;
  std::optional<Grid> grid;
  std::size_t steps = 0;  // before `effect`
  std::function<void()> effect;
};

struct Allocation {
  std::size_t bytes = 0;
  int gpu = kHost;
  bool sync_memops = false;
};

class Machine {
 public:
  static Machine& instance();

  // Runs one API call under the lock, and returns the Error that it throws, or else 0.
  // MOCK_CUDA_HANG_AT and MOCK_CUDA_FAULT_AT name the call that never returns, or that spoils the process.
  static int serve(const char* call, const std::function<void(Machine&)>& body);
  // Appends "tTHREAD gpuCURRENT CALL DETAILS" to the file that MOCK_CUDA_LOG names.
  void log(const std::string& details) const;

  int gpus() const { return gpus_; }
  static int current_gpu();
  static void set_current_gpu(int gpu);
  std::set<std::pair<int, int>>& peers() { return peers_; }

  std::uint64_t allocate(std::size_t bytes, int gpu);
  void release(std::uint64_t address);
  Allocation* find(std::uint64_t address);  // none for pageable memory
  std::string place_name(std::uint64_t address);

  // Takes the handles of the default streams too.
  const Stream& stream(void* handle);
  Stream& create_stream(Stream::Kind kind);

  TaskSet enqueue(void* stream, Task task);
  TaskSet pending(const std::function<bool(const Stream&)>& chosen) const;
  void wait_for(const TaskSet& tasks);

 private:
  Machine();
  bool is_done(const TaskSet& tasks) const;
  void* reach(int gpu, std::uint64_t address);
  void step();

  std::mutex lock_;
  int gpus_;
  int log_file_ = -1;
  int fault_ = 0;
  std::set<std::pair<int, int>> peers_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::list<Stream> streams_;
  std::map<std::pair<int, int>, Stream> default_streams_;  // by GPU and thread
  std::list<Task> tasks_;                                  // pending, oldest first
  std::uint64_t tasks_made_ = 0;
  std::uint32_t nanoseconds_ = 0;
};

// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
inline void* to_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }
inline std::uint64_t to_address(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

}  // namespace fenceline::mock

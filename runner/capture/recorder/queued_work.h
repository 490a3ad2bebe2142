// Which pinned and managed bytes belong to work that the host has not waited for. It only chooses what to watch, and
// may err towards more: the judge of the recording decides what is ordered.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/allocations.h"
#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

class QueuedWork {
 public:
  using Stream = std::tuple<recording::Handle, int, std::uint32_t>;  // a default one is of a device and a thread too
  struct Use {
    recording::Address begin = 0;
    recording::Address end = 0;
    bool writes = false;
    bool is_managed = false;
    Stream stream;

    auto operator<=>(const Use&) const = default;
  };
  struct Change {
    std::vector<Use> added;
    bool has_removed = false;
  };

  explicit QueuedWork(const Allocations& allocations) : allocations_(allocations) {}

  // A Free must be taken before the allocations forget it.
  Change take(const recording::Call& call);

  Ranges used(bool only_written, bool with_managed) const;
  bool uses_managed() const { return uses_managed_; }

 private:
  using Clock = std::map<Stream, std::uint64_t>;  // the latest call known of each

  Stream stream_of(recording::Handle handle) const;
  Clock awaited_by(const Stream& stream) const;
  Clock& enqueue(recording::Handle stream);
  void retire(const Clock& done);
  void use(recording::Address address, std::uint64_t bytes, bool writes);

  void add_uses(const recording::Launch& launch);
  void add_uses(const recording::Copy& copy);
  void add_uses(const recording::Memset& memset);
  void add_uses(const auto&) {}

  void follow(const recording::Launch& launch);
  void follow(const recording::Copy& copy);
  void follow(const recording::Memset& memset);
  void follow(const recording::LaunchGraph& graph);
  void follow(const recording::Free& free);
  void follow(const recording::CreateStream& created);
  void follow(const recording::RecordEvent& record);
  void follow(const recording::WaitEvent& wait);
  void follow(const recording::Synchronize& wait);
  void follow(const auto&) {}

  const Allocations& allocations_;
  std::map<Use, std::uint64_t> uses_;  // with the latest call that made each
  bool uses_managed_ = false;
  std::map<Stream, Clock> streams_;
  std::map<Stream, int> devices_;
  std::set<recording::Handle> non_blocking_;
  std::map<recording::Handle, Clock> events_;

  // Of the call in hand.
  std::uint64_t now_ = 0;
  int device_ = 0;
  std::uint32_t thread_ = 0;
  Stream stream_;
  Change change_;
};

}  // namespace fenceline::runner::capture

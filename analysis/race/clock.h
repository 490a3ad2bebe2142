// Vector clocks. Times come from one counter for the whole run, so one mark can stand for a warp or a whole block.
#pragma once

#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/trace/event.h"

namespace fenceline::race {

using namespace trace;

// Within a block, a series of operations that become known in the order of their times: a warp's own accesses, its
// asynchronous operations of one kind, or all that complete on one mbarrier.
using Channel = std::uint32_t;

constexpr Channel channel_of(Agent agent, std::uint32_t warp_or_offset) {
  return static_cast<Channel>(agent) << kOwnerShift | warp_or_offset;
}
constexpr bool is_synchronous(Channel channel) { return channel < channel_of(Agent::Copy, 0); }

// What these lanes did on the channel up to `time` is in the past.
struct Mark {
  Channel channel = 0;
  Mask lanes = 0;
  Time time = 0;

  bool operator==(const Mark&) const = default;
};

// A set of operations that holds, with each, the earlier ones of its lane and channel. It is an immutable tree over
// block numbers whose copies share nodes, so a join costs only as much as its two sides differ.
class Frontier {
 public:
  Frontier() = default;
  // `everyone` is a mark for the synchronous accesses of all the block's threads.
  Frontier(std::uint32_t block, std::vector<Mark> marks, Time everyone = 0);

  bool empty() const { return root_ == nullptr; }
  bool mentions(std::uint32_t block) const { return leaf(block) != nullptr; }
  Mask lanes_through(std::uint32_t block, Channel channel, Time time) const;
  // 0 if nothing of the lane is in the set.
  Time time_of(std::uint32_t block, Channel channel, int lane) const;

  void join(const Frontier& other);
  // What it holds of this block, and of all the others.
  Frontier of_block(std::uint32_t block) const;
  Frontier without_block(std::uint32_t block) const;
  bool operator==(const Frontier& other) const { return are_equal(root_.get(), other.root_.get()); }

 private:
  static constexpr int kFanOutBits = 3;
  static constexpr std::uint32_t kFanOut = 1 << kFanOutBits;

  struct Node;
  using Link = boost::intrusive_ptr<const Node>;
  struct Node : boost::intrusive_ref_counter<Node, boost::thread_unsafe_counter> {
    int height = 0;  // 0 for a block
    // Of the inner nodes of one lineage, each holds all that those of earlier generations do. So a thread that polls a
    // counter need not compare what it acquired last time with what is there now.
    mutable bool has_heir = false;
    std::uint32_t generation = 0;
    std::uint64_t lineage = 0;  // 0 for none
    Time everyone = 0;
    std::vector<Mark> marks;  // by channel, then latest first; a lane is in at most one of a channel
    std::array<Link, kFanOut> children;
  };

  const Node* leaf(std::uint32_t block) const;
  static Link without(const Link& node, std::uint64_t block);
  static Link joined(const Link& left, const Link& right);
  static Link joined_leaves(const Link& left, const Link& right);
  static bool are_equal(const Node* left, const Node* right);

  Link root_;
};

// The senses in which an operation can lie in a thread's past. All of them travel along happens-before.
enum class Past : std::uint8_t {
  Ordered,       // happens-before itself
  FencedShared,  // with a fence.proxy.async on the way that covers the shared memory of the operation's own block,
  FencedPeer,    // that of another block, or global memory
  FencedGlobal,
  FencedAlias,     // with a fence.proxy.alias on the way
  MapReleased,     // with a tensormap release on the way
  Initialized,     // through fence.mbarrier_init, which counts only for mbarrier.init
  TensorReleased,  // with a tcgen05.fence::before_thread_sync on the way; it also travels along relaxed signals
  OwnShared,       // through a .sync_restrict release, which counts only for the shared memory of the operation's block
  AnyShared,       // through a .sync_restrict acquire, which counts only for shared memory
  Sequenced,       // through the order of fence.sc, which only keeps a load from being stale
  // These two are not promised by the ISA, and lead to notes.
  ThroughExit,   // its thread exited, which released a barrier
  ThroughScope,  // through an arrival or a wait whose scope leaves out the other block
  Count,
};

class Clock {
 public:
  Frontier& operator[](Past past) { return frontiers_[static_cast<std::size_t>(past)]; }
  const Frontier& operator[](Past past) const { return frontiers_[static_cast<std::size_t>(past)]; }

  bool empty() const;
  void join(const Clock& other);
  bool operator==(const Clock&) const = default;

 private:
  std::array<Frontier, static_cast<std::size_t>(Past::Count)> frontiers_;
};

}  // namespace fenceline::race

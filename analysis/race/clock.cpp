#include "analysis/race/clock.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

namespace fenceline::race {
namespace {

bool is_listed_before(const Mark& left, const Mark& right) {
  return left.channel != right.channel ? left.channel < right.channel : left.time > right.time;
}

// Leaves each lane of a sorted list only in its latest mark.
void drop_implied_marks(std::vector<Mark>& marks, Time everyone) {
  std::size_t kept = 0;
  Mask seen = 0;
  for (Mark mark : marks) {
    if (mark.time <= everyone && is_synchronous(mark.channel)) continue;
    if (kept == 0 || marks[kept - 1].channel != mark.channel) seen = 0;
    mark.lanes &= ~seen;
    if (mark.lanes == 0) continue;
    if (seen != 0 && marks[kept - 1].time == mark.time) {
      marks[kept - 1].lanes |= mark.lanes;
    } else {
      marks[kept++] = mark;
    }
    seen |= mark.lanes;
  }
  marks.resize(kept);
}

}  // namespace

Frontier::Frontier(std::uint32_t block, std::vector<Mark> marks, Time everyone) {
  std::ranges::sort(marks, is_listed_before);
  drop_implied_marks(marks, everyone);
  if (marks.empty() && everyone == 0) return;
  auto* const bottom = new Node;
  root_ = bottom;
  bottom->everyone = everyone;
  bottom->marks = std::move(marks);
  for (; block != 0; block >>= kFanOutBits) {
    auto* const parent = new Node;
    parent->height = root_->height + 1;
    parent->children[block % kFanOut] = std::exchange(root_, parent);
  }
}

// A node that is lower than its place in the tree stands for a chain of first children.
const Frontier::Node* Frontier::leaf(std::uint32_t block) const {
  const Node* node = root_.get();
  std::uint64_t rest = block;
  while (node != nullptr && node->height > 0) {
    const int shift = (node->height - 1) * kFanOutBits;
    if (rest >> shift >= kFanOut) return nullptr;
    node = node->children[rest >> shift].get();
    rest &= (std::uint64_t{1} << shift) - 1;
  }
  return rest == 0 ? node : nullptr;
}

Mask Frontier::lanes_through(std::uint32_t block, Channel channel, Time time) const {
  const Node* node = leaf(block);
  if (node == nullptr) return 0;
  if (time <= node->everyone && is_synchronous(channel)) return kAllLanes;
  Mask lanes = 0;
  auto mark = std::ranges::lower_bound(node->marks, channel, {}, &Mark::channel);
  for (; mark != node->marks.end() && mark->channel == channel && mark->time >= time; ++mark) lanes |= mark->lanes;
  return lanes;
}

Time Frontier::time_of(std::uint32_t block, Channel channel, int lane) const {
  const Node* node = leaf(block);
  if (node == nullptr) return 0;
  for (const Mark& mark : std::ranges::equal_range(node->marks, channel, {}, &Mark::channel)) {
    if (has_lane(mark.lanes, lane)) return mark.time;
  }
  return is_synchronous(channel) ? node->everyone : 0;
}

void Frontier::join(const Frontier& other) {
  if (other.root_ != nullptr && other.root_ != root_) root_ = joined(root_, other.root_);
}

Frontier Frontier::of_block(std::uint32_t block) const {
  const Node* node = leaf(block);
  return node == nullptr ? Frontier() : Frontier(block, node->marks, node->everyone);
}

Frontier Frontier::without_block(std::uint32_t block) const {
  Frontier rest = *this;
  if (mentions(block)) rest.root_ = without(root_, block);
  return rest;
}

Frontier::Link Frontier::without(const Link& node, std::uint64_t block) {
  if (node->height == 0) return nullptr;
  const int shift = (node->height - 1) * kFanOutBits;
  auto* const copy = new Node;
  copy->height = node->height;
  copy->children = node->children;
  Link& child = copy->children[block >> shift];
  child = without(child, block & ((std::uint64_t{1} << shift) - 1));
  return copy;
}

Frontier::Link Frontier::joined_leaves(const Link& left, const Link& right) {
  const Time everyone = std::max(left->everyone, right->everyone);
  std::vector<Mark> marks;
  marks.reserve(left->marks.size() + right->marks.size());
  std::ranges::merge(left->marks, right->marks, std::back_inserter(marks), is_listed_before);
  drop_implied_marks(marks, everyone);
  if (everyone == right->everyone && marks == right->marks) return right;
  if (everyone == left->everyone && marks == left->marks) return left;
  auto* const node = new Node;
  node->everyone = everyone;
  node->marks = std::move(marks);
  return node;
}

// Returns one of the two where it can, so that later joins find shared nodes.
Frontier::Link Frontier::joined(const Link& left, const Link& right) {
  if (left == nullptr || left == right) return right;
  if (right == nullptr) return left;
  if (left->height < right->height) return joined(right, left);
  if (left->height == 0) return joined_leaves(left, right);
  if (left->lineage != 0 && left->lineage == right->lineage) return left->generation > right->generation ? left : right;
  std::array<Link, kFanOut> children = left->children;
  if (left->height > right->height) {
    children[0] = joined(children[0], right);
  } else {
    for (std::size_t at = 0; at < kFanOut; ++at) children[at] = joined(children[at], right->children[at]);
    if (children == right->children) return right;
  }
  if (children == left->children) return left;
  auto* const node = new Node;
  node->height = left->height;
  node->children = std::move(children);
  static std::atomic<std::uint64_t> lineages = 0;
  const bool is_heir = left->lineage != 0 && !std::exchange(left->has_heir, true);
  node->lineage = is_heir ? left->lineage : ++lineages;
  node->generation = left->generation + 1;
  return node;
}

bool Frontier::are_equal(const Node* left, const Node* right) {
  if (left == right) return true;
  if (left == nullptr || right == nullptr || left->height != right->height) return false;
  if (left->height == 0) return left->everyone == right->everyone && left->marks == right->marks;
  return std::ranges::equal(left->children, right->children, are_equal, &Link::get, &Link::get);
}

bool Clock::empty() const { return std::ranges::all_of(frontiers_, &Frontier::empty); }

void Clock::join(const Clock& other) {
  for (std::size_t at = 0; at < frontiers_.size(); ++at) frontiers_[at].join(other.frontiers_[at]);
}

}  // namespace fenceline::race

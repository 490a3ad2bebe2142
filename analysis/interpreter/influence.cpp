#include "analysis/interpreter/influence.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "analysis/interpreter/paths.h"

namespace fenceline::interpreter {
namespace {

// A set of memories. Buffers beyond the bits that are left share them.
using Memories = std::uint64_t;
constexpr Memories kInShared = 1;
constexpr Memories kInLocal = 2;
constexpr Memories kInParameters = 4;
constexpr Memories kInVariables = 8;
constexpr Memories kBehindPointers = 16;
constexpr int kFirstBufferBit = 5;
constexpr Memories kAnyMemory = ~Memories{0};

Memories memory_of_buffer(std::size_t buffer) {
  return Memories{1} << (kFirstBufferBit + buffer % (64 - kFirstBufferBit));
}

Memories memory_named_by(std::uint64_t constant) {
  if (constant < region_base(kParameterRegion) || constant >= kSharedWindow) return 0;
  return region_of(constant) == kParameterRegion ? kInParameters : kInVariables;
}

// Whether its inputs are values to be stored, as against sizes and coordinates.
bool stores_its_inputs(std::string_view opcode) {
  constexpr auto kStores = std::to_array<std::string_view>(
      {"st.", "stmatrix", "atom", "red.", "wmma.store", "multimem.st", "multimem.red", "tcgen05.st"});
  return !opcode.starts_with("st.bulk") &&
         std::ranges::any_of(kStores, [&](std::string_view store) { return opcode.starts_with(store); });
}

class InfluenceFinder {
 public:
  InfluenceFinder(const Program& program, const ParameterPointers& pointers)
      : program_(program),
        pointers_(pointers),
        paths_(program),
        targets_(program.register_count),
        steers_(program.register_count) {
    for (const auto& [offset, buffer] : pointers) given_ |= memory_of_buffer(buffer);
  }

  Influence find() {
    const auto ops = static_cast<std::uint32_t>(program_.ops.size());
    // Values are not followed through calls.
    if (program_.routines.size() > 1) steering_ = kAnyMemory;
    while (steering_ != kAnyMemory && std::exchange(has_changed_, false)) {
      for (std::uint32_t op = 0; op < ops; ++op) follow_pointers(program_.ops[op]);
    }
    for (has_changed_ = true; steering_ != kAnyMemory && std::exchange(has_changed_, false);) {
      for (std::uint32_t op = ops; op-- > 0;) follow_back(op);
    }
    return conclusion();
  }

 private:
  void widen(Memories& set, Memories more) {
    has_changed_ |= (more & ~set) != 0;
    set |= more;
  }
  void steer(Slot slot) {
    if (slot <= kSink || steers_[slot]) return;
    steers_[slot] = true;
    has_changed_ = true;
  }
  bool any_steers(const std::vector<Slot>& slots) const {
    return std::ranges::any_of(slots, [&](Slot slot) { return slot > kSink && steers_[slot]; });
  }
  Memories targets_of(Slot slot) const {
    return slot < 0 ? memory_named_by(program_.constants[~slot][0]) : targets_[slot];
  }

  static std::optional<std::uint32_t> parameter_read_by(const Op& op) {
    if (op.addresses.size() != 1 || op.out.empty() || op.addresses[0].base != kZero ||
        memory_named_by(op.addresses[0].offset) != kInParameters)
      return std::nullopt;
    return offset_of(op.addresses[0].offset);
  }

  Memories memories_at(const AddressOperand& address) const {
    if (address.space == Space::Shared || address.space == Space::SharedCluster) return kInShared;
    if (address.space == Space::Local) return kInLocal;
    const Memories named = targets_of(address.base) | memory_named_by(address.offset);
    if (address.space == Space::Param) return (named & kInParameters) != 0 ? kInParameters : kInLocal;
    if (address.space == Space::Generic) return named | kInShared | kInLocal;
    return named != 0 ? named : kAnyMemory;
  }

  Memories memories_touched_by(const Op& op) const {
    if (op.category != Category::Access && op.category != Category::Wgmma) return 0;
    Memories touched = op.addresses.empty() ? kInShared : 0;
    for (const AddressOperand& address : op.addresses) touched |= memories_at(address);
    // A copy may go through a tensor map.
    const bool is_copy = op.addresses.size() > 1;
    return touched | (is_copy ? kBehindPointers : 0) | (is_copy && (touched & kInParameters) != 0 ? given_ : 0);
  }

  void follow_pointers(const Op& op) {
    Memories carried = 0;
    for (const Slot slot : op.in) carried |= targets_of(slot);
    const Memories touched = memories_touched_by(op);
    if (const std::optional<std::uint32_t> offset = parameter_read_by(op)) {
      for (const auto& [at, buffer] : pointers_) {
        if (at < *offset + op.number && *offset < at + sizeof(Place)) carried |= memory_of_buffer(buffer);
      }
    } else if (touched != 0 && op.type.bits >= 64) {
      widen(stored_, carried);
      carried = stored_ | kBehindPointers | ((touched & kInParameters) != 0 ? given_ : 0);
    }
    for (const Slot slot : op.out) widen(targets_[slot], slot == kSink ? 0 : carried);
  }

  bool branch_matters(std::uint32_t index) {
    const Fork& fork = paths_.fork_at(index);
    return fork.is_visible || any_steers(fork.results) || (steering_ & kInLocal) != 0;
  }

  // Another kernel may be waiting for the value.
  static bool signals(const Op& op, Memories touched) {
    return op.order != Order::Weak && touched != kInShared && !op.type.is_float();
  }

  void follow_back(std::uint32_t index) {
    const Op& op = program_.ops[index];
    if (op.category == Category::Control && op.gathering == Gathering::None) {
      if (op.guard != kNoGuard && !steers_[op.guard] && branch_matters(index)) steer(op.guard);
      std::ranges::for_each(op.in, [&](Slot slot) { steer(slot); });
      return;
    }
    const bool is_store = op.category == Category::Access && stores_its_inputs(program_.instruction_of(index)->opcode);
    const Memories touched = parameter_read_by(op) ? 0 : memories_touched_by(op);
    const bool is_needed = any_steers(op.out) || ((is_store || op.addresses.size() > 1) && (touched & steering_) != 0);
    if (is_needed) widen(steering_, touched);
    reads_maps_ |= op.addresses.size() > 1 && (touched & kInParameters) != 0;
    if (is_store && signals(op, touched)) signalled_ |= touched;
    const bool is_visible = op.category > Category::Control && paths_.bears_on_races(index);
    if (op.gathering == Gathering::Members) steer(op.in.back());
    // The first input of a shuffle is data, and the others choose lanes.
    for (std::size_t input = 1; op.category == Category::Control && input < op.in.size(); ++input) steer(op.in[input]);
    if (!is_needed && !is_visible && op.gathering == Gathering::None) return;
    steer(op.guard);
    for (const AddressOperand& address : op.addresses) steer(address.base);
    for (const Slot slot : op.in) {
      const bool is_descriptor = paths_.bits_of(slot) == 64;
      const bool is_data = is_store ? !signals(op, touched) : op.category == Category::Wgmma && !is_descriptor;
      if (is_needed || (is_visible && !is_data)) steer(slot);
    }
  }

  Influence::Contents contents_in(Memories memories) const {
    Influence::Contents contents{{}, (memories & kInVariables) != 0, (memories & kBehindPointers) != 0};
    for (const auto& [offset, buffer] : pointers_) {
      contents.buffers.resize(std::max(contents.buffers.size(), buffer + 1));
      contents.buffers[buffer] = (memories & memory_of_buffer(buffer)) != 0;
    }
    return contents;
  }

  Influence conclusion() const {
    const NamedBytes last = program_.parameters.empty() ? NamedBytes{} : program_.parameters.back();
    Influence influence{std::vector<bool>(last.offset + last.bytes, reads_maps_ || (steering_ & kInParameters) != 0),
                        contents_in(steering_), contents_in(steering_ | signalled_)};
    for (const Op& op : program_.ops) {
      const std::optional<std::uint32_t> offset = parameter_read_by(op);
      if (!offset || !any_steers(op.out)) continue;
      for (std::size_t at = *offset; at < *offset + op.number && at < influence.parameter_bytes.size(); ++at)
        influence.parameter_bytes[at] = true;
    }
    return influence;
  }

  const Program& program_;
  const ParameterPointers& pointers_;
  Paths paths_;
  Memories given_ = 0;
  Memories stored_ = 0;            // what the pointers that the kernel stores lead to
  std::vector<Memories> targets_;  // by register: where it may point
  std::vector<bool> steers_;       // by register
  Memories steering_ = 0;
  Memories signalled_ = 0;
  bool reads_maps_ = false;
  bool has_changed_ = true;
};

}  // namespace

Influence influence_on(const Program& program, const ParameterPointers& pointers) {
  return InfluenceFinder(program, pointers).find();
}

}  // namespace fenceline::interpreter

// A test is hashed with everything numbered in order of first use, once for each order of its threads that their
// shapes leave open; the least value is its identity.
#include "litmus/canonical.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "support/random.h"

namespace fenceline::litmus {
namespace {

// Enough for seven threads of one shape. Past it, equal tests may get different hashes, but never the reverse.
constexpr int kMostThreadOrders = 5040;

class Digest {
 public:
  template <typename... Fields>
  Digest& add(Fields... fields) {
    ((state_ = Random(state_ ^ static_cast<std::uint64_t>(fields)).next()), ...);
    return *this;
  }
  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0;
};

template <typename Key>
class FirstUse {
 public:
  int find(const Key& key) const {
    const auto found = std::ranges::find(keys_, key);
    return found == keys_.end() ? kNone : static_cast<int>(found - keys_.begin());
  }
  int number(const Key& key) {
    if (find(key) == kNone) keys_.push_back(key);
    return find(key);
  }

 private:
  std::vector<Key> keys_;
};

class RenumberingHasher {
 public:
  // `rank` gives each thread's place in the order being tried.
  RenumberingHasher(const Test& test, const std::vector<int>& rank) : test_(test), rank_(rank) {
    // A host thread's calls go to GPU 0 unless they launch on another, so there its number is more than a name.
    if (has_host_thread(test)) gpus_.number(0);
  }

  void add_thread(int index) {
    const Thread& thread = test_.threads[index];
    add_placement(thread.placement, index);
    FirstUse<std::string_view> labels;
    digest_.add(thread.code.size());
    for (const Instruction& instruction : thread.code) {
      add_instruction(index, instruction);
      if (!instruction.label.empty()) digest_.add(labels.number(instruction.label));
    }
  }

  void add_condition() {
    std::uint64_t shown = 0;
    for (const Variable variable : test_.shown) shown += hash_of(Term{variable});
    digest_.add(test_.quantifier, hash_of(test_.predicate), test_.filter ? hash_of(*test_.filter) : 0, shown);
  }

  std::uint64_t value() const { return digest_.value(); }

 private:
  void add_placement(const Placement& at, int index) {
    digest_.add(at.host);
    if (at.host) return;
    // A warp or cluster without a number is one of its own.
    digest_.add(gpus_.number(at.gpu), blocks_.number({at.gpu, at.cta}),
                warps_.number({at.gpu, at.cta, at.warp == kNone ? -1 - index : at.warp}),
                clusters_.number({at.gpu, at.cluster == kNone ? -1 - at.cta : at.cluster}));
  }

  void add_instruction(int thread, const Instruction& instruction) {
    digest_.add(traits_of(instruction.op).identity, instruction.order, instruction.scope, instruction.proxy,
                instruction.operation, instruction.comparison, instruction.no_increment, instruction.read_only,
                instruction.tensor, instruction.programmatic, instruction.operands.size(),
                instruction.in_other_blocks.size());
    // Only what departs from a plain word counts, so that stored results of such tests keep their hashes.
    if (!is_word_sized(instruction) || has_access_qualifier(instruction)) {
      digest_.add('q', instruction.bytes, instruction.elements, instruction.offset, instruction.sign_extends,
                  instruction.is_unsigned, instruction.is_volatile, instruction.mmio, instruction.non_coherent,
                  instruction.cluster_window, instruction.cache, instruction.eviction, instruction.prefetch);
    }
    if (instruction.suspends) digest_.add('t');
    if (instruction.in_pair || instruction.narrow) digest_.add('g', instruction.in_pair, instruction.narrow);
    if (instruction.fenced_space != FencedSpace::All) digest_.add('f', instruction.fenced_space);
    add_register(thread, instruction.result);
    for (const int result : instruction.more_results) add_register(thread, result);
    add_register(thread, instruction.address_register);
    for (const int location : {instruction.location, instruction.source, instruction.mbarrier}) add_location(location);
    for (const BlockOperands& target : instruction.in_other_blocks) {
      add_location(target.location);
      add_location(target.mbarrier);
      if (target.source != kNone) add_location(target.source);
    }
    const bool barrier = instruction.op == Op::BarrierSync || instruction.op == Op::BarrierArrive;
    for (const Operand& operand : instruction.operands) {
      add_register(thread, operand.reg);
      const bool is_barrier_name = barrier && &operand == instruction.operands.data();
      digest_.add(is_barrier_name ? barriers_.number(static_cast<int>(operand.constant)) : operand.constant);
    }
    if (instruction.stream != kNone) {
      digest_.add('s', streams_.number(instruction.stream), test_.streams[instruction.stream].kind);
    }
    if (instruction.event != kNone) digest_.add('e', events_.number(instruction.event));
    if (instruction.handle != kNone) digest_.add('h', handles_.number(instruction.handle));
    std::uint64_t launched = 0;
    for (const int other : instruction.launched) launched += Digest().add(rank_[other]).value();
    digest_.add(launched);
  }

  Value initial_of(Variable variable) const { return initial_value(test_, variable); }

  void add_register(int thread, int number) {
    if (number == kNone) {
      digest_.add(kNone);
    } else {
      digest_.add(variables_.number({thread, number}), initial_of({thread, number}));
    }
  }

  void add_location(int index) {
    for (; index != kNone; index = test_.locations[index].alias_of) {
      const Location& location = test_.locations[index];
      digest_.add(variables_.number({kNone, index}), initial_of({kNone, index}), location.space, location.is_mbarrier,
                  location.sync_memops, location.alias_proxy);
      if (location.bytes != 4) digest_.add('b', location.bytes);
      if (is_in_block(location)) digest_.add(blocks_.number({0, location.cta}));
    }
    digest_.add(kNone);
  }

  std::uint64_t hash_of(const Term& term) const {
    if (!term.variable) return Digest().add('c', term.constant).value();
    Variable variable = *term.variable;
    if (!variable.is_register()) variable.index = physical_location(test_, variable.index);
    Digest digest;
    digest.add('v', variables_.find({variable.thread, variable.index}), initial_of(variable));
    if (variable.offset != 0) digest.add(variable.offset);
    return digest.value();
  }

  // Sums make the order of a junction's parts, and of an equality's sides, immaterial.
  std::uint64_t hash_of(const Predicate& predicate) const {
    if (predicate.kind == Predicate::Kind::Compare) {
      const bool symmetric = predicate.comparison == Comparison::Eq || predicate.comparison == Comparison::Ne;
      const std::uint64_t left = hash_of(predicate.left);
      return Digest().add(predicate.comparison, left + hash_of(predicate.right), symmetric ? 0 : left).value();
    }
    std::uint64_t parts = 0;
    for (const Predicate& part : predicate.parts) parts += hash_of(part);
    if (predicate.parts.size() == 1 && predicate.kind != Predicate::Kind::Not) return parts;
    return Digest().add('j', predicate.kind, parts).value();
  }

  const Test& test_;
  const std::vector<int>& rank_;
  Digest digest_;
  FirstUse<Variable> variables_;
  FirstUse<int> gpus_, streams_, events_, handles_, barriers_;
  FirstUse<std::pair<int, int>> blocks_, clusters_;
  FirstUse<std::tuple<int, int, int>> warps_;
};

// Steps through the orders that keep threads sorted by shape, like an odometer.
bool next_thread_order(std::vector<int>& order, const std::vector<std::uint64_t>& shapes) {
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if(first, order.end(), [&](int thread) { return shapes[thread] != shapes[*first]; });
    if (std::next_permutation(first, last)) return true;
    first = last;
  }
  return false;
}

}  // namespace

std::string canonical_hash(const Test& test) {
  const int count = static_cast<int>(test.threads.size());
  std::vector<int> rank(count);
  std::vector<std::uint64_t> shapes;
  for (int thread = 0; thread < count; ++thread) {
    RenumberingHasher alone(test, rank);
    alone.add_thread(thread);
    shapes.push_back(alone.value());
  }
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int thread) { return std::pair(shapes[thread], thread); });

  std::uint64_t least = ~std::uint64_t{0};
  int tried = 0;
  do {
    for (int place = 0; place < count; ++place) rank[order[place]] = place;
    RenumberingHasher hasher(test, rank);
    for (const int thread : order) hasher.add_thread(thread);
    hasher.add_condition();
    least = std::min(least, hasher.value());
  } while (++tried < kMostThreadOrders && next_thread_order(order, shapes));
  return fmt::format("{:016x}", least);
}

}  // namespace fenceline::litmus

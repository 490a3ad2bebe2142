#include "generator/mutate.h"

#include <algorithm>
#include <array>
#include <utility>

#include "generator/edit.h"
#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "litmus/validate.h"

namespace fenceline::generator {
namespace {

constexpr std::size_t kMostMutatedThreads = 4;
constexpr std::size_t kMostMutatedInstructions = 20;
constexpr int kMostMutationAttempts = 30;

// Each edit returns false if it does not apply. It need not keep the test valid.
class Mutator {
 public:
  Mutator(litmus::Test& test, Random& random)
      : test_(test), random_(random), thread_(test.threads[random.below(test.threads.size())]) {}

  bool edit() {
    using Edit = bool (Mutator::*)();
    // An edit that is listed again is drawn more often.
    static constexpr std::array<Edit, 22> kEdits{&Mutator::insert,
                                                 &Mutator::insert,
                                                 &Mutator::insert,
                                                 &Mutator::insert,
                                                 &Mutator::remove,
                                                 &Mutator::remove,
                                                 &Mutator::move,
                                                 &Mutator::move,
                                                 &Mutator::reorder_or_rescope,
                                                 &Mutator::reorder_or_rescope,
                                                 &Mutator::reorder_or_rescope,
                                                 &Mutator::retarget,
                                                 &Mutator::requalify,
                                                 &Mutator::resize_access,
                                                 &Mutator::resize_location,
                                                 &Mutator::change_operand,
                                                 &Mutator::copy_across,
                                                 &Mutator::insert_barrier,
                                                 &Mutator::change_placement,
                                                 &Mutator::change_location,
                                                 &Mutator::add_thread,
                                                 &Mutator::drop_thread};
    return (this->*random_.pick(kEdits))();
  }

 private:
  using Instruction = litmus::Instruction;
  using Op = litmus::Op;

  Instruction* any_instruction() {
    return thread_.code.empty() ? nullptr : &thread_.code[random_.below(thread_.code.size())];
  }

  void insert_anywhere(litmus::Thread& thread, Instruction instruction) {
    thread.code.insert(thread.code.begin() + random_.below(thread.code.size() + 1), std::move(instruction));
  }

  int any_location(bool mbarrier) {
    std::vector<int> choices;
    for (int index = 0; index < std::ssize(test_.locations); ++index) {
      if (test_.locations[index].is_mbarrier == mbarrier) choices.push_back(index);
    }
    return choices.empty() ? litmus::kNone : random_.pick(choices);
  }

  template <typename Names>
  int any_index(const Names& names) {
    return names.empty() ? litmus::kNone : static_cast<int>(random_.below(names.size()));
  }

  litmus::Operand any_value() {
    const std::set<int> registers = registers_of(thread_);
    if (!registers.empty() && random_.one_in(6)) return litmus::Operand::of_register(random_.pick(registers));
    return litmus::Operand::of_constant(random_.between(1, 3));
  }

  int new_register() const {
    const std::set<int> registers = registers_of(thread_);
    return registers.empty() ? 0 : std::min(*registers.rbegin() + 1, litmus::kLargestNumber);
  }

  // Only what a GPU can run is drawn, since a program that one judge alone understands tests nothing.
  bool is_drawn(const litmus::Form& form) const {
    const bool fits_side =
        form.side == litmus::Side::Both || (form.side == litmus::Side::Host) == thread_.placement.host;
    const bool needs_host = traits_of(form.op).group == litmus::Group::Grid;
    if (is_tcgen05(form.op)) return uses_tcgen05(test_);
    return fits_side && !is_barrier(form.op) && (!needs_host || has_host_thread(test_)) &&
           (form.proxy == litmus::Proxy::Generic ? form.op != Op::ProxyFence : form.proxy == litmus::Proxy::Async) &&
           form.op != Op::Launch && !is_local(form.op) && &form == &form_of(instruction_of(form));
  }

  void draw_order_and_scope(Instruction& instruction) {
    const litmus::Form& form = form_of(instruction);
    if (!form.orders.empty()) instruction.order = random_.pick(form.orders.members());
    if (!form.scopes.empty()) instruction.scope = random_.pick(form.scopes.members());
    if (thread_.placement.host && !form.scopes.empty()) instruction.scope = litmus::Scope::Sys;
    if (instruction.order == litmus::Order::Weak) instruction.scope = litmus::Scope::None;
    set_order(instruction, instruction.order, instruction.scope);
  }

  bool draw_operand(char letter, Instruction& instruction) {
    const auto set = [](int& field, int index) { return (field = index) != litmus::kNone; };
    switch (letter) {
      case 'r': return set(instruction.result, new_register());
      case 'x': return set(instruction.location, any_location(false));
      case 'y': return set(instruction.source, any_location(false)) && instruction.source != instruction.location;
      case 'm': return set(instruction.mbarrier, any_location(true));
      case 's': return set(instruction.stream, any_index(test_.streams));
      case 'e': return set(instruction.event, any_index(test_.events));
      case 'h': return set(instruction.handle, any_index(test_.handles));
      default: break;
    }
    const bool small = letter == 'n' || instruction.op == Op::MbarrierWait;
    instruction.operands.push_back(small ? litmus::Operand::of_constant(random_.between(0, 1)) : any_value());
    return true;
  }

  // What some operation of the pair takes with it; kNone for kNone.
  std::optional<int> partner_of(int location) const {
    if (location == litmus::kNone) return location;
    for (const litmus::Thread& thread : test_.threads) {
      for (const Instruction& each : thread.code) {
        if (!is_tmem_pipe(each.op)) continue;
        const litmus::BlockOperands& peer = each.in_other_blocks.at(0);
        for (const auto& [one, other] : {std::pair(each.location, peer.location), {each.source, peer.source}}) {
          if (location == one || location == other) return location == one ? other : one;
        }
      }
    }
    return std::nullopt;
  }

  bool add_peer_operands(Instruction& instruction) const {
    const std::optional<int> location = partner_of(instruction.location);
    const std::optional<int> source = partner_of(instruction.source);
    if (!location || !source) return false;
    instruction.in_other_blocks.push_back({.location = *location, .source = *source});
    return true;
  }

  bool insert() {
    using enum litmus::Operator;
    std::vector<const litmus::Form*> choices;
    for (const litmus::Form& form : litmus::forms()) {
      const bool is_favoured = form.op == Op::Load || form.op == Op::Store || is_tcgen05(form.op);
      if (is_drawn(form)) choices.insert(choices.end(), is_favoured ? 4 : 1, &form);
    }
    const litmus::Form& form = *random_.pick(choices);
    Instruction instruction = instruction_of(form);
    draw_order_and_scope(instruction);
    if (!form.operations.empty()) instruction.operation = random_.pick({Add, Add, Or, Xor, And, Max, Min, Inc, Dec});
    if (form.op == Op::Atomic && random_.one_in(2)) instruction.operation = random_.pick({Exch, Cas});
    instruction.no_increment = form.op == Op::CpAsyncArrive && random_.one_in(2);
    instruction.read_only = form.op == Op::BulkWaitGroup && random_.one_in(2);
    for (const char letter : form.operands) {
      if (letter == '?' && test_.locations[instruction.location].space != litmus::Space::Shared) break;
      if (letter != '?' && !draw_operand(letter, instruction)) return false;
    }
    if (instruction.operation == Cas)
      instruction.operands.insert(instruction.operands.begin(), litmus::Operand::of_constant(random_.between(0, 1)));
    if (is_access(form.op)) size_like_another(instruction);
    instruction.narrow = form.op == Op::TmemCopy && random_.one_in(3);
    instruction.in_pair = has_cta_group(form.op) && works_in_a_pair(test_);
    if (instruction.in_pair && is_tmem_pipe(form.op) && !add_peer_operands(instruction)) return false;
    insert_anywhere(thread_, std::move(instruction));
    return true;
  }

  // The first part keeps its register or value, and the others get new ones.
  static void resize(const litmus::Thread& thread, Instruction& access, int bytes, int elements, int offset) {
    const std::size_t values = access.operands.size() / part_count(access);
    const std::vector<litmus::Operand> old = std::exchange(access.operands, {});
    access.bytes = bytes;
    access.elements = elements;
    access.offset = offset;
    access.sign_extends &= bytes < 4;
    access.more_results.clear();
    const std::set<int> used = registers_of(thread);
    const int highest = std::max(access.result, used.empty() ? 0 : *used.rbegin());
    for (int part = 1; part < part_count(access) && access.result != litmus::kNone; ++part) {
      access.more_results.push_back(std::min(highest + part, litmus::kLargestNumber));
    }
    for (std::size_t value = 0; value < values; ++value) {
      litmus::Operand operand = old[value * old.size() / values];
      operand.constant = litmus::truncated(operand.constant, part_bytes(access));
      access.operands.insert(access.operands.end(), part_count(access), operand);
    }
  }

  // A race between two sizes has no verdict, so most accesses to a location should agree.
  void size_like_another(Instruction& access) const {
    for (const litmus::Thread& thread : test_.threads) {
      for (const Instruction& other : thread.code) {
        if (other.location != access.location || !is_access(other.op)) continue;
        return resize(thread_, access, other.bytes, is_update(access.op) ? 1 : other.elements, other.offset);
      }
    }
  }

  bool resize_access() {
    Instruction* access = any_instruction();
    if (access == nullptr || access->location == litmus::kNone || !form_of(*access).sized) return false;
    const int room = test_.locations[access->location].bytes;
    const int bytes = random_.one_in(2) ? access->bytes : random_.pick({1, 2, 4, 8, 16});
    const int elements = traits_of(access->op).reads && traits_of(access->op).writes ? 1 : random_.pick({1, 1, 2, 4});
    if (bytes * elements > room || has_host_thread(test_)) return false;
    resize(thread_, *access, bytes, elements, bytes * elements * random_.between(0, room / (bytes * elements) - 1));
    return true;
  }

  // With every access to it.
  bool resize_location() {
    const int index = any_location(false);
    if (index == litmus::kNone || is_aliased(index)) return false;
    const int bytes = random_.pick({1, 2, 4, 8, 8, 16});
    const int elements = random_.pick({1, 1, 2, 4});
    // With a host thread, only the model follows vectors, .b128 and parts of a location.
    if (has_host_thread(test_) && (elements > 1 || bytes == 16)) return false;
    litmus::Location& location = test_.locations[index];
    if (bytes * elements > 16 || (location.bytes == 16 && bytes * elements < 16)) return false;
    location.bytes = bytes * elements;
    location.initial = litmus::truncated(location.initial, location.bytes);
    for (litmus::Thread& thread : test_.threads) {
      for (Instruction& access : thread.code) {
        if (access.location != index || !form_of(access).sized) continue;
        resize(thread, access, bytes, traits_of(access.op).reads && traits_of(access.op).writes ? 1 : elements, 0);
      }
    }
    return true;
  }

  bool requalify() {
    Instruction* access = any_instruction();
    if (access == nullptr || form_of(*access).caches.empty()) return false;
    remove_access_qualifiers(*access);
    if (!is_access(access->op) || random_.one_in(2)) {
      set_order(*access, litmus::Order::Weak, litmus::Scope::None);
      access->cache = random_.pick(form_of(*access).caches.members());
      access->non_coherent = access->op == Op::Load && !has_host_thread(test_) && random_.one_in(2);
    } else {
      set_order(*access, litmus::Order::Relaxed, litmus::Scope::Sys);
      (random_.one_in(4) ? access->mmio : access->is_volatile) = true;
    }
    return true;
  }

  bool is_aliased(int index) const {
    return test_.locations[index].alias_of != litmus::kNone ||
           std::ranges::count(test_.locations, index, &litmus::Location::alias_of) > 0;
  }

  bool insert_barrier() {
    Instruction barrier = instruction_of(Op::BarrierSync);
    barrier.operands = {litmus::Operand::of_constant(random_.between(0, 3))};
    for (litmus::Thread& thread : test_.threads) {
      if (!thread.placement.host && thread.placement.cta == thread_.placement.cta) insert_anywhere(thread, barrier);
    }
    return true;
  }

  bool remove() {
    if (thread_.code.empty()) return false;
    thread_.code.erase(thread_.code.begin() + random_.below(thread_.code.size()));
    return true;
  }

  bool move() {
    if (thread_.code.size() < 2) return false;
    const auto place = thread_.code.begin() + random_.below(thread_.code.size());
    Instruction moved = std::move(*place);
    thread_.code.erase(place);
    insert_anywhere(thread_, std::move(moved));
    return true;
  }

  bool reorder_or_rescope() {
    Instruction* instruction = any_instruction();
    if (instruction == nullptr || form_of(*instruction).orders.empty()) return false;
    draw_order_and_scope(*instruction);
    return true;
  }

  bool retarget() {
    Instruction* instruction = any_instruction();
    if (instruction == nullptr) return false;
    const std::string_view letters = form_of(*instruction).operands;
    const char letter = letters.empty() ? ' ' : random_.pick(letters);
    if (std::string_view("xymseh").find(letter) == std::string_view::npos) return false;
    return draw_operand(letter, *instruction) && (letter != 'x' || instruction->source != instruction->location);
  }

  bool change_operand() {
    Instruction* instruction = any_instruction();
    if (instruction == nullptr || instruction->operands.empty()) return false;
    instruction->operands[random_.below(instruction->operands.size())] =
        litmus::Operand::of_constant(random_.between(0, 2));
    return true;
  }

  bool copy_across() {
    const Instruction* original = any_instruction();
    if (original == nullptr) return false;
    insert_anywhere(test_.threads[random_.below(test_.threads.size())], *original);
    return true;
  }

  // The thread joins another's warp, block or cluster, or leaves for a block of its own.
  bool change_placement() {
    litmus::Placement& mine = thread_.placement;
    litmus::Placement& other = test_.threads[random_.below(test_.threads.size())].placement;
    if (mine.host || other.host || &mine == &other) return false;
    const int fresh = random_.between(0, 7);
    switch (random_.below(4)) {
      case 0:
        other.warp = std::max(other.warp, 0);
        mine = other;
        break;
      case 1: mine = {.cta = other.cta, .cluster = other.cluster, .gpu = other.gpu}; break;
      case 2:
        other.cluster = std::max(other.cluster, 0);
        mine = {.cta = fresh, .cluster = other.cluster, .gpu = other.gpu};
        break;
      default: mine = {.cta = fresh, .gpu = other.gpu};
    }
    return true;
  }

  bool change_location() {
    using enum litmus::Space;
    if (test_.locations.empty()) return false;
    const int index = any_index(test_.locations);
    litmus::Location& location = test_.locations[index];
    if (is_aliased(index) || location.space == Tmem) return false;
    if (location.is_mbarrier) {
      location.initial = random_.between(1, 2);
      return true;
    }
    location.space =
        has_host_thread(test_) ? random_.pick({Global, Pinned, Mapped, Pageable}) : random_.pick({Global, Shared});
    location.cta = location.space == Shared ? thread_.placement.cta : 0;
    return true;
  }

  bool add_thread() {
    if (test_.threads.size() >= kMostMutatedThreads) return false;
    litmus::Thread copy = thread_;
    if (copy.code.size() > 1 && random_.one_in(2)) copy.code.resize(1 + random_.below(copy.code.size()));
    test_.threads.push_back(std::move(copy));
    return true;
  }

  bool drop_thread() {
    if (test_.threads.size() < 2) return false;
    remove_thread(test_, any_index(test_.threads));
    return true;
  }

  litmus::Test& test_;
  Random& random_;
  litmus::Thread& thread_;
};

}  // namespace

litmus::Test mutate(const litmus::Test& test, Random& random) {
  const std::size_t most = std::max(kMostMutatedInstructions, instruction_count(test));
  for (int attempt = 0; attempt < kMostMutationAttempts; ++attempt) {
    litmus::Test mutant = test;
    if (!Mutator(mutant, random).edit()) continue;
    remove_unused(mutant);
    const std::size_t size = instruction_count(mutant);
    if (size > 0 && size <= most && litmus::is_valid(mutant)) return mutant;
  }
  return test;
}

}  // namespace fenceline::generator

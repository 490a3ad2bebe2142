// The size and owner of each location's slots, and the sums that let an owner drain its mbarriers.
#include <algorithm>
#include <set>

#include "generator/harness/layout.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Space;
using litmus::Test;

constexpr int kMbarrierBytes = 8;
constexpr int kBulkBytes = 16;
constexpr int kTensorBoxAlignment = 128;

class StoragePlanner {
 public:
  StoragePlanner(const Test& test, Layout& layout) : test_(test), layout_(layout) {}

  void plan() {
    layout_.storage.resize(test_.locations.size());
    for (const litmus::Variable variable : litmus::observed_variables(test_)) {
      if (!variable.is_register()) use(variable.index);
    }
    for (const litmus::Thread& thread : test_.threads) {
      for (int index = 0; index < std::ssize(thread.code); ++index) {
        note_access(thread.code[index]);
        note_mbarrier(thread.code[index], is_conditional(thread, index));
      }
    }
    for (int location = 0; location < std::ssize(test_.locations); ++location) finish(location);
  }

 private:
  Storage& use(int location, int bytes = 4) {
    const litmus::Location& declared = test_.locations[location];
    if (declared.alias_of != kNone) throw Unsupported("it reaches a location through an alias, which is not mapped");
    if (declared.space != Space::Global && declared.space != Space::Shared) {
      throw Unsupported("it uses host memory with no host thread");
    }
    Storage& storage = layout_.storage[location];
    storage.used = true;
    storage.bytes = std::max(storage.bytes, declared.is_mbarrier ? kMbarrierBytes : bytes);
    if (declared.space == Space::Shared && storage.variable == kNone) storage.variable = location;
    return storage;
  }

  void note_access(const Instruction& instruction) {
    const bool is_bulk = instruction.op == Op::BulkCopy || instruction.op == Op::BulkReduce;
    const auto touch = [&](int location) -> Storage& {
      const bool is_shared = test_.locations[location].space == Space::Shared;
      const int async_bytes = instruction.tensor && is_shared ? kTensorBoxAlignment : kBulkBytes;
      Storage& storage = use(location, is_bulk || instruction.op == Op::Wgmma ? async_bytes : 4);
      storage.tensor |= instruction.tensor && !is_shared;
      return storage;
    };
    if (instruction.location != kNone) {
      touch(instruction.location).written |= instruction.op != Op::Load && instruction.op != Op::Wgmma;
    }
    if (instruction.op == Op::Wgmma) wgmma_operands_.insert(instruction.location);
    if (instruction.source != kNone) touch(instruction.source);
    if (instruction.mbarrier != kNone) use(instruction.mbarrier);
    for (const litmus::MulticastTarget& target : instruction.multicast) {
      touch(target.location).written = true;
      use(target.mbarrier);
      share_variable(instruction.location, target.location);
      share_variable(instruction.mbarrier, target.mbarrier);
    }
  }

  void share_variable(int first, int second) {
    const int kept = layout_.storage[first].variable;
    const int dropped = layout_.storage[second].variable;
    for (Storage& storage : layout_.storage) {
      if (storage.variable == dropped) storage.variable = kept;
    }
  }

  void note_mbarrier(const Instruction& instruction, bool conditional) {
    if (instruction.mbarrier == kNone || instruction.op == Op::MbarrierWait) return;
    const Op op = instruction.op;
    const bool expects = op == Op::MbarrierArriveExpectTx || op == Op::MbarrierExpectTx;
    const bool delivers = op == Op::BulkCopy || op == Op::BulkReduce;
    std::vector<int> mbarriers{instruction.mbarrier};
    for (const litmus::MulticastTarget& target : instruction.multicast) mbarriers.push_back(target.mbarrier);
    for (const int mbarrier : mbarriers) {
      Storage& storage = layout_.storage[mbarrier];
      storage.drained |= delivers || op == Op::CpAsyncArrive;
      storage.arrivals += op == Op::MbarrierArrive || op == Op::MbarrierArriveExpectTx || instruction.no_increment;
      storage.unexpected_copies += delivers ? 1 : expects ? -instruction.operands[0].constant : 0;
      if (conditional || (expects && instruction.operands[0].is_register())) uncounted_.insert(mbarrier);
    }
  }

  std::ptrdiff_t waits_at(int mbarrier) const {
    std::ptrdiff_t most = 0;
    for (const litmus::Thread& thread : test_.threads) {
      most = std::max(most, std::ranges::count_if(thread.code, [&](const Instruction& instruction) {
                        return instruction.op == Op::MbarrierWait && instruction.mbarrier == mbarrier;
                      }));
    }
    return most;
  }

  void finish(int location) {
    Storage& storage = layout_.storage[location];
    if (storage.variable == kNone) return;
    layout_.has_shared = true;
    const int cta = test_.locations[location].cta;
    const auto owner = std::ranges::find_if(test_.threads, [&](const auto& own) { return own.placement.cta == cta; });
    if (owner == test_.threads.end()) throw Unsupported("it uses the shared memory of a block that has no thread");
    storage.owner = static_cast<int>(owner - test_.threads.begin());
    for (int other = 0; other < std::ssize(test_.locations); ++other) {
      if (other == location || layout_.storage[other].variable != storage.variable) continue;
      if (test_.locations[other].cta == cta) throw Unsupported("its multicasts need two locations at one offset");
      storage.bytes = std::max(storage.bytes, layout_.storage[other].bytes);
    }
    if (storage.drained && uncounted_.contains(location)) {
      throw Unsupported("an mbarrier's arrivals or bytes vary between runs, so its copies cannot be drained");
    }
    // A parity tells only the last two phases apart.
    if (storage.drained && storage.arrivals / test_.locations[location].initial > waits_at(location) + 1) {
      throw Unsupported("an mbarrier runs two phases past its last wait, so its copies cannot be drained");
    }
    if (wgmma_operands_.contains(location) && storage.bytes != kBulkBytes) {
      throw Unsupported("a wgmma operand that a tensor copy touches needs a tile layout that the harness lacks");
    }
  }

  const Test& test_;
  Layout& layout_;
  std::set<int> uncounted_;
  std::set<int> wgmma_operands_;
};

}  // namespace

void plan_storage(const Test& test, Layout& layout) { StoragePlanner(test, layout).plan(); }

}  // namespace fenceline::harness

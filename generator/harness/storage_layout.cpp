// The size and owner of each location's slots, and the sums that let an owner drain its mbarriers.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "generator/emit/ptx_instruction.h"
#include "generator/harness/layout.h"
#include "generator/harness/mbarrier_tally.h"
#include "generator/harness/proxies.h"
#include "litmus/flow.h"
#include "litmus/traits.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Space;
using litmus::Test;

constexpr int kMbarrierBytes = 8;
constexpr int kTalliedMbarrierBytes = 16;
constexpr int kTensorBoxAlignment = 128;
constexpr int kCoreMatrixBytes = 128;
constexpr int kFewestTmemColumns = 32;
constexpr int kMostTmemColumns = 128;

class StorageArranger {
 public:
  StorageArranger(const Test& test, Layout& layout) : test_(test), layout_(layout) {}

  void arrange() {
    layout_.storage.resize(test_.locations.size());
    for (const litmus::Variable variable : litmus::observed_variables(test_)) {
      if (!variable.is_register()) use(variable.index);
    }
    for (const litmus::Thread& thread : test_.threads) {
      for (int index = 0; index < std::ssize(thread.code); ++index) {
        note_access(thread.code[index]);
        note_mbarrier(thread, index);
      }
    }
    for (Storage& storage : layout_.storage) {
      storage.tallied &= storage.drained;
      if (storage.tallied) storage.bytes = kTalliedMbarrierBytes;
    }
    for (int location = 0; location < std::ssize(test_.locations); ++location) finish(location);
    if (layout_.keeps_lanes) finish_tmem();
  }

 private:
  Storage& use(int named, int bytes = 4) {
    const int location = litmus::physical_location(test_, named);
    const litmus::Location& declared = test_.locations[location];
    if (declared.space != Space::Global && !is_in_block(declared)) {
      throw Unsupported("it uses host memory with no host thread");
    }
    Storage& storage = layout_.storage[location];
    storage.used = true;
    storage.bytes = std::max({storage.bytes, declared.bytes, declared.is_mbarrier ? kMbarrierBytes : bytes});
    if (is_in_block(declared) && storage.variable == kNone) storage.variable = location;
    return storage;
  }

  void move_to(int named, Home home) {
    const int location = litmus::physical_location(test_, named);
    if (test_.locations[location].space == Space::Shared) throw Unsupported("shared memory has no alias or proxy");
    if (const Home earlier = std::exchange(layout_.storage[location].home, home);
        earlier != Home::Arena && earlier != home) {
      throw Unsupported("the constant bank cannot lie behind a generic alias, a texture or a surface");
    }
  }

  // A texture, surface or constant alias has the address of what it aliases.
  void map_alias(int named) {
    int alias = named;
    while (test_.locations[alias].alias_of != kNone && test_.locations[alias].alias_proxy != litmus::Proxy::Generic) {
      alias = test_.locations[alias].alias_of;
    }
    if (test_.locations[alias].alias_of == kNone) return;
    move_to(alias, Home::Mirrors);
    int& mapping = layout_.storage[alias].mapping;
    if (mapping == 0) mapping = ++mappings_[litmus::physical_location(test_, alias)];
    if (mapping >= kMirrorMappings) throw Unsupported("a location has more than 3 generic aliases");
    layout_.storage[named].mapping = mapping;
  }

  void note_access(const Instruction& instruction) {
    const litmus::Traits traits = litmus::traits_of(instruction.op);
    const bool by_async_proxy = traits.proxy == litmus::Proxy::Async;
    const bool is_large = by_async_proxy || (instruction.op == Op::CpAsync && instruction.cache == litmus::Cache::Cg);
    const auto touch = [&](int location) -> Storage& {
      const bool is_shared = test_.locations[litmus::physical_location(test_, location)].space == Space::Shared;
      if (test_.locations[location].alias_of != kNone && (is_shared || instruction.tensor)) {
        throw Unsupported("neither shared memory nor a tensor map is reached through an alias");
      }
      map_alias(location);
      const int large_bytes = instruction.tensor && is_shared ? kTensorBoxAlignment : emit::kBulkCopyBytes;
      Storage& storage = use(location, is_large ? large_bytes : 4);
      storage.tensor |= instruction.tensor && !is_shared;
      storage.by_async_proxy |= by_async_proxy;
      return storage;
    };
    if (instruction.location != kNone) touch(instruction.location).written |= traits.writes;
    if (traits.group == litmus::Group::Access && instruction.proxy != litmus::Proxy::Generic) {
      move_to(instruction.location, instruction.proxy == litmus::Proxy::Constant ? Home::Constants : Home::Mirrors);
    }
    if (instruction.op == Op::Wgmma) wgmma_operands_.insert(instruction.location);
    if (instruction.source != kNone) touch(instruction.source);
    if (litmus::is_tmem_pipe(instruction.op)) pipe_operations_.push_back(&instruction);
    if (instruction.mbarrier != kNone) use(instruction.mbarrier);
    for (const litmus::BlockOperands& target : instruction.in_other_blocks) {
      if (target.location != kNone) touch(target.location).written = true;
      if (target.source != kNone) touch(target.source);
      if (target.mbarrier != kNone) use(target.mbarrier);
      share_variable(instruction.location, target.location);
      share_variable(instruction.mbarrier, target.mbarrier);
      share_variable(instruction.source, target.source);
    }
  }

  void share_variable(int first, int second) {
    if (second == kNone) return;
    const int kept = layout_.storage[first].variable;
    const int dropped = layout_.storage[second].variable;
    for (Storage& storage : layout_.storage) {
      if (storage.variable == dropped) storage.variable = kept;
    }
  }

  void note_mbarrier(const litmus::Thread& thread, int index) {
    const Instruction& instruction = thread.code[index];
    const MbarrierEffect effect = effect_of(instruction);
    for (const int mbarrier : effect.mbarriers) {
      Storage& storage = layout_.storage[mbarrier];
      storage.drained |= effect.delivers || instruction.op == Op::CpAsyncArrive;
      storage.arrivals += effect.arrives ? 1 : 0;
      storage.unexpected_copies += effect.delivers ? 1 : 0;
      if (expects_copies(instruction)) storage.unexpected_copies -= static_cast<int>(instruction.operands[0].constant);
      storage.tallied |= litmus::is_conditional(thread, index) ||
                         (expects_copies(instruction) && instruction.operands[0].is_register());
      if (effect.arrives && litmus::is_in_loop(thread, index)) with_endless_phases_.insert(mbarrier);
      expectations_[mbarrier] += expects_copies(instruction) ? 1 : 0;
      if (effect.delivers) copy_sizes_[mbarrier].push_back(emit::delivered_bytes(instruction));
    }
  }

  void weigh_copies(int mbarrier) {
    const std::vector<int>& sizes = copy_sizes_[mbarrier];
    if (sizes.empty()) return;
    Storage& storage = layout_.storage[mbarrier];
    storage.copy_bytes = sizes[0];
    if (std::ranges::count(sizes, sizes[0]) == std::ssize(sizes)) return;
    if (storage.tallied || storage.unexpected_copies != 0 || expectations_[mbarrier] != 1) {
      throw Unsupported("copies of two sizes complete on one mbarrier, and no one instruction expects them all");
    }
    storage.mixed_bytes = std::reduce(sizes.begin(), sizes.end());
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
    weigh_copies(location);
    const int cta = test_.locations[location].cta;
    const auto owner = std::ranges::find_if(test_.threads, [&](const auto& own) { return own.placement.cta == cta; });
    if (owner == test_.threads.end()) throw Unsupported("it uses the shared memory of a block that has no thread");
    storage.owner = static_cast<int>(owner - test_.threads.begin());
    for (int other = 0; other < std::ssize(test_.locations); ++other) {
      if (other == location || layout_.storage[other].variable != storage.variable) continue;
      if (test_.locations[other].cta == cta)
        throw Unsupported("its multicasts or pairs need two locations at one offset");
      storage.bytes = std::max(storage.bytes, layout_.storage[other].bytes);
    }
    if (storage.drained && with_endless_phases_.contains(location)) {
      throw Unsupported("a loop arrives at an mbarrier, so its copies cannot be drained");
    }
    // A parity tells only the last two phases apart.
    if (storage.drained && storage.arrivals / test_.locations[location].initial > waits_at(location) + 1) {
      throw Unsupported("an mbarrier runs two phases past its last wait, so its copies cannot be drained");
    }
    layout_.has_wide_wgmma |= wgmma_operands_.contains(location) && storage.bytes > emit::kBulkCopyBytes;
  }

  // A copy fills the rows of a location from different words, as does the mma of a pair, and an mma passes those on.
  std::set<int> with_uneven_rows(const std::vector<const Instruction*>& operations) const {
    std::set<int> uneven;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Instruction* each : operations) {
        for (const auto [location, mbarrier, source] : operands_by_block(*each)) {
          const bool reads_rows = source != kNone && test_.locations[source].space == Space::Shared &&
                                  (each->op == Op::TmemCopy || layout_.is_pair);
          if (reads_rows || uneven.contains(source)) has_grown |= uneven.insert(location).second;
        }
      }
    }
    return uneven;
  }

  // What the pipeline keeps behind a shift does no harm.
  void require_even_rows_for_shift(const litmus::Thread& thread, int index) const {
    const Instruction& shift = thread.code[index];
    std::vector<const Instruction*> operations = pipe_operations_;
    for (int later = index + 1; later < std::ssize(thread.code) && !litmus::is_in_loop(thread, index); ++later) {
      if (thread.code[later].narrow || thread.code[later].op == Op::TmemMma)
        std::erase(operations, &thread.code[later]);
    }
    if (with_uneven_rows(operations).contains(shift.location))
      throw Unsupported(
          "the harness's tcgen05.cp, or mma of a pair, gives only one row the value, which a shift would lose");
  }

  // The two halves of a pair's operand have the same columns.
  void deal_columns() {
    std::map<int, int> by_variable;
    for (int location = 0; location < std::ssize(test_.locations); ++location) {
      Storage& storage = layout_.storage[location];
      if (!storage.used || test_.locations[location].space != Space::Tmem) continue;
      storage.column =
          by_variable.try_emplace(storage.variable, by_variable.size() * layout_.location_columns()).first->second;
    }
    const std::size_t columns = by_variable.size() * layout_.location_columns();
    if (columns > kMostTmemColumns) {
      throw Unsupported(
          fmt::format("it has more than {} locations in tensor memory", kMostTmemColumns / layout_.location_columns()));
    }
    if (columns > 0) layout_.tmem_columns = std::max<int>(kFewestTmemColumns, std::bit_ceil(columns));
  }

  void finish_tmem() {
    deal_columns();
    for (const litmus::Thread& thread : test_.threads) {
      for (int index = 0; index < std::ssize(thread.code); ++index) {
        if (thread.code[index].op == Op::TmemShift) require_even_rows_for_shift(thread, index);
      }
    }
    for (const Instruction* each : pipe_operations_) {
      if (each->source == kNone || test_.locations[each->source].space != Space::Shared) continue;
      const int variable = layout_.storage[each->source].variable;
      for (const litmus::BlockOperands& operands : operands_by_block(*each))
        layout_.storage[operands.source].feeds_tcgen05 = true;
      for (Storage& storage : layout_.storage) {
        if (storage.variable == variable) storage.bytes = std::max(storage.bytes, kCoreMatrixBytes);
      }
    }
  }

  const Test& test_;
  Layout& layout_;
  std::vector<const Instruction*> pipe_operations_;
  std::map<int, int> mappings_;                 // how many generic aliases each location has
  std::map<int, std::vector<int>> copy_sizes_;  // by mbarrier
  std::map<int, int> expectations_;
  std::set<int> with_endless_phases_;
  std::set<int> wgmma_operands_;
};

}  // namespace

void arrange_storage(const Test& test, Layout& layout) { StorageArranger(test, layout).arrange(); }

}  // namespace fenceline::harness

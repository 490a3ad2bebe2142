#include "generator/harness/mbarrier_tally.h"

#include "litmus/traits.h"

namespace fenceline::harness {
namespace {

using litmus::Op;

constexpr int kArrivalsOffset = 8;
constexpr int kBytesOffset = 12;

}  // namespace

MbarrierEffect effect_of(const litmus::Instruction& instruction) {
  if (instruction.mbarrier == litmus::kNone || instruction.op == Op::MbarrierWait) return {};
  MbarrierEffect effect{.mbarriers = {instruction.mbarrier},
                        .arrives = instruction.op == Op::MbarrierArrive ||
                                   instruction.op == Op::MbarrierArriveExpectTx || instruction.no_increment ||
                                   instruction.op == Op::TmemCommit,
                        .delivers = litmus::is_async_copy(instruction.op)};
  for (const litmus::BlockOperands& target : instruction.in_other_blocks) effect.mbarriers.push_back(target.mbarrier);
  return effect;
}

MbarrierTally::MbarrierTally(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context)
    : text_(text), test_(test), layout_(layout), context_(context) {
  for (const litmus::Instruction& instruction : test.threads[context.thread].code) {
    for (const int mbarrier : effect_of(instruction).mbarriers) {
      if (!layout.storage[mbarrier].tallied || counts_.contains(mbarrier)) continue;
      counts_[mbarrier] = {text.word("mov.b32", 0), text.word("mov.b32", 0)};
    }
  }
}

void MbarrierTally::count(const litmus::Instruction& instruction, const std::function<std::string()>& expected_bytes) {
  const MbarrierEffect effect = effect_of(instruction);
  for (const int mbarrier : effect.mbarriers) {
    if (!counts_.contains(mbarrier)) continue;
    const auto& [arrivals, bytes] = counts_.at(mbarrier);
    if (effect.arrives) text_.op("add.s32 {0}, {0}, 1", arrivals);
    if (effect.delivers) text_.op("add.s32 {0}, {0}, {1}", bytes, layout_.storage[mbarrier].copy_bytes);
    if (expects_copies(instruction)) text_.op("sub.s32 {0}, {0}, {1}", bytes, expected_bytes());
  }
}

void MbarrierTally::hand_in() {
  for (const auto& [mbarrier, counts] : counts_) {
    const bool is_own = test_.locations[mbarrier].cta == test_.threads[context_.thread].placement.cta;
    const std::string address = context_.address(mbarrier, 0);
    for (const auto& [offset, count] :
         {std::pair(kArrivalsOffset, counts.arrivals), {kBytesOffset, counts.unexpected_bytes}}) {
      text_.op("red.relaxed.cluster.shared{}.add.s32 [{}+{}], {}", is_own ? "" : "::cluster", address, offset, count);
    }
  }
}

void write_empty_tally(PtxText& text, const std::string& mbarrier) {
  for (const int offset : {kArrivalsOffset, kBytesOffset}) text.op("st.shared.u32 [{}+{}], 0", mbarrier, offset);
}

MbarrierTotals write_totals(PtxText& text, const Storage& storage, const std::string& mbarrier) {
  const auto total = [&](int offset, int known) {
    return storage.tallied ? text.word("ld.shared.u32", fmt::format("[{}+{}]", mbarrier, offset))
                           : text.word("mov.b32", known);
  };
  return {total(kArrivalsOffset, storage.arrivals),
          total(kBytesOffset, storage.unexpected_copies * storage.copy_bytes)};
}

}  // namespace fenceline::harness

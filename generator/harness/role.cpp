#include "generator/harness/role.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/lifting/machine_code.h"
#include "generator/harness/compiled_role.h"
#include "generator/harness/flipping.h"
#include "generator/harness/mbarrier_tally.h"
#include "generator/harness/proxies.h"
#include "generator/harness/slots.h"
#include "generator/harness/tensor_maps.h"
#include "generator/harness/tensor_memory.h"
#include "generator/harness/warpgroup.h"
#include "litmus/flow.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;

class RoleWriter : public emit::PtxWriter {
 public:
  RoleWriter(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context)
      : PtxWriter(text, test, context.thread, {context.batch, context.zero, context.spin_limit}),
        layout_(layout),
        context_(context),
        seat_(layout.seats[context.thread]),
        tally_(text, test, layout, context) {}

  RoleResult write() {
    prepare();
    for (const StandIn& stand_in : seat_.stand_ins) is_due_[&stand_in] = text_.flag("mov.pred", 1);
    if (seat_.warpgroup_barrier != kNone) prepare_warpgroup();
    if (seat_.joins_cluster_barrier) text_.op("barrier.cluster.arrive.relaxed");
    if (layout_.compiled_roles.empty()) {
      write_body();
    } else {
      write_compiled();
    }
    text_.comment(fmt::format("end of P{}", number_));
    write_harness_line();
    for (const StandIn& stand_in : seat_.stand_ins) write_stand_in(stand_in);
    await_own_work();
    tally_.hand_in();
    return body_;
  }

 private:
  // A warpgroup stays in step, so its lanes do not jump forwards: they idle up to the label, as companions always do.
  void prepare_warpgroup() {
    warpgroup_.emplace(text_, seat_.warpgroup_barrier, context_.teams);
    is_idle_ = text_.flag("mov.pred", context_.companion);
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      if (thread_.code[index].op == Op::Label) idles_until_[index] = text_.flag("mov.pred", 0);
    }
  }

  void write_label() override {
    PtxWriter::write_label();
    if (!warpgroup_) return;
    text_.op("xor.pred {0}, {0}, {1}", is_idle_, idles_until_.at(index_));
    text_.op("mov.pred {}, 0", idles_until_.at(index_));
  }

  void write_jump(const Instruction& jump, int target, emit::Bound bound) override {
    if (layout_.keeps_lanes) agree_on_jump(jump);
    if (!warpgroup_ || target < index_) return unless_idle([&] { PtxWriter::write_jump(jump, target, bound); });
    const auto is_wgmma = [](const Instruction& one) {
      return litmus::traits_of(one.op).group == litmus::Group::Wgmma;
    };
    if (!warpgroup_->is_settled() && std::any_of(&jump, &thread_.code[target], is_wgmma)) {
      throw Unsupported("wgmma takes whole warps in step, so a thread with one in flight cannot branch past its wait");
    }
    unless_idle([&] {
      const std::string taken = text_.new_label("taken");
      const std::string onwards = text_.new_label("onwards");
      write_jump_to(jump, taken, bound);
      text_.op("bra {}", onwards);
      text_.label(taken);
      for (const std::string& flag : {is_idle_, idles_until_.at(target)}) text_.op("mov.pred {}, 1", flag);
      text_.label(onwards);
    });
  }

  void agree_on_jump(const Instruction& jump) {
    for (const litmus::Operand& operand : jump.operands) {
      if (operand.is_register()) write_broadcast(text_, register_name(operand.reg));
    }
    if (!body_.gave_up.empty()) text_.op("vote.sync.any.pred {0}, {0}, 0xffffffff", body_.gave_up);
  }

  void write_tcgen05_operation(const Instruction& instruction) {
    emit::OperandNames names{.values = values_of(instruction)};
    if (instruction.op == Op::TmemStore)
      write_broadcast(text_, names.values[0] = text_.word("mov.b32", names.values[0]));
    if (instruction.result != kNone) {
      names.results = {register_name(instruction.result)};
      body_.loaded.push_back(names.results[0]);
    }
    if (instruction.location != kNone) names.location = address_of(instruction, instruction.location).reg;
    if (instruction.source != kNone) names.source = address_of(instruction, instruction.source).reg;
    if (instruction.mbarrier != kNone) names.mbarrier = address_of(instruction, instruction.mbarrier).reg;
    if (instruction.source != kNone && layout_.storage[instruction.source].feeds_tcgen05)
      names.source = write_operand_descriptor(text_, names.source);
    write_tcgen05(text_, test_, instruction, names);
  }

  // Lane 0 plays the thread.
  void write_with_all_lanes(const Instruction& instruction) {
    const Op op = instruction.op;
    const auto write = [&] {
      litmus::is_tcgen05(op) ? write_tcgen05_operation(instruction) : PtxWriter::write_operation(instruction);
      tally_.count(instruction, [&] { return values_of(instruction)[0]; });
    };
    const bool takes_warp =
        litmus::is_tcgen05(op) ? !litmus::has_cta_group(op) : litmus::is_barrier(op) && op != Op::WarpSync;
    if (!takes_warp) return text_.unless(context_.companion, write);
    write_convergence(text_);
    write();
  }

  void write_wgmma(const Instruction& wgmma) {
    WgmmaRead read{.own_slot = address_of(wgmma, wgmma.location).reg,
                   .slot_bytes = layout_.storage[wgmma.location].bytes,
                   .result = body_.registers[0].at(wgmma.result)};
    if (litmus::is_conditional(thread_, index_)) {
      read.is_wanted = text_.flag("not.pred", is_idle_);
      if (context_.zero.empty()) read.consent = text_.flag("or.pred", read.is_wanted, context_.companion);
    }
    warpgroup_->read(read);
  }

  emit::Address locate(const Instruction& instruction, int location, int element) override {
    if (layout_.storage[location].column != kNone) return {write_tmem_address(text_, layout_.storage[location])};
    const std::string address = context_.address(location, element);
    if (instruction.tensor && test_.locations[location].space != litmus::Space::Shared) {
      return write_tensor_address(text_, layout_, location, context_.base(location), address);
    }
    return litmus::is_access(instruction.op) ? write_proxy_address(text_, instruction.proxy, address)
                                             : emit::Address{address};
  }

  void write_harness_line() {
    if (context_.lines != Lines::None) text_.line(fmt::format(".loc 1 {} 1", lifting::kHarnessOrigin));
  }

  void announce(const Instruction& instruction) override {
    write_harness_line();
    if (context_.before) context_.before(index_);
    for (const StandIn& stand_in : seat_.stand_ins) {
      if (instruction.op == Op::WarpSync && stand_in.warp_syncs_before == warp_syncs_) write_stand_in(stand_in);
    }
    warp_syncs_ += instruction.op == Op::WarpSync ? 1 : 0;
    text_.comment(fmt::format("P{}: {}", number_, litmus::print(test_, instruction)));
    if (context_.lines == Lines::None) return;
    const litmus::Cell cell =
        context_.lines == Lines::Source ? instruction.cell : litmus::Cell{lifting::origin_of(number_, index_), 1};
    text_.line(fmt::format(".loc 1 {} {}", cell.line, cell.column));
  }

  void write_computation(const Instruction& instruction, const std::vector<int>& registers) override {
    unless_idle([&] { PtxWriter::write_computation(instruction, registers); });
  }

  void write_operation(const Instruction& instruction) override {
    for (const StandIn& stand_in : seat_.stand_ins) {
      if (stand_in.uses.contains(index_)) text_.op("mov.pred {}, 0", is_due_.at(&stand_in));
    }
    if (layout_.keeps_lanes) return write_with_all_lanes(instruction);
    switch (instruction.op) {
      case Op::Wgmma: return write_wgmma(instruction);
      case Op::WgmmaCommit: return warpgroup_->commit();
      case Op::WgmmaWaitGroup: return warpgroup_->wait(static_cast<int>(instruction.operands[0].constant));
      // The hardware counts the companions too.
      case Op::ClusterArrive:
      case Op::ClusterWait: return PtxWriter::write_operation(instruction);
      default:
        unless_idle([&] {
          PtxWriter::write_operation(instruction);
          tally_.count(instruction, [&] { return values_of(instruction)[0]; });
        });
    }
  }

  template <typename Write>
  void unless_idle(const Write& write) {
    if (!warpgroup_) return write();
    text_.unless(is_idle_, write);
  }

  std::string register_name(int number) override {
    std::string name = PtxWriter::register_name(number);
    if (warpgroup_) warpgroup_->require_settled(name);
    return name;
  }

  std::vector<std::string> barrier_values(Op op, const HardwareBarrier& barrier) {
    if (op == Op::WarpSync) return {fmt::format("{:#x}", warp_sync_mask(test_, layout_, number_))};
    if (op == Op::ClusterArrive || op == Op::ClusterWait) return {};
    return {std::to_string(barrier.id), text_.word("mul.lo.u32", context_.teams, barrier.warps * kWarpSize)};
  }

  std::vector<std::string> values_of(const Instruction& instruction) override {
    if (litmus::is_barrier(instruction.op)) {
      const auto barrier = layout_.barriers.find({number_, index_});
      return barrier_values(instruction.op, barrier == layout_.barriers.end() ? HardwareBarrier() : barrier->second);
    }
    if (is_multicast(instruction)) return {fmt::format("{:#x}", multicast_mask(layout_, instruction))};
    std::vector<std::string> values = PtxWriter::values_of(instruction);
    if (context_.flips && instruction.op == Op::Store)
      values[0] = write_flipped(text_, test_, instruction.location, values[0]);
    if (expects_copies(instruction)) {
      const Storage& storage = layout_.storage[instruction.mbarrier];
      values[0] = storage.mixed_bytes > 0 ? text_.word("mov.b32", storage.mixed_bytes)
                                          : text_.word("mul.lo.u32", values[0], storage.copy_bytes);
    }
    return values;
  }

  void write_stand_in(const StandIn& stand_in) {
    const auto write = [&] {
      Instruction barrier = litmus::instruction_of(stand_in.op);
      if (stand_in.op == Op::ClusterArrive) barrier.order = litmus::Order::Relaxed;
      const emit::OperandNames names{.values = barrier_values(stand_in.op, stand_in.barrier)};
      text_.op("{}", emit::lower_instruction(test_, number_, barrier, names));
    };
    const std::string& is_due = is_due_.at(&stand_in);
    if (layout_.keeps_lanes) write_convergence(text_);
    text_.unless("!" + is_due, [&] {
      text_.op("mov.pred {}, 0", is_due);
      if (stand_in.op == Op::ClusterArrive || stand_in.op == Op::ClusterWait) return write();
      if (!warpgroup_) return write();
      text_.unless(context_.companion, write);
    });
  }

  void await_own_work() {
    if (warpgroup_) warpgroup_->drain();
    if (layout_.keeps_lanes) write_tmem_drain(text_, thread_, layout_, context_);
    if (has(Op::CpAsync)) text_.op("cp.async.wait_all");
    const auto stores_in_bulk = [](const Instruction& instruction) {
      return (instruction.op == Op::BulkCopy || instruction.op == Op::BulkReduce) && instruction.mbarrier == kNone;
    };
    if (std::ranges::none_of(thread_.code, stores_in_bulk)) return;
    text_.op("cp.async.bulk.commit_group");
    text_.op("cp.async.bulk.wait_group 0");
  }

  void write_compiled() {
    const auto field = [&](RoleField kind, int index) -> std::string {
      switch (kind) {
        case RoleField::Address: return address_of({}, index).reg;
        case RoleField::Register: declare_register(index); return register_name(index);
        case RoleField::BarrierOperands:
          return fmt::format("{}", fmt::join(values_of(thread_.code[index_ = index]), ", "));
        case RoleField::GaveUp: return body_.gave_up;
        case RoleField::SpinLimit: break;
      }
      return text_.word("mul.lo.u32", context_.spin_limit, has(Op::MbarrierWait) ? emit::kMbarrierPollsPerSpin : 1);
    };
    text_.line(fill_compiled_role(layout_.compiled_roles[number_], field));
  }

  const Layout& layout_;
  const RoleContext& context_;
  const Seat& seat_;
  MbarrierTally tally_;
  std::optional<WarpgroupWriter> warpgroup_;
  std::string is_idle_;
  std::map<int, std::string> idles_until_;  // by label
  std::map<const StandIn*, std::string> is_due_;
  int warp_syncs_ = 0;
};

}  // namespace

RoleResult write_role(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context) {
  return RoleWriter(text, test, layout, context).write();
}

std::string write_final_value(PtxText& text, const litmus::Test& test, const RoleContext& context,
                              const RoleResult& result, litmus::Variable variable, int element) {
  if (!variable.is_register()) {
    return write_final_load(text, "shared", context.address(variable.index, element), test, variable);
  }
  const auto known = result.registers[element].find(variable.index);
  if (context.flips) return write_flipped(text, test, source_of(test, variable), known->second);
  return known != result.registers[element].end() ? known->second : text.word("mov.b32", 0);
}

std::string write_mix(PtxText& text, std::string mix, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    mix = text.word("or.b32", mix, text.low_word(value));
    if (text.is_wide(value)) mix = text.word("or.b32", mix, text.low_word(text.wide("shr.u64", value, 32)));
  }
  return mix;
}

}  // namespace fenceline::harness

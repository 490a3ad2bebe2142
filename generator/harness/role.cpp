#include "generator/harness/role.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "generator/harness/compiled_role.h"
#include "generator/harness/lowering.h"
#include "generator/harness/warpgroup.h"
#include "litmus/printer.h"

namespace fenceline::harness {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;
using litmus::Operator;

// Polls of shared memory are this much quicker than those of global memory, so they get this many more.
constexpr int kMbarrierPollsPerSpin = 64;

class RoleWriter {
 public:
  RoleWriter(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context)
      : text_(text),
        test_(test),
        layout_(layout),
        context_(context),
        thread_(test.threads[context.thread]),
        seat_(layout.seats[context.thread]) {}

  RoleResult write() {
    prepare();
    if (seat_.joins_cluster_barrier) text_.op("barrier.cluster.arrive.relaxed");
    if (!layout_.compiled_roles.empty()) write_compiled();
    for (index_ = 0; layout_.compiled_roles.empty() && index_ < std::ssize(thread_.code); ++index_) {
      const Instruction& instruction = thread_.code[index_];
      if (context_.before) context_.before(index_);
      text_.comment(fmt::format("P{}: {}", context_.thread, litmus::print(test_, instruction)));
      if (context_.source_lines)
        text_.line(fmt::format(".loc 1 {} {}", instruction.cell.line, instruction.cell.column));
      write_instruction(instruction);
    }
    text_.comment(fmt::format("end of P{}", context_.thread));
    if (context_.source_lines) text_.line(".loc 1 1 1");
    finish();
    return result_;
  }

 private:
  bool has(Op op) const { return std::ranges::count(thread_.code, op, &Instruction::op) > 0; }

  // Everything that can be computed early is, so that the test's instructions follow each other closely.
  void prepare() {
    result_.registers.resize(context_.batch);
    for (const auto& [number, value] : thread_.initial_registers) declare_register(number);
    for (const Instruction& instruction : thread_.code) {
      for (const int number : {instruction.result, instruction.address_register}) declare_register(number);
      for (const litmus::Operand& operand : instruction.operands) declare_register(operand.reg);
      for (const int location : {instruction.location, instruction.source, instruction.mbarrier}) {
        if (location == kNone || uses_[location]++ > 0) continue;
        for (int element = 0; element < context_.batch; ++element) {
          addresses_[{location, element}] = context_.address(location, element);
        }
      }
      if (instruction.op == Op::Label)
        labels_[instruction.label] = text_.new_label(fmt::format("P{}", context_.thread));
      for (int element = 0; element < context_.batch; ++element) {
        if (is_read(instruction)) result_.loaded.push_back(text_.word("mov.b32", 0));
      }
    }
    if (may_spin(thread_) && !context_.spin_limit.empty()) {
      result_.gave_up = text_.flag("mov.pred", 0);
      spins_ = text_.word("mov.b32", 0);
      if (layout_.has_barriers) barrier_rounds_ = text_.word("mov.b32", 0);
    }
    if (has(Op::Branch) && !context_.zero.empty()) branched_on_ = text_.word("mov.b32", 0);
    if (seat_.warpgroup_barrier != kNone) warpgroup_.emplace(text_, seat_.warpgroup_barrier, context_.teams);
  }

  void write_compiled() {
    const auto field = [&](RoleField kind, int index) -> std::string {
      switch (kind) {
        case RoleField::Address: return addresses_.at({index, 0});
        case RoleField::Register: declare_register(index); return register_name(index);
        case RoleField::BarrierOperands:
          return fmt::format("{}", fmt::join(values_of(thread_.code[index_ = index]), ", "));
        case RoleField::GaveUp: return result_.gave_up;
        default:
          return text_.word("mul.lo.u32", context_.spin_limit, has(Op::MbarrierWait) ? kMbarrierPollsPerSpin : 1);
      }
    };
    text_.line(fill_compiled_role(layout_.compiled_roles[context_.thread], field));
  }

  static bool is_read(const Instruction& instruction) {
    return instruction.location != kNone && instruction.op != Op::Wgmma && needs_result(instruction);
  }

  void declare_register(int number) {
    if (number == kNone || result_.registers[0].contains(number)) return;
    const auto initial = thread_.initial_registers.find(number);
    for (int element = 0; element < context_.batch; ++element) {
      const std::string suffix = element > 0 ? fmt::format("_{}", element) : "";
      const std::string name = text_.named_word(fmt::format("P{}_r{}{}", context_.thread, number, suffix));
      text_.op("mov.b32 {}, {}", name, initial == thread_.initial_registers.end() ? 0 : initial->second);
      result_.registers[element][number] = name;
    }
  }

  void finish() {
    if (warpgroup_) warpgroup_->drain();
    if (has(Op::CpAsync)) text_.op("cp.async.wait_all");
    const auto stores_in_bulk = [](const Instruction& instruction) {
      return (instruction.op == Op::BulkCopy || instruction.op == Op::BulkReduce) && instruction.mbarrier == kNone;
    };
    if (std::ranges::any_of(thread_.code, stores_in_bulk)) {
      text_.op("cp.async.bulk.commit_group");
      text_.op("cp.async.bulk.wait_group 0");
    }
    if (seat_.owes_cluster_wait) text_.op("barrier.cluster.wait");
  }

  void write_instruction(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::Label: return text_.label(labels_.at(instruction.label));
      case Op::Branch:
      case Op::Goto: return write_jump(instruction);
      case Op::Wgmma:
        return warpgroup_->read(addresses_.at({instruction.location, 0}), result_.registers[0].at(instruction.result));
      case Op::WgmmaCommit: return warpgroup_->commit();
      case Op::WgmmaWaitGroup: return warpgroup_->wait(instruction.operands[0].constant);
      default: break;
    }
    // Barriers, fences, commits and waits act on the whole batch at once.
    const bool is_per_instance = instruction.location != kNone || instruction.result != kNone;
    const auto write_all = [&] {
      for (element_ = 0; element_ < (is_per_instance ? context_.batch : 1); ++element_) write_simple(instruction);
      element_ = 0;
    };
    if (warpgroup_) return text_.unless(context_.companion, write_all);
    write_all();
  }

  void write_simple(const Instruction& instruction) {
    OperandNames names{.values = values_of(instruction)};
    const bool is_write = instruction.op != Op::Load;
    if (instruction.location != kNone) names.location = address_of(instruction, instruction.location, is_write);
    if (instruction.source != kNone) names.source = address_of(instruction, instruction.source, false);
    if (instruction.mbarrier != kNone) names.mbarrier = addresses_.at({instruction.mbarrier, element_});
    if (is_read(instruction)) {
      names.result = result_.loaded[next_read_++];
    } else if (instruction.result != kNone) {
      names.result = text_.new_word();
    }
    if (instruction.op == Op::MbarrierWait) {
      names.result = text_.new_flag();
      const std::string limit =
          context_.spin_limit.empty() ? "" : text_.word("mul.lo.u32", context_.spin_limit, kMbarrierPollsPerSpin);
      return write_poll(text_, lower_instruction(test_, context_.thread, instruction, names), names.result, limit,
                        result_.gave_up);
    }
    text_.op("{}", lower_instruction(test_, context_.thread, instruction, names));
    if (instruction.op == Op::Arithmetic && instruction.operation == Operator::Div) {
      names.result = text_.word("selp.b32", -1, names.result, text_.flag("setp.eq.s32", names.values[1], 0));
    }
    if (instruction.result != kNone) text_.op("mov.b32 {}, {}", register_name(instruction.result), names.result);
  }

  std::string register_name(int number) {
    const std::string& name = result_.registers[element_].at(number);
    if (warpgroup_) warpgroup_->require_settled(name);
    return name;
  }

  std::string value_of(const litmus::Operand& operand) {
    return operand.is_register() ? register_name(operand.reg) : std::to_string(operand.constant);
  }

  std::vector<std::string> values_of(const Instruction& instruction) {
    if (instruction.op == Op::BarrierSync || instruction.op == Op::BarrierArrive) {
      const HardwareBarrier& barrier = layout_.barriers.at({context_.thread, index_});
      return {std::to_string(barrier.id), text_.word("mul.lo.u32", context_.teams, barrier.warps * kWarpSize)};
    }
    if (instruction.op == Op::WarpSync) return {fmt::format("{:#x}", warp_sync_mask(test_, layout_, context_.thread))};
    if (!instruction.multicast.empty()) return {fmt::format("{:#x}", multicast_mask(layout_, instruction))};
    std::vector<std::string> values;
    for (const litmus::Operand& operand : instruction.operands) values.push_back(value_of(operand));
    if (instruction.op == Op::MbarrierArriveExpectTx || instruction.op == Op::MbarrierExpectTx) {
      values[0] = text_.word("mul.lo.u32", values[0], kBulkCopyBytes);
    } else if (instruction.op == Op::Arithmetic && !context_.zero.empty()) {
      // Otherwise `xor r1, r0, r0` folds to 0, and the dependency that the model counts on is gone.
      values[1] = text_.word("mul.lo.s32", values[1], text_.word("add.s32", context_.zero, 1));
    } else if (instruction.op != Op::Arithmetic && instruction.operation == Operator::Sub && !values.empty()) {
      values[0] = text_.word("neg.s32", values[0]);
    }
    return values;
  }

  // The address plus zero times whatever the access must depend on or differ by.
  std::string address_of(const Instruction& instruction, int location, bool is_write) {
    std::string address = addresses_.at({location, element_});
    const bool is_shared = test_.locations[location].space == litmus::Space::Shared;
    if (instruction.tensor && !is_shared) return context_.tensor_operand(location, address);
    if (context_.zero.empty()) return address;
    std::vector<std::string> terms;
    if (uses_[location] > 1) terms.push_back(std::to_string(index_ + 1));
    if (instruction.address_register != kNone) terms.push_back(register_name(instruction.address_register));
    if (is_write && has_branched_) terms.push_back(branched_on_);
    if (instruction.order == litmus::Order::Weak && !spins_.empty() && is_conditional(thread_, index_)) {
      terms.push_back(spins_);
    }
    for (const std::string& term : terms) {
      address = is_shared ? text_.word("mad.lo.u32", context_.zero, term, address)
                          : text_.wide("mad.wide.u32", context_.zero, term, address);
    }
    return address;
  }

  void write_jump(const Instruction& instruction) {
    const std::string& target = labels_.at(instruction.label);
    std::string taken;
    if (instruction.op == Op::Branch) {
      for (const litmus::Operand& operand : instruction.operands) {
        if (!operand.is_register() || branched_on_.empty()) continue;
        // The assembler removes a branch that skips nothing, so later writes get its dependency through the address.
        text_.op("or.b32 {0}, {0}, {1}", branched_on_, value_of(operand));
        has_branched_ = true;
      }
      taken = text_.flag(fmt::format("setp.{}.s32", comparison_name(instruction.comparison)),
                         value_of(instruction.operands[0]), value_of(instruction.operands[1]));
    }
    if (spins_.empty() || label_index(thread_, instruction.label) > index_) {
      return text_.op("{}bra {}", taken.empty() ? "" : "@" + taken + " ", target);
    }
    const auto loop_within_bound = [&] {
      if (repeats_barrier(thread_, index_)) {
        text_.op("add.u32 {0}, {0}, 1", barrier_rounds_);
        const std::string is_over = text_.flag("setp.gt.u32", barrier_rounds_, context_.spin_limit);
        text_.op("or.pred {0}, {0}, {1}", result_.gave_up, is_over);
        return text_.op("@!{} bra {}", is_over, target);
      }
      text_.op("add.u32 {0}, {0}, 1", spins_);
      text_.op("setp.gt.or.u32 {0}, {1}, {2}, {0}", result_.gave_up, spins_, context_.spin_limit);
      text_.op("@!{} bra {}", result_.gave_up, target);
    };
    if (taken.empty()) return loop_within_bound();
    text_.unless("!" + taken, loop_within_bound);
  }

  PtxText& text_;
  const litmus::Test& test_;
  const Layout& layout_;
  const RoleContext& context_;
  const litmus::Thread& thread_;
  const Seat& seat_;

  RoleResult result_;
  std::map<std::pair<int, int>, std::string> addresses_;
  std::map<int, int> uses_;
  std::map<std::string, std::string> labels_;
  std::optional<WarpgroupWriter> warpgroup_;
  std::string spins_;
  std::string barrier_rounds_;
  std::string branched_on_;
  bool has_branched_ = false;
  int index_ = 0;
  int element_ = 0;
  int next_read_ = 0;
};

}  // namespace

RoleResult write_role(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context) {
  return RoleWriter(text, test, layout, context).write();
}

void write_poll(PtxText& text, const std::string& poll, const std::string& done, const std::string& limit,
                const std::string& gave_up) {
  const std::string again = text.new_label("poll");
  const std::string polls = limit.empty() ? "" : text.word("mov.b32", 0);
  text.label(again);
  text.op("{}", poll);
  if (limit.empty()) return text.op("@!{} bra {}", done, again);
  text.unless(done, [&] {
    text.op("add.u32 {0}, {0}, 1", polls);
    text.op("setp.gt.or.u32 {0}, {1}, {2}, {0}", gave_up, polls, limit);
    text.op("@!{} bra {}", gave_up, again);
  });
}

}  // namespace fenceline::harness

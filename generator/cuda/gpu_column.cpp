#include "generator/cuda/gpu_column.h"

#include <algorithm>
#include <deque>
#include <map>

#include "generator/cuda/column_writer.h"
#include "generator/harness/lowering.h"

namespace fenceline::cuda {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;

// The C++ side of one asm statement. An output must be added before the inputs.
class AsmStatement {
 public:
  std::string output(const std::string& variable) {
    output_ = fmt::format(" \"=r\"({})", variable);
    return next_name();
  }
  std::string input(char constraint, const std::string& expression) {
    inputs_ += fmt::format("{} \"{}\"({})", inputs_.empty() ? "" : ",", constraint, expression);
    return next_name();
  }
  std::string with(std::string_view ptx) const {
    const std::string_view gap = ptx.size() + output_.size() + inputs_.size() > 88 ? "\n               " : " ";
    return fmt::format("asm volatile(\"{}\"{}:{}:{}: \"memory\");", ptx, gap, output_.empty() ? "" : output_ + " ",
                       inputs_.empty() ? "" : inputs_ + " ");
  }

 private:
  std::string next_name() { return fmt::format("%{}", count_++); }

  std::string output_;
  std::string inputs_;
  int count_ = 0;
};

class GpuColumn : public ColumnWriter {
 public:
  GpuColumn(const Program& program, const KernelPlan& kernel, int role)
      : ColumnWriter(program, kernel.threads[role]),
        kernel_(kernel),
        layout_(kernel.layout),
        role_(role),
        seat_(layout_.seats[role]) {}

  std::string write() {
    declare_addresses();
    declare_registers();
    declare_temporaries();
    write_prologue();
    heading("The test");
    line("stagger(memory.round, {}, seat);", number_);
    if (seat_.joins_cluster_barrier) plain("barrier.cluster.arrive.relaxed;");
    write_code();
    heading("Epilogue");
    finish_own_work();
    write_epilogue();
    if (is_warpgroup()) line("if (seat.companion) return;");
    record_registers("seat.instance");
    record_shared_values();
    return fmt::format("__device__ __forceinline__ void P{}(const Memory& memory, Seat seat) {{\n{}}}\n", number_,
                       text_);
  }

 private:
  bool is_warpgroup() const { return seat_.warpgroup_barrier != kNone; }
  bool is_shared(int location) const { return test_.locations[location].space == litmus::Space::Shared; }
  bool has(Op op) const { return std::ranges::count(thread_.code, op, &Instruction::op) > 0; }
  std::string name_of(int location) const { return address_name(test_, location); }
  std::string_view guard() const { return is_warpgroup() ? "if (!seat.companion) " : ""; }
  void plain(std::string_view ptx) { line("{}", AsmStatement().with(ptx)); }

  std::vector<int> owned_locations() const {
    std::vector<int> owned;
    for (int location = 0; location < std::ssize(layout_.storage); ++location) {
      if (layout_.storage[location].owner == role_) owned.push_back(location);
    }
    return owned;
  }

  void declare_addresses() {
    if (is_warpgroup()) line("seat = seat_in_warpgroup(seat, {});", seat_.warp);
    for (const int location : owned_locations()) uses_.try_emplace(location, 0);
    for (const Instruction& instruction : thread_.code) {
      for (const int location : {instruction.location, instruction.source, instruction.mbarrier}) {
        if (location != kNone && (is_shared(location) || !instruction.tensor)) ++uses_[location];
      }
    }
    for (const auto& [location, count] : uses_) {
      if (!is_shared(location)) {
        line("int* const {0} = memory.{0} + seat.instance * kSlotWords;", name_of(location));
        continue;
      }
      std::string address = fmt::format("shared_address({}[seat.slot])", shared_array_name(kernel_, location));
      if (test_.locations[location].cta != thread_.placement.cta) {
        address = fmt::format("in_block({}, {})", layout_.seats[layout_.storage[location].owner].rank, address);
      }
      line("const unsigned {} = {};", name_of(location), address);
    }
  }

  // All at the top, since a goto may not pass a declaration.
  void declare_temporaries() {
    const auto discards = [](const Instruction& in) { return in.op == Op::Reduction && harness::needs_result(in); };
    if (std::ranges::any_of(thread_.code, discards)) line("[[maybe_unused]] int discarded;");
    if (has(Op::MbarrierWait)) line("int done;");
    if (has(Op::Branch)) line("[[maybe_unused]] int branched_on = 0;");
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      if (thread_.code[index].op == Op::Wgmma) line("Product product{} = {{}};", index);
    }
  }

  void meet() { line("{}();", layout_.cluster_size == 1 ? "meet_block" : "meet_cluster"); }

  void write_prologue() {
    if (!layout_.has_shared && !layout_.has_barriers) return;
    heading("Prologue");
    bool async_proxy_follows = false;
    for (const int location : owned_locations()) {
      const litmus::Location& declared = test_.locations[location];
      async_proxy_follows |= layout_.storage[location].bytes >= harness::kBulkCopyBytes;
      line("{}{}({}, {});", guard(), declared.is_mbarrier ? "init_mbarrier" : "set_shared", name_of(location),
           declared.initial);
    }
    if (async_proxy_follows) plain("fence.proxy.async;");
    meet();
  }

  void finish_own_work() {
    if (!std::ranges::all_of(products_, &std::vector<int>::empty)) {
      commit_products();
      await_products(0);
    }
    if (has(Op::CpAsync)) plain("cp.async.wait_all;");
    const auto stores_in_bulk = [](const Instruction& in) {
      return (in.op == Op::BulkCopy || in.op == Op::BulkReduce) && in.mbarrier == kNone;
    };
    if (std::ranges::any_of(thread_.code, stores_in_bulk))
      plain("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    if (seat_.owes_cluster_wait) plain("barrier.cluster.wait;");
  }

  void write_epilogue() {
    if (!layout_.has_shared) return;
    meet();
    for (const int location : owned_locations()) {
      const harness::Storage& storage = layout_.storage[location];
      const int count = test_.locations[location].initial;
      if (!storage.drained) continue;
      line("{}if (!drain({}, {}, {}, {})) memory.results->gave_up[seat.instance] = 1;", guard(), name_of(location),
           storage.unexpected_copies * harness::kBulkCopyBytes, storage.arrivals / count,
           count - storage.arrivals % count);
    }
    // A copy into a peer's block reads this block's memory until the peer has drained it.
    if (layout_.cluster_size > 1 && std::ranges::any_of(layout_.storage, &harness::Storage::drained)) meet();
  }

  void record_shared_values() {
    for (const int location : owned_locations()) {
      const int column = program_.column_of({kNone, location});
      if (column != kNone)
        line("memory.results->values[{}][seat.instance] = get_shared({});", column, name_of(location));
    }
  }

  // The compiler drops a branch that skips nothing, so later writes get its dependency through their address.
  void before_branch(const Instruction& branch) override {
    for (const litmus::Operand& operand : branch.operands) {
      if (!operand.is_register()) continue;
      line("branched_on |= {};", value_of(operand));
      has_branched_ = true;
    }
  }

  // Otherwise `xor r1, r0, r0` folds to 0, and the dependency is gone.
  std::string arithmetic_operand(const Instruction& instruction) override {
    return fmt::format("({} ^ memory.zero)", value_of(instruction.operands[1]));
  }

  void write_instruction(const Instruction& instruction) override {
    if (instruction.op == Op::WgmmaCommit) return commit_products();
    if (instruction.op == Op::WgmmaWaitGroup) return await_products(instruction.operands[0].constant);
    if (instruction.op == Op::Wgmma) {
      meet_warpgroup();
      line("wgmma_read(product{}, {});", index_, name_of(instruction.location));
      return products_.back().push_back(index_);
    }
    AsmStatement statement;
    const std::string ptx =
        harness::lower_instruction(kernel_.test, role_, instruction, names_for(instruction, statement));
    if (instruction.op == Op::MbarrierWait) {
      line("{}do {{", guard());
      line("  {}", statement.with(fmt::format("{{ .reg .pred p; {}; selp.b32 %0, 1, 0, p; }}", ptx)));
      return line("}} while (!done && keep_spinning(spins));");
    }
    line("{}{}", guard(), statement.with(ptx + ";"));
    if (instruction.op == Op::LaunchDependents) line("idle(memory.round % 8 * 20000);  // lets the next kernel start");
  }

  harness::OperandNames names_for(const Instruction& instruction, AsmStatement& statement) const {
    harness::OperandNames names;
    if (instruction.op == Op::MbarrierWait) {
      statement.output("done");
      names.result = "p";
    } else if (harness::needs_result(instruction)) {
      names.result =
          statement.output(instruction.result == kNone ? "discarded" : fmt::format("r{}", instruction.result));
    }
    if (instruction.location != kNone) names.location = address_operand(instruction, instruction.location, statement);
    if (instruction.source != kNone) names.source = address_operand(instruction, instruction.source, statement);
    if (instruction.mbarrier != kNone) names.mbarrier = statement.input('r', name_of(instruction.mbarrier));
    names.values = value_operands(instruction, statement);
    return names;
  }

  std::string address_operand(const Instruction& instruction, int location, AsmStatement& statement) const {
    if (instruction.tensor && !is_shared(location)) {
      const std::string map = statement.input('l', "&memory." + identifier("map_", test_.locations[location].name));
      return fmt::format("{}, {{{}}}", map, statement.input('r', "seat.instance * kSlotWords"));
    }
    std::string address = name_of(location);
    const auto depend_on = [&](const std::string& term) { address += fmt::format(" + memory.zero * {}", term); };
    const bool is_weak = instruction.order == litmus::Order::Weak && instruction.source == kNone;
    if (is_weak && uses_.at(location) > 1) depend_on(std::to_string(index_ + 1));
    if (is_weak && may_give_up() && harness::is_conditional(thread_, index_)) depend_on("spins");
    if (instruction.address_register != kNone) depend_on(fmt::format("r{}", instruction.address_register));
    if (has_branched_ && instruction.op != Op::Load && location == instruction.location) depend_on("branched_on");
    return statement.input(is_shared(location) ? 'r' : 'l', address);
  }

  std::vector<std::string> value_operands(const Instruction& instruction, AsmStatement& statement) const {
    if (instruction.op == Op::BarrierSync || instruction.op == Op::BarrierArrive) {
      const harness::HardwareBarrier& barrier = layout_.barriers.at({role_, index_});
      return {std::to_string(barrier.id), std::to_string(kernel_.teams * barrier.warps * harness::kWarpSize)};
    }
    if (instruction.op == Op::WarpSync)
      return {fmt::format("{:#x}", harness::warp_sync_mask(kernel_.test, layout_, role_))};
    if (!instruction.multicast.empty()) return {fmt::format("{:#x}", harness::multicast_mask(layout_, instruction))};
    const bool counts_bytes = instruction.op == Op::MbarrierArriveExpectTx || instruction.op == Op::MbarrierExpectTx;
    const litmus::Value factor = counts_bytes                                     ? harness::kBulkCopyBytes
                                 : instruction.operation == litmus::Operator::Sub ? -1
                                                                                  : 1;
    std::vector<std::string> values;
    for (const litmus::Operand& operand : instruction.operands) {
      if (!operand.is_register()) {
        values.push_back(std::to_string(litmus::apply(litmus::Operator::Mul, operand.constant, factor)));
      } else {
        values.push_back(statement.input('r', value_of(operand) + (factor == 1 ? "" : fmt::format(" * {}u", factor))));
      }
    }
    return values;
  }

  void meet_warpgroup() {
    plain(fmt::format("barrier.sync {}, {};", seat_.warpgroup_barrier,
                      kernel_.teams * harness::kWarpgroupWarps * harness::kWarpSize));
  }

  void commit_products() {
    plain("wgmma.commit_group.sync.aligned;");
    products_.emplace_back();
  }

  void await_products(int groups_left) {
    plain(fmt::format("wgmma.wait_group.sync.aligned {};", groups_left));
    meet_warpgroup();
    for (; std::ssize(products_) - 1 > groups_left; products_.pop_front()) {
      for (const int index : products_.front()) line("r{} = own_value(product{});", thread_.code[index].result, index);
    }
  }

  const KernelPlan& kernel_;
  const harness::Layout& layout_;
  int role_;
  const harness::Seat& seat_;
  std::map<int, int> uses_;                   // of each location
  std::deque<std::vector<int>> products_{1};  // wgmma groups in flight; the last is not yet committed
  bool has_branched_ = false;
};

}  // namespace

std::string write_gpu_column(const Program& program, const KernelPlan& kernel, int role) {
  return GpuColumn(program, kernel, role).write();
}

std::string shared_array_name(const KernelPlan& kernel, int location) {
  return identifier("shared_", kernel.test.locations[kernel.layout.storage[location].variable].name);
}

}  // namespace fenceline::cuda

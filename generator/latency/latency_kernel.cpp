#include "generator/latency/latency_kernel.h"

#include <algorithm>
#include <map>
#include <set>

#include "generator/harness/role.h"
#include "generator/harness/seating.h"
#include "generator/harness/shared_memory.h"
#include "generator/harness/tensor_maps.h"
#include "generator/latency/scaling.h"
#include "litmus/sizes.h"
#include "support/unsupported.h"

namespace fenceline::harness {
namespace {

// Of all rounds together: about a second.
constexpr int kMostTimedSpins = 1 << 20;
// The number of rounds is a constant, and unrolling them all takes the assembler seconds.
constexpr const char* kKeepLoops = ".pragma \"nounroll\";\n";

class LatencyWriter {
 public:
  LatencyWriter(const litmus::Test& test, const LatencyWorkload& workload, Spins spins)
      : workload_(workload),
        spin_limit_(spins == Spins::Bounded ? std::to_string(kMostTimedSpins) : ""),
        test_(scaled(scaled(test, kRoundsKey, workload.rounds), kBlocksKey, workload.blocks)),
        layout_(lay_out(test_, true)) {}

  LatencyKernel write() {
    if (layout_.has_warpgroups() && workload_.blocks > layout_.cluster_size) {
      throw Unsupported("wgmma takes whole warps in step, so its blocks cannot meet at a start line");
    }
    if (layout_.keeps_lanes) throw Unsupported("tcgen05 is not timed");
    if (workload_.teams > 1) widen_barriers();
    write_tensor_maps(text_, layout_, [&](int location) { return text_.pointer(latency_parameter(location)); });
    write_seated_roles(text_, layout_, [&](int thread, const Seating& seating) { write_thread(thread, seating); });

    LatencyKernel kernel{.ptx = module_header(layout_.target) + declare_shared(test_, layout_, kWarpSize) +
                                text_.kernel("latency", kKeepLoops),
                         .target = layout_.target,
                         .shape = {.grid = {static_cast<std::uint32_t>(workload_.blocks)},
                                   .block = {static_cast<std::uint32_t>(layout_.team_warps * workload_.slots())},
                                   .cluster = {static_cast<std::uint32_t>(layout_.cluster_size)}}};
    for (const Parameter& parameter : text_.parameters()) kernel.parameters.push_back(parameter.name);
    for (const Storage& storage : layout_.storage) kernel.slot_bytes.push_back(storage.bytes);
    return kernel;
  }

 private:
  void widen_barriers() {
    layout_.solo = false;
    std::map<std::pair<int, int>, std::set<int>> wide_members;  // by block and barrier
    const auto members_at = [&](int thread, const HardwareBarrier& barrier) -> std::set<int>& {
      return wide_members[{test_.threads[thread].placement.cta, barrier.id}];
    };
    for (const auto& [use, barrier] : layout_.barriers) {
      if (workload_.wide[use.first]) members_at(use.first, barrier).insert(use.first);
    }
    for (auto& [use, barrier] : layout_.barriers) {
      barrier.warps += static_cast<int>(members_at(use.first, barrier).size()) * (workload_.teams - 1);
    }
  }

  std::string readback_word(LatencyWord word) {
    return fmt::format("[{}+{}]", text_.pointer("readback"), word * sizeof(std::int32_t));
  }

  // Relaxed, so it orders none of the test's accesses. A prologue's barrier does as well within one cluster.
  void write_start_line(const std::string& pass, const std::string& gave_up) {
    const bool has_prologue = layout_.has_shared || layout_.has_barriers;
    if (workload_.blocks == layout_.cluster_size && has_prologue) return;
    const auto starters = std::ranges::count(workload_.wide, false) * workload_.copies;
    const std::string goal = text_.word("mad.lo.u32", pass, starters, starters);
    const std::string counter = readback_word(kStartLine);
    text_.op("red.relaxed.gpu.global.add.u32 {}, 1", counter);
    const std::string seen = text_.new_register(4);
    const std::string done = text_.new_flag();
    emit::write_poll(
        text_, fmt::format("ld.relaxed.gpu.global.u32 {0}, {1}; setp.ge.u32 {2}, {0}, {3}", seen, counter, done, goal),
        done, spin_limit_, gave_up);
  }

  // The context has no opaque zero: the code is timed as the assembler would compile it in a user's kernel.
  RoleContext context_for(int thread, const Seating& seating, const std::string& slot, const std::string& pass) {
    RoleContext context{.thread = thread, .spin_limit = spin_limit_, .companion = seating.companion};
    context.address = [=, this](int location, int) {
      const Storage& storage = layout_.storage[location];
      if (storage.owner != litmus::kNone) return write_shared_address(text_, test_, layout_, thread, location, slot);
      const std::string copy =
          text_.word("mad.lo.u32", pass, workload_.copies, workload_.common[location] ? "0" : seating.group);
      return text_.wide("mad.wide.u32", text_.word("mad.lo.u32", copy, workload_.slots(), slot), storage.bytes,
                        text_.pointer(latency_parameter(location)));
    };
    context.base = [this](int location) { return text_.pointer(latency_parameter(location)); };
    return context;
  }

  void write_thread(int thread, const Seating& seating) {
    const bool is_wide = workload_.wide[thread];
    const std::string slot = text_.word("mad.lo.u32", seating.team, kWarpSize, seating.lane);
    if (workload_.teams > 1 && !is_wide) text_.op("@{} exit", text_.flag("setp.ne.u32", slot, 0));
    const std::string pass = text_.word("mov.b32", 0);
    const std::string start = text_.word("mov.b32", 0);
    const std::string gave_up = text_.flag("mov.pred", 0);
    const RoleContext context = context_for(thread, seating, slot, pass);

    const std::string next_pass = text_.new_label("pass");
    text_.label(next_pass);
    if (!is_wide) write_start_line(pass, gave_up);
    write_prologue(text_, test_, layout_, context);
    text_.op("@{} mov.u32 {}, %globaltimer_lo", text_.flag("setp.eq.u32", pass, 0), start);
    const RoleResult result = write_role(text_, test_, layout_, context);
    if (!result.gave_up.empty()) text_.op("or.pred {0}, {0}, {1}", gave_up, result.gave_up);
    write_epilogue(text_, test_, layout_, context, gave_up);
    await_observed_registers(thread, result);
    text_.op("add.u32 {0}, {0}, 1", pass);
    if (workload_.passes > 1) text_.op("@{} bra {}", text_.flag("setp.lt.u32", pass, workload_.passes), next_pass);

    const std::string elapsed = text_.word("sub.u32", text_.word("mov.u32", "%globaltimer_lo"), start);
    if (!is_wide) text_.op("red.relaxed.gpu.global.max.u32 {}, {}", readback_word(kNanoseconds), elapsed);
    text_.op("@{} st.relaxed.gpu.global.u32 {}, 1", gave_up, readback_word(kGaveUp));
    if (workload_.passes == 1)
      record_registers(thread, result, text_.word("mad.lo.u32", seating.group, workload_.slots(), slot));
  }

  // Other results are left unused, as in a user's kernel: the assembler then keeps only the ordering of an acquire
  // load.
  void await_observed_registers(int thread, const RoleResult& result) {
    std::string sum = "0";
    for (const litmus::Variable variable : litmus::observed_variables(test_)) {
      if (variable.thread != thread || !result.registers[0].contains(variable.index)) continue;
      sum = text_.word("add.u32", result.registers[0].at(variable.index), sum);
    }
    if (sum == "0") return;
    const std::string never = text_.flag("setp.ne.u32", text_.word("and.b32", sum, text_.parameter("zero")), 0);
    text_.op("@{} st.global.u32 {}, {}", never, readback_word(kDiscarded), sum);
  }

  void record_registers(int thread, const RoleResult& result, const std::string& row) {
    const std::vector<litmus::Variable> variables = litmus::observed_variables(test_);
    const std::string address =
        text_.wide("mad.wide.u32", row, variables.size() * sizeof(std::int32_t), text_.pointer("readback"));
    for (std::size_t column = 0; column < variables.size(); ++column) {
      if (variables[column].thread != thread || !result.registers[0].contains(variables[column].index)) continue;
      text_.op("st.global.u32 [{}+{}], {}", address, (kFirstOutcome + column) * sizeof(std::int32_t),
               result.registers[0].at(variables[column].index));
    }
  }

  const LatencyWorkload& workload_;
  std::string spin_limit_;
  litmus::Test test_;
  Layout layout_;
  PtxText text_;
};

}  // namespace

std::string latency_parameter(int location) { return fmt::format("location_{}", location); }

LatencyKernel emit_latency_kernel(const litmus::Test& test, const LatencyWorkload& workload, Spins spins) {
  if (!fits(test, workload)) throw Unsupported("it synchronizes in a thread where the original only moves data");
  if (!litmus::is_word_sized(test)) throw Unsupported("only tests of signed 32-bit words are timed");
  return LatencyWriter(test, workload, spins).write();
}

}  // namespace fenceline::harness

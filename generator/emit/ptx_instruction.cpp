#include "generator/emit/ptx_instruction.h"

#include <fmt/format.h>

#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "support/unsupported.h"

namespace fenceline::emit {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Operator;
using litmus::Order;
using litmus::Proxy;
using litmus::Scope;

class Lowering {
 public:
  Lowering(const litmus::Test& test, int thread, const Instruction& instruction, const OperandNames& names)
      : test_(test), thread_(thread), in_(instruction), names_(names) {}

  std::string text() const {
    switch (in_.op) {
      case Op::Load: return load();
      case Op::Store: return store();
      case Op::Atomic:
      case Op::Reduction: return update();
      case Op::Fence: return "fence" + order();
      case Op::ProxyFence: return in_.proxy == Proxy::Async ? litmus::mnemonic_of(in_) : "fence.proxy.alias";
      case Op::Move: return fmt::format("mov{} {}, {}", type('b'), results(), values());
      case Op::Arithmetic: return fmt::format("{} {}, {}", operation(in_.operation), results(), values());
      case Op::Branch:
        return fmt::format("setp.{}{} {}, {}", litmus::name_of(in_.comparison), ordered_type(), results(), values());
      // Not `bar`, which promises that the whole block runs this very instruction.
      case Op::BarrierSync: return "barrier.sync " + values();
      case Op::BarrierArrive: return "barrier.arrive " + values();
      case Op::WarpSync: return "bar.warp.sync " + values();
      case Op::ClusterArrive:
        return in_.order == Order::Relaxed ? "barrier.cluster.arrive.relaxed" : "barrier.cluster.arrive";
      case Op::ClusterWait: return "barrier.cluster.wait";

      case Op::CpAsync: return small_copy();
      case Op::CpAsyncCommit: return "cp.async.commit_group";
      case Op::CpAsyncWaitGroup: return "cp.async.wait_group " + values();
      case Op::CpAsyncWaitAll: return "cp.async.wait_all";
      case Op::CpAsyncArrive:
        return fmt::format("cp.async.mbarrier.arrive{}.shared.b64 [{}]", in_.no_increment ? ".noinc" : "",
                           names_.mbarrier);
      case Op::MbarrierArrive: return mbarrier("arrive", "_, ");
      case Op::MbarrierArriveExpectTx: return mbarrier("arrive.expect_tx", "_, ");
      case Op::MbarrierExpectTx: return mbarrier("expect_tx", "");
      case Op::MbarrierWait: return mbarrier(in_.suspends ? "try_wait.parity" : "test_wait.parity", results() + ", ");
      case Op::BulkCopy:
      case Op::BulkReduce: return bulk();
      case Op::BulkCommit: return "cp.async.bulk.commit_group";
      case Op::BulkWaitGroup:
        return fmt::format("cp.async.bulk.wait_group{} {}", in_.read_only ? ".read" : "", values());
      case Op::StoreAsync: return remote("st.async", vector_and_type());
      case Op::ReduceAsync: return remote("red.async" + order(), "." + update_operation());
      case Op::LaunchDependents: return "griddepcontrol.launch_dependents";
      case Op::GridWait: return "griddepcontrol.wait";
      default: throw Unsupported("it has an instruction that is not one PTX instruction");
    }
  }

 private:
  std::string load() const {
    if (in_.proxy == Proxy::Texture) return fmt::format("tex.1d.v4.u32.s32 {}, {}", results(), address());
    if (in_.proxy == Proxy::Surface) return fmt::format("suld.b.2d.b32.trap {{{}}}, {}", results(), address());
    if (in_.proxy == Proxy::Constant) return fmt::format("ld.const.u32 {}, {}", results(), address());
    return fmt::format("ld{} {}, {}", access_qualifiers(), results(), address());
  }

  std::string store() const {
    if (in_.proxy == Proxy::Surface) return fmt::format("sust.b.2d.b32.trap {}, {{{}}}", address(), values());
    return fmt::format("st{} {}, {}", access_qualifiers(), address(), stored());
  }

  std::string update() const {
    const std::string typed = update_operation();
    if (in_.proxy == Proxy::Surface) {
      const std::size_t dot = typed.find('.');
      return fmt::format("sured.b.{}.2d{}.trap {}, {}", typed.substr(0, dot), typed.substr(dot), address(), values());
    }
    const bool returns = needs_result(in_);
    return fmt::format("{}{}{}.{} {}{}, {}", returns ? "atom" : "red", order(), space_of(in_.location), typed,
                       returns ? results() + ", " : "", address(), values());
  }

  // .cg copies 16 bytes or none.
  std::string small_copy() const {
    const bool bypasses_l1 = in_.cache == litmus::Cache::Cg;
    Instruction hints = in_;
    hints.cache = litmus::Cache::None;
    return fmt::format("cp.async.{}.shared.global{} [{}], [{}], {}", bypasses_l1 ? "cg" : "ca",
                       litmus::cache_qualifiers(hints), names_.location, names_.source,
                       bypasses_l1 ? kBulkCopyBytes : 4);
  }

  std::string mbarrier(const char* form, const std::string& result) const {
    // The defaults go unsaid, because sm_80 knows no qualifiers.
    const bool is_default = in_.scope <= Scope::Cta && (in_.order != Order::Relaxed || in_.op == Op::MbarrierExpectTx);
    return fmt::format("mbarrier.{}{}{}.b64 {}[{}]{}", form, is_default ? "" : order(), space_of(in_.mbarrier), result,
                       names_.mbarrier, further_values());
  }

  std::string bulk() const {
    const bool to_global = space_of(in_.location) == ".global";
    const bool reduces = in_.op == Op::BulkReduce;
    std::string text = reduces ? "cp.reduce.async.bulk" : "cp.async.bulk";
    if (in_.tensor) text += ".tensor.1d";
    text += to_global ? ".global" : ".shared::cluster";
    text += space_of(in_.source) == ".global" ? ".global" : ".shared::cta";
    const std::string reduction = reduces ? "." + update_operation() : "";
    if (in_.tensor) text += reduction.substr(0, reduction.rfind('.'));
    text += to_global ? ".bulk_group" : ".mbarrier::complete_tx::bytes";
    if (!in_.in_other_blocks.empty()) text += ".multicast::cluster";
    text += fmt::format("{} [{}], [{}]", in_.tensor ? "" : reduction, names_.location, names_.source);
    if (!in_.tensor) text += fmt::format(", {}", kBulkCopyBytes);
    if (!to_global) text += fmt::format(", [{}]", names_.mbarrier);
    return text + further_values();
  }

  std::string remote(const std::string& name, const std::string& type) const {
    return fmt::format("{}.shared::cluster.mbarrier::complete_tx::bytes{} {}, {}, [{}]", name, type, address(),
                       stored(), names_.mbarrier);
  }

  std::string order() const {
    const std::string text = fmt::format(".{}", litmus::name_of(in_.order));
    return in_.scope == Scope::None ? text : fmt::format("{}.{}", text, litmus::name_of(in_.scope));
  }

  std::string space_of(int location) const {
    const litmus::Location& declared = test_.locations[location];
    if (declared.space != litmus::Space::Shared) return ".global";
    const bool is_own = declared.cta == test_.threads[thread_].placement.cta;
    return is_own && !in_.cluster_window ? ".shared" : ".shared::cluster";
  }

  std::string access_qualifiers() const {
    const std::string strength = in_.is_volatile    ? ".volatile"
                                 : in_.mmio         ? ".mmio" + order()
                                 : in_.non_coherent ? ""
                                                    : order();
    return strength + space_of(in_.location) + litmus::cache_qualifiers(in_) + vector_and_type();
  }

  std::string type(char letter) const { return fmt::format(".{}{}", letter, 8 * in_.bytes); }
  std::string ordered_type() const { return type(in_.is_unsigned ? 'u' : 's'); }

  std::string vector_and_type() const {
    const char letter = in_.bytes == 16 ? 'b' : in_.sign_extends ? 's' : 'u';
    return (in_.elements > 1 ? fmt::format(".v{}", in_.elements) : "") + type(letter);
  }

  std::string operation(Operator which) const {
    const std::string name(litmus::name_of(which));
    switch (which) {
      case Operator::Add:
      case Operator::Sub: return name + type(in_.bytes == 8 ? 'u' : 's');
      case Operator::Mul: return "mul.lo" + type('s');
      case Operator::Div:
      case Operator::Min:
      case Operator::Max: return name + ordered_type();
      case Operator::Inc:
      case Operator::Dec: return name + type('u');
      case Operator::And:
      case Operator::Or:
      case Operator::Xor:
      case Operator::Exch:
      case Operator::Cas: break;
    }
    return name + type('b');
  }

  std::string update_operation() const {
    return operation(in_.operation == Operator::Sub ? Operator::Add : in_.operation);
  }

  std::string address() const {
    return in_.offset == 0 ? "[" + names_.location + "]" : fmt::format("[{}+{}]", names_.location, in_.offset);
  }

  std::string results() const {
    return names_.results.size() == 1 ? names_.results[0] : fmt::format("{{{}}}", fmt::join(names_.results, ", "));
  }

  std::string values() const { return fmt::format("{}", fmt::join(names_.values, ", ")); }
  std::string further_values() const { return names_.values.empty() ? "" : ", " + values(); }
  std::string stored() const { return in_.elements > 1 ? "{" + values() + "}" : values(); }

  const litmus::Test& test_;
  int thread_;
  const Instruction& in_;
  const OperandNames& names_;
};

}  // namespace

int delivered_bytes(const Instruction& instruction) {
  return instruction.source == litmus::kNone ? litmus::total_bytes(instruction) : kBulkCopyBytes;
}

bool needs_result(const Instruction& instruction) {
  if (instruction.op != Op::Reduction) return instruction.result != litmus::kNone;
  return acquires(instruction.order) || instruction.operation == Operator::Exch ||
         instruction.operation == Operator::Cas;
}

std::string lower_instruction(const litmus::Test& test, int thread, const Instruction& instruction,
                              const OperandNames& names) {
  return Lowering(test, thread, instruction, names).text();
}

}  // namespace fenceline::emit

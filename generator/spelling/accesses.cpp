// Loads, stores, atomics and fences in each family of atomics.
#include <fmt/core.h>

#include <array>

#include "generator/spelling/spelling.h"
#include "support/unsupported.h"

namespace fenceline::spelling {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Operator;
using litmus::Order;
using litmus::Scope;

template <typename Enum, std::size_t Size>
std::string word_for(Enum value, const std::array<const char*, Size>& words) {
  const char* word = words.at(static_cast<std::size_t>(value));
  if (word == nullptr) throw Unsupported("it has an atomic operation that this spelling lacks");
  return word;
}

// In the order of litmus::Order, Scope and Operator.
constexpr std::array kBuiltinOrders{"", "RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST"};
constexpr std::array kLibraryOrders{"", "relaxed", "acquire", "release", "acq_rel", "seq_cst"};
constexpr std::array kLibraryScopes{"", "block", "device", "device", "system"};
constexpr std::array kLegacyScopes{"", "_block", "", "", "_system"};
constexpr std::array kNvScopes{"", "BLOCK", "CLUSTER", "DEVICE", "SYSTEM"};
constexpr std::array kClangScopes{"", "WRKGRP", "DEVICE", "DEVICE", "SYSTEM"};
constexpr std::array kHipScopes{"", "WORKGROUP", "AGENT", "AGENT", "SYSTEM"};
constexpr std::array kAmdFenceScopes{"", "workgroup", "agent", "agent", ""};
constexpr std::array<const char*, 13> kFetchNames{"fetch_add", "fetch_sub", nullptr,           nullptr,     "fetch_and",
                                                  "fetch_or",  "fetch_xor", "fetch_min",       "fetch_max", nullptr,
                                                  nullptr,     "exchange",  "compare_exchange"};
constexpr std::array<const char*, 13> kLegacyNames{"Add", "Sub", nullptr, nullptr, "And",  "Or", "Xor",
                                                   "Min", "Max", "Inc",   "Dec",   "Exch", "CAS"};

Order order_on_failure(Order order) {
  return order == Order::Release ? Order::Relaxed : order == Order::AcqRel ? Order::Acquire : order;
}

// `call` compares with `expected`, and leaves there what it found.
std::string compare_and_swap(const Operands& operands, const std::string& call) {
  return fmt::format("{{ int expected = {}; {}; {} = expected; }}", operands.values[0], call, operands.result);
}

std::string assigned(const Operands& operands, const std::string& call) {
  return operands.result.empty() ? call + ";" : fmt::format("{} = {};", operands.result, call);
}

std::string with_atomic_ref(const Instruction& in, const Operands& operands, bool by_default) {
  const auto order = [](Order value) { return "cuda::memory_order_" + word_for(value, kLibraryOrders); };
  const std::string scope = "cuda::thread_scope_" + word_for(in.scope, kLibraryScopes);
  if (in.op == Op::Fence) return fmt::format("cuda::atomic_thread_fence({}, {});", order(in.order), scope);
  const std::string object = fmt::format("cuda::atomic_ref<int, {}>(*({}))", scope, operands.location);
  const std::string last = by_default ? "" : ", " + order(in.order);
  if (in.op == Op::Load)
    return assigned(operands, fmt::format("{}.load({})", object, by_default ? "" : order(in.order)));
  if (in.op == Op::Store) return fmt::format("{}.store({}{});", object, operands.values[0], last);
  if (in.operation == Operator::Cas) {
    return compare_and_swap(
        operands, fmt::format("{}.compare_exchange_strong(expected, {}{})", object, operands.values[1], last));
  }
  return assigned(operands,
                  fmt::format("{}.{}({}{})", object, word_for(in.operation, kFetchNames), operands.values[0], last));
}

std::string with_legacy(const Instruction& in, const Operands& operands) {
  const std::string scope = word_for(in.scope, kLegacyScopes);
  if (in.op == Op::Fence) return fmt::format("__threadfence{}();", scope);
  const std::string object = fmt::format("*(volatile int*)({})", operands.location);
  if (in.op == Op::Load) return assigned(operands, object);
  if (in.op == Op::Store) return fmt::format("{} = {};", object, operands.values[0]);
  const bool wraps = in.operation == Operator::Inc || in.operation == Operator::Dec;
  std::string arguments = wraps ? fmt::format("(unsigned*)({})", operands.location) : operands.location;
  for (const std::string& value : operands.values) arguments += ", " + value;
  return assigned(operands, fmt::format("atomic{}{}({})", word_for(in.operation, kLegacyNames), scope, arguments));
}

// Four families of builtins differ only in these.
struct BuiltinFamily {
  std::string prefix;
  std::string by_value;  // the suffix of the forms that take and return values, not pointers
  std::string order;
  std::string scope;  // a last argument, with its comma
};

BuiltinFamily family_of(Atomics atomics, Scope scope) {
  switch (atomics) {
    case Atomics::NvBuiltins:
      return {"__nv_atomic_", "_n", "__NV_ATOMIC_", ", __NV_THREAD_SCOPE_" + word_for(scope, kNvScopes)};
    case Atomics::ScopedBuiltins:
      return {"__scoped_atomic_", "_n", "__ATOMIC_", ", __MEMORY_SCOPE_" + word_for(scope, kClangScopes)};
    case Atomics::HipBuiltins:
      return {"__hip_atomic_", "", "__ATOMIC_", ", __HIP_MEMORY_SCOPE_" + word_for(scope, kHipScopes)};
    default: return {"__atomic_", "_n", "__ATOMIC_", ""};
  }
}

std::string with_builtins(Atomics atomics, const Instruction& in, const Operands& operands) {
  const BuiltinFamily family = family_of(atomics, in.scope);
  const bool is_hip = atomics == Atomics::HipBuiltins;
  const std::string order = family.order + word_for(in.order, kBuiltinOrders);
  const auto call = [&](const std::string& name, const std::string& arguments) {
    return fmt::format("{}{}({}, {}{})", family.prefix, name, operands.location, arguments, family.scope);
  };
  if (in.op == Op::Fence) {
    if (is_hip) return fmt::format("__builtin_amdgcn_fence({}, \"{}\");", order, word_for(in.scope, kAmdFenceScopes));
    return fmt::format("{}thread_fence({}{});", family.prefix, order, family.scope);
  }
  if (in.op == Op::Load) return assigned(operands, call("load" + family.by_value, order));
  if (in.op == Op::Store) return call("store" + family.by_value, operands.values[0] + ", " + order) + ";";
  const std::string name = word_for(in.operation, kFetchNames);
  if (in.operation != Operator::Cas) {
    const std::string suffix = in.operation == Operator::Exch ? family.by_value : "";
    return assigned(operands, call(name + suffix, operands.values[0] + ", " + order));
  }
  const std::string arguments = fmt::format("&expected, {}, {}{}, {}{}", operands.values[1], is_hip ? "" : "false, ",
                                            order, family.order, word_for(order_on_failure(in.order), kBuiltinOrders));
  const std::string swap = call(name + (is_hip ? "_strong" : "_n"), arguments);
  return operands.result.empty() ? fmt::format("{{ int expected = {}; {}; }}", operands.values[0], swap)
                                 : compare_and_swap(operands, swap);
}

}  // namespace

std::string access_statement(const Spelling& spelling, const Instruction& instruction, const Operands& operands) {
  if (instruction.proxy != litmus::Proxy::Generic) throw Unsupported("it uses the texture, surface or constant proxy");
  if (instruction.order == Order::Weak) {
    const std::string object = fmt::format("*({})", operands.location);
    return instruction.op == Op::Load ? assigned(operands, object)
                                      : fmt::format("{} = {};", object, operands.values[0]);
  }
  if (spelling.atomics == Atomics::AtomicRef) return with_atomic_ref(instruction, operands, spelling.seq_cst);
  if (spelling.atomics == Atomics::Legacy) return with_legacy(instruction, operands);
  return with_builtins(spelling.atomics, instruction, operands);
}

}  // namespace fenceline::spelling

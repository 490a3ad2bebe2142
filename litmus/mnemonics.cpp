#include "litmus/mnemonics.h"
#include "litmus/traits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace fenceline::litmus {
namespace {

template <typename Enum>
std::string_view nth_name(Enum member, std::initializer_list<std::string_view> names) {
  return names.begin()[static_cast<std::size_t>(member)];
}

constexpr EnumSet<Scope> kEveryScope{Scope::Cta, Scope::Cluster, Scope::Gpu, Scope::Sys};
constexpr EnumSet<Operator> kCopyReductions{Operator::Add, Operator::And, Operator::Or,  Operator::Xor,
                                            Operator::Min, Operator::Max, Operator::Inc, Operator::Dec};
constexpr std::string_view kAccessHints = "global shared shared::cta shared::cluster";
constexpr std::string_view kProxyHints = "global shared shared::cta b32 s32 u32";
constexpr std::string_view kRemoteHints = "shared::cluster mbarrier::complete_tx::bytes";
constexpr std::string_view kMbarrierHints = "shared shared::cta shared::cluster b64";
constexpr std::string_view kBulkHints =
    "global shared shared::cta shared::cluster mbarrier::complete_tx::bytes bulk_group 1d tile b32 s32 u32";
constexpr std::string_view kTmemWordHints = "sync aligned 32x32b x1 b32";
constexpr std::string_view kWarpHints = "sync aligned";

constexpr Form access_form(std::string_view name, Op op, Proxy proxy = Proxy::Generic) {
  using enum Cache;
  const bool load = op == Op::Load;
  Form form{.name = name,
            .op = op,
            .operands = load ? "rx" : "xa",
            .side = proxy == Proxy::Generic ? Side::Both : Side::Device,
            .orders = {Order::Weak, Order::Relaxed, load ? Order::Acquire : Order::Release},
            .scopes = kEveryScope,
            .prints_defaults = true,
            .proxy = proxy,
            .hints = kProxyHints};
  if (proxy != Proxy::Generic) return form;
  form.flags = load ? "volatile mmio nc v2 v4" : "volatile mmio v2 v4";
  form.hints = kAccessHints;
  form.sized = true;
  form.caches = load ? EnumSet<Cache>{Ca, Cg, Cs, Lu, Cv} : EnumSet<Cache>{Cg, Cs, Wb, Wt};
  form.evicts = true;
  form.prefetches = load;
  return form;
}

constexpr Form update_form(std::string_view name, Op op, Proxy proxy = Proxy::Generic) {
  using enum Operator;
  const bool returns = op == Op::Atomic;
  return {.name = name,
          .op = op,
          .operands = returns ? "rxa" : "xa",
          .side = proxy == Proxy::Generic ? Side::Both : Side::Device,
          .orders = {Order::Relaxed, Order::Acquire, Order::Release, Order::AcqRel},
          .order = Order::Relaxed,
          .scopes = kEveryScope,
          .scope = Scope::Gpu,
          .prints_defaults = true,
          .operations = returns ? EnumSet<Operator>{Add, Sub, Mul, Div, And, Or, Xor, Min, Max, Inc, Dec, Exch, Cas}
                                : EnumSet<Operator>{Add, Sub, Mul, Div, And, Or, Xor, Min, Max, Inc, Dec},
          .proxy = proxy,
          .hints = proxy == Proxy::Generic ? kAccessHints : kProxyHints,
          .sized = proxy == Proxy::Generic};
}

constexpr Form mbarrier_form(std::string_view name, Op op, std::string_view operands, Order order) {
  return {.name = name,
          .op = op,
          .operands = operands,
          .orders = {Order::Relaxed, order},
          .order = order,
          .scopes = {Scope::Cta, Scope::Cluster},
          .scope = Scope::Cta,
          .flags = name == "mbarrier.wait" ? "try" : "",
          .hints = kMbarrierHints};
}

constexpr Form membar_form(std::string_view name, Scope scope) {
  return {.name = name, .op = Op::Fence, .side = Side::Both, .order = Order::Sc, .scope = scope};
}

constexpr Form proxy_fence_form(std::string_view name, Proxy proxy) {
  return {.name = name,
          .op = Op::ProxyFence,
          .proxy = proxy,
          .flags = proxy == Proxy::Async ? "global shared::cta shared::cluster" : ""};
}

constexpr Form arithmetic_form(std::string_view name, Operator operation) {
  return {.name = name,
          .op = Op::Arithmetic,
          .operands = "raa",
          .side = Side::Both,
          .operation = operation,
          .hints = operation == Operator::Mul ? "lo" : "",
          .sized = true};
}

constexpr Form branch_form(std::string_view name, Comparison comparison) {
  return {
      .name = name, .op = Op::Branch, .operands = "aaL", .side = Side::Both, .comparison = comparison, .sized = true};
}

constexpr std::array kForms{
    access_form("ld", Op::Load),
    access_form("tld", Op::Load, Proxy::Texture),
    access_form("suld", Op::Load, Proxy::Surface),
    access_form("cold", Op::Load, Proxy::Constant),
    access_form("st", Op::Store),
    access_form("sust", Op::Store, Proxy::Surface),
    update_form("atom", Op::Atomic),
    update_form("suatom", Op::Atomic, Proxy::Surface),
    update_form("red", Op::Reduction),
    update_form("sured", Op::Reduction, Proxy::Surface),

    Form{.name = "fence",
         .op = Op::Fence,
         .side = Side::Both,
         .orders = {Order::Acquire, Order::Release, Order::AcqRel, Order::Sc},
         .order = Order::AcqRel,
         .scopes = kEveryScope,
         .prints_defaults = true},
    membar_form("membar.cta", Scope::Cta),
    membar_form("membar.gl", Scope::Gpu),
    membar_form("membar.sys", Scope::Sys),
    proxy_fence_form("fence.proxy.async", Proxy::Async),
    proxy_fence_form("fence.proxy.alias", Proxy::Alias),
    proxy_fence_form("fence.proxy.texture", Proxy::Texture),
    proxy_fence_form("fence.proxy.surface", Proxy::Surface),
    proxy_fence_form("fence.proxy.constant", Proxy::Constant),
    proxy_fence_form("fence.proxy.generic", Proxy::Generic),
    proxy_fence_form("membar.proxy.async", Proxy::Async),
    proxy_fence_form("membar.proxy.alias", Proxy::Alias),

    Form{"ld", Op::Move, "ra", Side::Both},
    Form{.name = "mov", .op = Op::Move, .operands = "ra", .side = Side::Both, .sized = true},
    arithmetic_form("add", Operator::Add),
    arithmetic_form("sub", Operator::Sub),
    arithmetic_form("mul", Operator::Mul),
    arithmetic_form("div", Operator::Div),
    arithmetic_form("and", Operator::And),
    arithmetic_form("or", Operator::Or),
    arithmetic_form("xor", Operator::Xor),
    arithmetic_form("min", Operator::Min),
    arithmetic_form("max", Operator::Max),
    branch_form("beq", Comparison::Eq),
    branch_form("bne", Comparison::Ne),
    branch_form("blt", Comparison::Lt),
    branch_form("ble", Comparison::Le),
    branch_form("bgt", Comparison::Gt),
    branch_form("bge", Comparison::Ge),
    Form{"goto", Op::Goto, "L", Side::Both},
    Form{.name = "bra", .op = Op::Goto, .operands = "L", .side = Side::Both, .hints = "uni"},
    Form{"", Op::Label, "L", Side::Both},

    Form{"bar.cta.sync", Op::BarrierSync, "n?aa"},
    Form{"bar.cta.arrive", Op::BarrierArrive, "n?aa"},
    // In real PTX a second operand is a thread count, so these spellings take only the first.
    Form{"bar.sync", Op::BarrierSync, "n"},
    Form{"bar.arrive", Op::BarrierArrive, "n"},
    Form{.name = "barrier.sync", .op = Op::BarrierSync, .operands = "n", .hints = "cta aligned"},
    Form{.name = "barrier.arrive", .op = Op::BarrierArrive, .operands = "n", .hints = "cta aligned"},
    Form{"bar.warp.sync", Op::WarpSync},
    Form{.name = "barrier.cluster.arrive",
         .op = Op::ClusterArrive,
         .orders = {Order::Relaxed, Order::Release},
         .order = Order::Release,
         .scope = Scope::Cluster,
         .hints = "aligned"},
    Form{.name = "barrier.cluster.wait",
         .op = Op::ClusterWait,
         .orders = {Order::Acquire},
         .order = Order::Acquire,
         .scope = Scope::Cluster,
         .hints = "aligned"},

    Form{.name = "cp.async",
         .op = Op::CpAsync,
         .operands = "xy",
         .hints = "shared shared::cta global",
         .caches = {Cache::Ca, Cache::Cg},
         .prefetches = true},
    Form{"cp.async.commit_group", Op::CpAsyncCommit},
    Form{"cp.async.wait_group", Op::CpAsyncWaitGroup, "n"},
    Form{"cp.async.wait_all", Op::CpAsyncWaitAll},
    Form{.name = "cp.async.mbarrier.arrive",
         .op = Op::CpAsyncArrive,
         .operands = "m",
         .flags = "noinc",
         .hints = kMbarrierHints},

    mbarrier_form("mbarrier.arrive", Op::MbarrierArrive, "m", Order::Release),
    mbarrier_form("mbarrier.arrive.expect_tx", Op::MbarrierArriveExpectTx, "mn", Order::Release),
    mbarrier_form("mbarrier.expect_tx", Op::MbarrierExpectTx, "mn", Order::Relaxed),
    mbarrier_form("mbarrier.wait", Op::MbarrierWait, "ma", Order::Acquire),
    mbarrier_form("mbarrier.test_wait.parity", Op::MbarrierWait, "pma", Order::Acquire),
    mbarrier_form("mbarrier.try_wait.parity", Op::MbarrierWait, "pma", Order::Acquire),

    Form{.name = "cp.async.bulk",
         .op = Op::BulkCopy,
         .operands = "xy?m",
         .proxy = Proxy::Async,
         .flags = "tensor multicast multicast::cluster",
         .hints = kBulkHints},
    Form{.name = "cp.reduce.async.bulk",
         .op = Op::BulkReduce,
         .operands = "xy?m",
         .operations = kCopyReductions,
         .proxy = Proxy::Async,
         .flags = "tensor",
         .hints = kBulkHints},
    Form{"cp.async.bulk.commit_group", Op::BulkCommit},
    Form{.name = "cp.async.bulk.wait_group", .op = Op::BulkWaitGroup, .operands = "n", .flags = "read"},

    Form{.name = "st.async",
         .op = Op::StoreAsync,
         .operands = "xam",
         .orders = {Order::Weak},
         .flags = "v2 v4",
         .hints = kRemoteHints,
         .sized = true},
    Form{.name = "red.async",
         .op = Op::ReduceAsync,
         .operands = "xam",
         .orders = {Order::Relaxed},
         .order = Order::Relaxed,
         .scopes = {Scope::Cluster},
         .scope = Scope::Cluster,
         .operations = kCopyReductions,
         .hints = kRemoteHints,
         .sized = true},

    Form{.name = "wgmma", .op = Op::Wgmma, .operands = "rx", .proxy = Proxy::Async, .hints = "mma_async sync aligned"},
    Form{.name = "wgmma.commit_group", .op = Op::WgmmaCommit, .hints = kWarpHints},
    Form{.name = "wgmma.wait_group", .op = Op::WgmmaWaitGroup, .operands = "n", .hints = kWarpHints},

    Form{.name = "tcgen05.ld", .op = Op::TmemLoad, .operands = "rx", .hints = kTmemWordHints},
    Form{.name = "tcgen05.st", .op = Op::TmemStore, .operands = "xa", .hints = kTmemWordHints},
    Form{.name = "tcgen05.cp",
         .op = Op::TmemCopy,
         .operands = "xy",
         .proxy = Proxy::Async,
         .flags = "cta_group::2 4x256b",
         .hints = "cta_group::1"},
    Form{.name = "tcgen05.mma",
         .op = Op::TmemMma,
         .operands = "xy",
         .proxy = Proxy::Async,
         .flags = "cta_group::2",
         .hints = "cta_group::1"},
    Form{.name = "tcgen05.shift",
         .op = Op::TmemShift,
         .operands = "x",
         .flags = "cta_group::2",
         .hints = "cta_group::1 down"},
    Form{.name = "tcgen05.wait::ld", .op = Op::TmemWaitLoad, .hints = kWarpHints},
    Form{.name = "tcgen05.wait::st", .op = Op::TmemWaitStore, .hints = kWarpHints},
    Form{.name = "tcgen05.commit",
         .op = Op::TmemCommit,
         .operands = "m",
         .flags = "cta_group::2 multicast multicast::cluster",
         .hints = "cta_group::1 mbarrier::arrive::one shared::cluster b64"},
    Form{"tcgen05.fence::before_thread_sync", Op::TmemFenceBefore},
    Form{"tcgen05.fence::after_thread_sync", Op::TmemFenceAfter},

    Form{"griddepcontrol.launch_dependents", Op::LaunchDependents},
    Form{"griddepcontrol.wait", Op::GridWait},

    Form{.name = "launch", .op = Op::Launch, .operands = "K", .side = Side::Host, .flags = "programmatic"},
    Form{"memcpy", Op::Memcpy, "xy", Side::Host},
    Form{"memcpy.async", Op::MemcpyAsync, "xys", Side::Host},
    Form{"memset", Op::Memset, "xa", Side::Host},
    Form{"memset.async", Op::MemsetAsync, "xas", Side::Host},
    Form{"malloc.async", Op::MallocAsync, "xs", Side::Host},
    Form{"free.async", Op::FreeAsync, "xs", Side::Host},
    Form{"stream.sync", Op::StreamSync, "s", Side::Host},
    Form{"stream.wait", Op::StreamWait, "se", Side::Host},
    Form{"event.record", Op::EventRecord, "es", Side::Host},
    Form{"event.sync", Op::EventSync, "e", Side::Host},
    Form{"device.sync", Op::DeviceSync, "", Side::Host},
    Form{"handle.bind", Op::HandleBind, "hs", Side::Host},
};

bool form_spells(const Form& form, const Instruction& instruction) {
  if (form.op != instruction.op) return false;
  if (form.op == Op::Arithmetic) return form.operation == instruction.operation;
  if (form.op == Op::Branch) return form.comparison == instruction.comparison;
  return form.proxy == instruction.proxy;
}

char type_letter(const Instruction& instruction) {
  if (instruction.is_unsigned) return 'u';
  return instruction.sign_extends || depends_on_sign(instruction) ? 's' : 'b';
}

const Form& first_form(Op op) { return *std::ranges::find(kForms, op, &Form::op); }

}  // namespace

std::string_view name_of(Order order) {
  return nth_name(order, {"weak", "relaxed", "acquire", "release", "acq_rel", "sc"});
}

std::string_view name_of(Scope scope) { return nth_name(scope, {"", "cta", "cluster", "gpu", "sys"}); }

std::string_view name_of(Proxy proxy) {
  return nth_name(proxy, {"generic", "texture", "surface", "constant", "async", "alias"});
}

std::string_view name_of(Operator operation) {
  return nth_name(operation,
                  {"add", "sub", "mul", "div", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"});
}

std::string_view name_of(Comparison comparison) { return nth_name(comparison, {"eq", "ne", "lt", "le", "gt", "ge"}); }

std::string_view name_of(Space space) {
  return nth_name(space, {"global", "shared", "pinned", "mapped", "pageable", "tmem"});
}

std::string_view name_of(Cache cache) { return nth_name(cache, {"", "ca", "cg", "cs", "lu", "cv", "wb", "wt"}); }

std::string_view name_of(Eviction eviction) {
  return nth_name(eviction, {"", "L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
                             "L1::no_allocate"});
}

std::string_view name_of(Prefetch prefetch) { return nth_name(prefetch, {"", "L2::64B", "L2::128B", "L2::256B"}); }

std::string_view name_of(FencedSpace space) {
  return nth_name(space, {"", "global", "shared::cta", "shared::cluster"});
}

std::string_view symbol_of(Comparison comparison) { return nth_name(comparison, {"==", "!=", "<", "<=", ">", ">="}); }

bool depends_on_sign(const Instruction& instruction) {
  if (instruction.op == Op::Branch) return !EnumSet{Comparison::Eq, Comparison::Ne}.contains(instruction.comparison);
  return EnumSet{Operator::Min, Operator::Max, Operator::Div}.contains(instruction.operation);
}

std::span<const Form> forms() { return kForms; }

const Form& form_of(const Instruction& instruction) {
  const auto* form = std::ranges::find_if(kForms, [&](const Form& each) { return form_spells(each, instruction); });
  return form == kForms.end() ? first_form(instruction.op) : *form;
}

Instruction instruction_of(const Form& form) {
  return {.op = form.op,
          .order = form.order,
          .scope = form.scope,
          .proxy = form.proxy,
          .operation = form.operation,
          .comparison = form.comparison,
          .suspends = form.name == "mbarrier.try_wait.parity"};
}

Instruction instruction_of(Op op) { return instruction_of(first_form(op)); }

std::string cache_qualifiers(const Instruction& instruction) {
  std::string text;
  for (const std::string_view qualifier :
       {name_of(instruction.cache), std::string_view(instruction.non_coherent ? "nc" : ""),
        name_of(instruction.eviction), name_of(instruction.prefetch)}) {
    if (!qualifier.empty()) text.append(".").append(qualifier);
  }
  return text;
}

std::string mnemonic_of(const Instruction& instruction) {
  const Form& form = form_of(instruction);
  std::string text(instruction.op == Op::Move && instruction.bytes != 4 ? "mov" : form.name);
  const auto add = [&](bool present, std::string_view qualifier) {
    if (present) text.append(".").append(qualifier);
  };
  const bool told = form.prints_defaults || (!form.orders.empty() && instruction.order != form.order) ||
                    (!form.scopes.empty() && instruction.scope != form.scope);
  const bool ordered = told && !instruction.is_volatile && !instruction.non_coherent;
  add(instruction.suspends, "try");
  add(instruction.is_volatile, "volatile");
  add(instruction.mmio, "mmio");
  add(ordered, name_of(instruction.order));
  add(ordered && !form.scopes.empty() && instruction.scope != Scope::None, name_of(instruction.scope));
  add(instruction.non_coherent, "global");
  add(instruction.cluster_window, "shared::cluster");
  add(instruction.fenced_space != FencedSpace::All, name_of(instruction.fenced_space));
  text += cache_qualifiers(instruction);
  add(instruction.tensor, "tensor");
  add(!form.operations.empty(), name_of(instruction.operation));
  add(instruction.in_pair, "cta_group::2");
  add(instruction.narrow, "4x256b");
  add(is_multicast(instruction), "multicast");
  add(instruction.no_increment, "noinc");
  add(instruction.read_only, "read");
  add(instruction.programmatic, "programmatic");
  add(instruction.elements > 1, instruction.elements == 2 ? "v2" : "v4");
  if (instruction.bytes != 4 || instruction.elements > 1 || instruction.is_unsigned) {
    text += fmt::format(".{}{}", type_letter(instruction), 8 * instruction.bytes);
  }
  return text;
}

}  // namespace fenceline::litmus

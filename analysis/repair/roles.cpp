#include "analysis/repair/roles.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "support/text.h"

namespace fenceline::repair {
namespace {

// The first prefix that fits decides.
constexpr auto kRolesByPrefix = std::to_array<std::pair<std::string_view, Roles>>({
    {"cp.async.commit_group", kCopyCommit},
    {"cp.async.wait", kCopyWait},
    {"cp.async.mbarrier", kMbarrierArrive},
    {"cp.async.bulk.commit_group", kBulkCommit},
    {"cp.async.bulk.wait_group", kBulkWait},
    {"cp.async.bulk.prefetch", 0},
    {"cp.", kAsyncOperation},
    {"st.async", kAsyncOperation},
    {"red.async", kAsyncOperation},
    {"wgmma.commit_group", kWgmmaCommit},
    {"wgmma.wait_group", kWgmmaWait},
    {"wgmma.fence", kWgmmaFence},
    {"wgmma.", kAsyncOperation},
    {"tcgen05.wait", kTensorWait},
    {"tcgen05.commit", kTensorCommit},
    {"tcgen05.fence", kTensorFence},
    {"tcgen05.alloc", kAccess},
    {"tcgen05.dealloc", kAccess},
    {"tcgen05.relinquish", 0},
    {"tcgen05.", kAsyncOperation},
    {"clusterlaunchcontrol.try_cancel", kAsyncOperation},
    {"multimem.cp", kAsyncOperation},
    {"multimem.", kAccess},
    {"suld", kAccess},
    {"sust", kAccess},
    {"sured", kAccess},
    {"discard", kAccess},
    {"bar.warp", kWarpSync},
    {"barrier.cluster", kClusterBarrier},
    {"bar", kBarrier},
    {"fence.proxy", kProxyFence},
    {"fence", kFence},
    {"membar", kFence},
    {"mbarrier.init", kMbarrierInit},
    {"mbarrier.arrive.expect_tx", kMbarrierArrive | kMbarrierExpect},
    {"mbarrier.arrive", kMbarrierArrive},
    {"mbarrier.expect_tx", kMbarrierExpect},
    {"mbarrier.try_wait", kMbarrierWait},
    {"mbarrier.test_wait", kMbarrierWait},
    {"mbarrier.", kAccess},
    {"griddepcontrol.wait", kGridWait},
    {"atom.", kAccess | kStrongRead | kStrongWrite},
    {"red.", kAccess | kStrongWrite},
    {"ldmatrix", kAccess},
    {"stmatrix", kAccess},
    {"tensormap.", kAccess},
    {"call", kAccess},
    {"ret", kControl},
    {"exit", kControl},
});

constexpr std::array<std::string_view, 6> kOrderNames{"volatile", "relaxed", "acquire", "release", "acq_rel", "sc"};
constexpr std::array<std::string_view, 4> kScopeNames{"cta", "cluster", "gpu", "sys"};

// The qualifiers that follow the instruction's name; "cluster" is part of the name in barrier.cluster.
std::size_t name_length(std::string_view opcode) {
  for (const std::string_view name :
       {"mbarrier.arrive.expect_tx", "mbarrier.arrive_drop", "mbarrier.arrive", "mbarrier.try_wait.parity",
        "mbarrier.test_wait.parity", "mbarrier.try_wait", "mbarrier.test_wait", "barrier.cluster.arrive"}) {
    if (opcode.starts_with(name)) return name.size();
  }
  return std::min(opcode.find('.'), opcode.size());
}

std::string_view qualifier_among(std::string_view opcode, std::span<const std::string_view> names) {
  for (const std::string_view qualifier : split(opcode.substr(name_length(opcode)), '.')) {
    if (std::ranges::count(names, qualifier) > 0) return qualifier;
  }
  return {};
}

std::string with_semantics(std::string_view opcode, std::string_view order, std::string_view scope) {
  if (opcode.starts_with("membar"))
    return fmt::format("membar.{}", scope == "gpu" || scope == "cluster" ? "gl" : scope);
  std::string result = fmt::format("{}.{}", opcode.substr(0, name_length(opcode)), order);
  if (!opcode.starts_with("barrier")) result += fmt::format(".{}", scope);
  for (const std::string_view qualifier : split(opcode.substr(name_length(opcode)), '.')) {
    const bool replaced = std::ranges::count(kOrderNames, qualifier) + std::ranges::count(kScopeNames, qualifier) > 0;
    if (!qualifier.empty() && !replaced && qualifier != "weak") result += fmt::format(".{}", qualifier);
  }
  return result;
}

}  // namespace

Roles roles_of(std::string_view opcode) {
  for (const auto& [prefix, roles] : kRolesByPrefix) {
    if (opcode.starts_with(prefix)) return roles;
  }
  const bool loads = opcode.starts_with("ld.");
  if (!loads && !opcode.starts_with("st.")) return 0;
  if (contains(opcode, ".param") || contains(opcode, ".local") || contains(opcode, ".const")) return 0;
  if (qualifier_among(opcode, kOrderNames).empty()) return kAccess;
  return kAccess | (loads ? kStrongRead : kStrongWrite);
}

std::string_view order_of(std::string_view opcode) {
  const std::string_view written = qualifier_among(opcode, kOrderNames);
  if (!written.empty()) return written == "volatile" ? "relaxed" : written;
  const Roles roles = roles_of(opcode);
  if ((roles & kFence) != 0) return opcode.starts_with("membar") ? "sc" : "acq_rel";
  if ((roles & (kMbarrierArrive | kClusterBarrier)) != 0) return "release";
  if ((roles & kMbarrierWait) != 0) return "acquire";
  return (roles & kStrongWrite) != 0 ? "relaxed" : "";
}

std::string_view scope_of(std::string_view opcode) {
  const std::string_view written = qualifier_among(opcode, kScopeNames);
  if (!written.empty()) return written;
  if (contains(opcode, ".volatile")) return "sys";
  if (opcode.starts_with("mbarrier")) return "cta";
  return (roles_of(opcode) & (kFence | kStrongWrite)) != 0 ? "gpu" : "";
}

std::string with_order(std::string_view opcode, std::string_view order) {
  const Roles roles = roles_of(opcode);
  const bool reads = opcode.starts_with("ld.") || (roles & (kStrongRead | kMbarrierWait | kFence)) != 0;
  const bool writes = opcode.starts_with("st.") || opcode.starts_with("barrier.cluster.arrive") ||
                      (roles & (kStrongWrite | kMbarrierArrive | kFence)) != 0;
  const std::string_view now = order_of(opcode);
  const bool possible = (order == "acquire" ? reads : writes) && !contains(opcode, "async") && !contains(opcode, ".nc");
  if (!possible || now == order || now == "acq_rel" || now == "sc") return std::string(opcode);
  const bool needs_both = now == "acquire" || now == "release";
  return with_semantics(opcode, needs_both ? "acq_rel" : order, now.empty() ? "gpu" : scope_of(opcode));
}

std::string with_scope(std::string_view opcode, std::string_view scope) {
  if (opcode.starts_with("mbarrier")) scope = "cluster";
  const auto rank = [](std::string_view name) { return std::ranges::find(kScopeNames, name); };
  if (rank(scope_of(opcode)) >= rank(scope) || order_of(opcode).empty()) return std::string(opcode);
  return with_semantics(opcode, order_of(opcode), scope);
}

}  // namespace fenceline::repair

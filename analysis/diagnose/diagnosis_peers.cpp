// Conflicts between different kernels that run side by side. An op of the other kernel is no op of the judged one, so
// nothing here suggests an edit.
#include <fmt/core.h>

#include <string>

#include "analysis/diagnose/diagnosis.h"

namespace fenceline::diagnose {
namespace {

bool has_fence_between(const Excerpt& journal, int lane, Time after, Time through) {
  return first_entry(journal, lane, after, through,
                     [](const Entry& entry) { return entry.what == Entry::What::Fence; }) != nullptr;
}

void explain_signal_of_peer(Explanation& why, const Handover& handover, std::string_view scope) {
  const Event& write = handover.write.event;
  const std::string signal = why.names.phrase(handover.write);
  const std::string poll = why.names.phrase(handover.read);
  const std::string effect = fmt::format("so {} is not ordered with {}", why.first, why.second);
  why.relate(Role::Acquire, handover.read.op);
  if (!releases(write.access.order) &&
      !has_fence_between(*handover.write.journal, handover.write.lane, why.conflict.first.event.time, write.time)) {
    return why.say(Kind::MissingRelease, Insight::Signal, fmt::format("{} releases nothing, {}", signal, effect),
                   "the signal must release the access before it", fmt::format("make {} .release.{}", signal, scope));
  }
  if (!acquires(why.names.grid().op(handover.read.op).order) &&
      !has_fence_between(*handover.reader_journal, handover.reader_lane, handover.read.time,
                         why.conflict.second.event.time)) {
    return why.say(Kind::MissingAcquire, Insight::Signal, fmt::format("{} acquires nothing, {}", poll, effect),
                   "the read of the signal must acquire", fmt::format("make {} .acquire.{}", poll, scope));
  }
  why.say(Kind::NarrowScope, Insight::Signal,
          fmt::format("the scope of {}, of {} or of a fence beside them leaves out the other launch, {}", signal, poll,
                      effect),
          "the scope on each side must include the thread on the other", fmt::format("give them .{} scope", scope));
}

void explain_disorder_of_peers(Explanation& why) {
  const Event& first = why.conflict.first.event;
  const Event& second = why.conflict.second.event;
  const Scope needed = scope_between(first.seat, second.seat);
  const std::string_view scope = needed == Scope::Sys ? "sys" : "gpu";
  if (first.is_strong() && second.is_strong() && std::min(first.access.scope, second.access.scope) < needed) {
    return why.say(Kind::NarrowScope, Insight::Signal,
                   fmt::format("the scope of {} or of {} leaves out the other launch", why.first, why.second),
                   "the scope on each side must include the thread on the other",
                   fmt::format("give both .{} scope", scope));
  }
  if (why.conflict.handover) return explain_signal_of_peer(why, *why.conflict.handover, scope);
  why.say(Kind::DataRace, Insight::Plain,
          fmt::format("nothing orders {} with {}, in another launch", why.first, why.second),
          "one launch must release its access, and the other acquire it",
          fmt::format("signal with a release and an acquire at .{} scope, or order the launches", scope));
}

}  // namespace

bool explain_across_kernels(Explanation& why) {
  const Conflict& conflict = why.conflict;
  const auto is_foreign = [&](const Side& side) { return !why.names.grid_of(side.event).is_judged; };
  if (!why.names.grid().has_peers ||
      !(is_foreign(conflict.first) || (conflict.handover && is_foreign(conflict.handover->write))))
    return false;
  if (conflict.lack == Lack::Order) {
    explain_disorder_of_peers(why);
    return true;
  }
  const bool is_of_map = conflict.lack == Lack::MapRelease || conflict.lack == Lack::MapAcquire;
  if (!is_of_map && conflict.lack != Lack::ProxyFence && conflict.lack != Lack::ToleratedProxyFence) return false;
  why.result.family = is_of_map ? Diagnosis::Family::TensorMap : Diagnosis::Family::Proxy;
  why.say(is_of_map ? Kind::MissingTensorMapFence : Kind::MissingProxyFence, Insight::Plain,
          fmt::format("no proxy fence lies between {} and {}, in another launch", why.first, why.second),
          "accesses in two proxies need a proxy fence between them",
          fmt::format("put {} between them", is_of_map ? "a tensormap release and its acquire" : "fence.proxy.async"));
  return true;
}

}  // namespace fenceline::diagnose

#include "generator/kernels/forms.h"

namespace fenceline::kernels {
namespace {

// Each stage takes two named barriers.
constexpr int kMostStagesOfNamedRoles = 2;

Steps joined(std::initializer_list<Steps> pieces) {
  Steps all;
  for (const Steps& piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
  return all;
}

Steps release_of(const Form& form) {
  return form.releases_by_lane ? Steps{Step::WarpSync, Step::LaneReleases} : Steps{Step::Release};
}

// The copier itself knows when its copy is over.
Schedule schedule_of_threads(bool is_async, const Form& form) {
  using enum Step;
  const auto if_async = [&](const Steps& steps) { return is_async ? steps : Steps(); };
  const Steps fetch = joined({{Fetch}, if_async({Commit})});
  if (form.name == "roles") {
    return {.loop = joined({{WaitFull, Consume}, release_of(form)}),
            .producer = joined({{WaitEmpty}, fetch, if_async({WaitNewest}), {ArriveFull}})};
  }
  if (form.name == "named-roles") {
    return {.loop = {AwaitFull, Consume, SignalEmpty},
            .producer = joined({{AwaitEmpty}, fetch, if_async({WaitNewest}), {SignalFull}})};
  }
  if (form.name == "one-barrier") {
    return {fetch,
            joined({if_async({WaitEarly}), {Meet}, fetch, {Consume}}),
            joined({if_async({WaitEarly}), {Meet}, if_async({Commit}), {Consume}}),
            {Meet}};
  }
  return {fetch,
          joined({fetch, if_async({Wait}), {Meet, Consume, Meet}}),
          joined({if_async(form.name == "drain" ? Steps{WaitAll} : Steps{Commit, Wait}), {Meet, Consume}}),
          {Meet}};
}

Schedule schedule_of_mbarriers(bool is_bulk, const Form& form) {
  using enum Step;
  const bool needs_fence = is_bulk && !form.multiplies;
  const Steps fetch = joined({needs_fence && form.leader_fences ? Steps{LeaderFences} : Steps(),
                              is_bulk ? Steps{Fetch} : Steps{Fetch, ArriveAfterCopies}});
  const Steps read = joined({form.name == "leader-waits" ? Steps{LeaderWaitsFull, Meet} : Steps{WaitFull},
                             {Consume},
                             needs_fence && !form.leader_fences ? Steps{ProxyFence} : Steps()});
  const Steps drain = is_bulk ? Steps() : Steps{WaitAll};
  const Steps refill = joined({{WaitEmpty}, fetch});
  const Steps read_and_release = joined({read, release_of(form)});
  if (form.name == "roles") return {.loop = read_and_release, .closing = drain, .producer = refill};
  if (form.name == "ring") return {refill, joined({refill, read_and_release}), read_and_release, drain};
  return {fetch, joined({fetch, read, {Meet}}), read, joined({drain, {Meet}})};
}

}  // namespace

std::vector<std::string_view> forms_of(Transport transport, int stages, int sm) {
  if (transport == Transport::BulkStore) return {""};
  if (transport != Transport::Plain && transport != Transport::Groups) return {"", "leader-waits", "ring", "roles"};
  std::vector<std::string_view> names{""};
  if (stages > 1) names.emplace_back("one-barrier");
  if (stages > 1 && transport == Transport::Groups) names.emplace_back("drain");
  if (sm >= 80 && stages <= kMostStagesOfNamedRoles) names.emplace_back("named-roles");
  if (sm >= 90) names.emplace_back("roles");
  return names;
}

Schedule schedule_of(Transport transport, const Form& form) {
  using enum Step;
  switch (transport) {
    case Transport::Plain:
    case Transport::Groups: return schedule_of_threads(transport == Transport::Groups, form);
    case Transport::Mbarrier:
    case Transport::BulkLoad:
    case Transport::Tensor: return schedule_of_mbarriers(transport != Transport::Mbarrier, form);
    case Transport::BulkStore: break;
  }
  return {.loop = {Produce, ProxyFence, Meet, Send, WaitRead, Meet}, .closing = {WaitWritten, Meet, ReadBack}};
}

}  // namespace fenceline::kernels

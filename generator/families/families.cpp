#include "generator/families/families.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "generator/families/builders.h"
#include "litmus/canonical.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "support/error.h"

namespace fenceline::generator {
namespace {

constexpr std::array<std::string_view, kFamilies.size()> kFamilyNames{"cycles",  "async",    "hopper",   "host",
                                                                      "tearing", "accesses", "blackwell"};
constexpr std::size_t kLongestGeneratedName = 200;  // it names a file
constexpr int kMostMisfits = 2000;
constexpr int kMostRepeats = 5000;

bool starts_with_shape(std::string_view name, const Words& shapes) {
  return std::ranges::any_of(shapes,
                             [&](const std::string& shape) { return name == shape || name.starts_with(shape + "+"); });
}

Draft draft_other_access(Chooser& chooser, std::string_view prefix) {
  const std::string start = prefix.empty() ? chooser.lean({"", "", "", "", "Alias.", "Remote"}) : std::string(prefix);
  if (start.starts_with("Alias.")) return build_alias_handover(chooser);
  return start.starts_with("Remote") ? build_remote_handover(chooser) : build_cycle(chooser, Repertoire::Qualified);
}

std::optional<Family> family_spelling(std::string_view name) {
  if (name.starts_with("Host.")) return Family::Host;
  if (name.starts_with("Tmem.")) return Family::Blackwell;
  if (name.starts_with("Tear.")) return Family::Tearing;
  if (name.starts_with("Alias.") || name.starts_with("Remote+")) return Family::Accesses;
  if (starts_with_shape(name, handover_shapes())) return Family::Hopper;
  return starts_with_shape(name, cycle_shapes()) ? std::optional(Family::Cycles) : std::nullopt;
}

Draft draft_in_family(Family family, Chooser& chooser, std::string_view prefix) {
  switch (family) {
    case Family::Cycles: return build_cycle(chooser, Repertoire::Core);
    case Family::Hopper: return build_handover(chooser, Repertoire::Hopper);
    case Family::Host: return build_host_handover(chooser);
    case Family::Tearing: return build_tearing(chooser);
    case Family::Accesses: return draft_other_access(chooser, prefix);
    case Family::Blackwell: return build_tmem_handover(chooser);
    case Family::Async: break;
  }
  const bool cycle =
      prefix.empty() ? chooser.lean({"cycle", ""}) == "cycle" : !starts_with_shape(prefix, handover_shapes());
  return cycle ? build_cycle(chooser, Repertoire::Async) : build_handover(chooser, Repertoire::Async);
}

}  // namespace

bool belongs_to_family(const litmus::Test& test, Family family) {
  const auto any_instruction = [&](const auto& matches) {
    return std::ranges::any_of(test.threads,
                               [&](const litmus::Thread& thread) { return std::ranges::any_of(thread.code, matches); });
  };
  using litmus::Instruction;
  using litmus::Op;
  if (litmus::uses_tcgen05(test)) return family == Family::Blackwell;
  switch (family) {
    case Family::Blackwell: return false;
    case Family::Cycles:
      return !litmus::has_host_thread(test) && !any_instruction([](const Instruction& each) {
        return litmus::traits_of(each.op).asynchronous || each.mbarrier != litmus::kNone;
      });
    case Family::Async: return any_instruction([](const Instruction& each) { return each.op == Op::CpAsync; });
    case Family::Hopper:
      return any_instruction([](const Instruction& each) {
        return each.mbarrier != litmus::kNone || each.scope == litmus::Scope::Cluster ||
               (each.proxy == litmus::Proxy::Async && each.op != Op::ProxyFence);
      });
    case Family::Host: return litmus::has_host_thread(test);
    case Family::Tearing: return !litmus::is_word_sized(test);
    case Family::Accesses:
      return any_instruction([&](const Instruction& each) {
        return litmus::has_access_qualifier(each) || litmus::traits_of(each.op).group == litmus::Group::Remote ||
               (each.location != litmus::kNone && test.locations[each.location].alias_of != litmus::kNone);
      });
  }
  return false;
}

std::string_view name_of(Family family) { return kFamilyNames[static_cast<std::size_t>(family)]; }

std::optional<Family> family_named(std::string_view name) {
  const auto* found = std::ranges::find(kFamilyNames, name);
  return found == kFamilyNames.end() ? std::nullopt : std::optional(static_cast<Family>(found - kFamilyNames.begin()));
}

litmus::Test test_named(std::string_view name) {
  const std::optional<Family> family = family_spelling(name);
  if (!family) {
    throw InputError(
        fmt::format("{}: a generated test's name starts with its shape, as in MP+rlx-rel+acq-rlx, "
                    "RAW.shared+cp.async-wait+barrier+ld, Host.WAR.pinned+memcpy.async.a+cpu, "
                    "Tear.WR.64+b64-rlx+b64-rlx, Alias.RAW+st+tld, Remote+st+acq.cluster or "
                    "Tmem.t+st+same-wait+ld",
                    name));
  }
  Chooser chooser(name, nullptr);
  const Draft draft = draft_in_family(*family, chooser, name);
  return draft.finish(chooser.finish());
}

litmus::Test sample(Family family, Random& random, std::string_view prefix) {
  for (int attempt = 0; attempt < kMostMisfits; ++attempt) {
    Chooser chooser(prefix, &random);
    const Draft draft = draft_in_family(family, chooser, prefix);
    const std::string name = chooser.finish();
    if (name.size() > kLongestGeneratedName) continue;
    try {
      litmus::Test test = draft.finish(name);
      if (belongs_to_family(test, family)) return test;
    } catch (const InputError&) {
      continue;  // choices that do not go together, such as a copy into another block
    }
  }
  throw InputError(fmt::format("the {} family has no test whose name starts with '{}'", name_of(family), prefix));
}

std::optional<litmus::Test> DistinctTests::next() {
  for (int attempt = 0; attempt < kMostRepeats; ++attempt) {
    litmus::Test test = sample(family_, random_, prefix_);
    if (seen_.insert(std::stoull(litmus::canonical_hash(test), nullptr, 16)).second) return test;
  }
  return {};
}

}  // namespace fenceline::generator

#include "generator/families/families.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "generator/families/builders.h"
#include "litmus/canonical.h"
#include "support/error.h"

namespace fenceline::generator {
namespace {

constexpr std::array<std::string_view, 4> kFamilyNames{"cycles", "async", "hopper", "host"};
constexpr std::size_t kLongestGeneratedName = 200;  // it names a file
constexpr int kMostMisfits = 2000;
constexpr int kMostRepeats = 5000;

bool starts_with_shape(std::string_view name, const Words& shapes) {
  return std::ranges::any_of(shapes,
                             [&](const std::string& shape) { return name == shape || name.starts_with(shape + "+"); });
}

Draft draft_in_family(Family family, Chooser& chooser, std::string_view prefix) {
  switch (family) {
    case Family::Cycles: return build_cycle(chooser, Repertoire::Core);
    case Family::Hopper: return build_handover(chooser, Repertoire::Hopper);
    case Family::Host: return build_host_handover(chooser);
    case Family::Async: break;
  }
  const bool cycle =
      prefix.empty() ? chooser.lean({"cycle", ""}) == "cycle" : !starts_with_shape(prefix, handover_shapes());
  return cycle ? build_cycle(chooser, Repertoire::Async) : build_handover(chooser, Repertoire::Async);
}

bool belongs_to_family(const litmus::Test& test, Family family) {
  const auto any_instruction = [&](const auto& matches) {
    return std::ranges::any_of(test.threads,
                               [&](const litmus::Thread& thread) { return std::ranges::any_of(thread.code, matches); });
  };
  if (family == Family::Async) return any_instruction([](const auto& each) { return each.op == litmus::Op::CpAsync; });
  if (family != Family::Hopper) return true;
  return any_instruction([](const litmus::Instruction& each) {
    return each.mbarrier != litmus::kNone || each.scope == litmus::Scope::Cluster ||
           (each.proxy == litmus::Proxy::Async && each.op != litmus::Op::ProxyFence);
  });
}

}  // namespace

std::string_view name_of(Family family) { return kFamilyNames[static_cast<std::size_t>(family)]; }

std::optional<Family> family_named(std::string_view name) {
  const auto* found = std::ranges::find(kFamilyNames, name);
  return found == kFamilyNames.end() ? std::nullopt : std::optional(static_cast<Family>(found - kFamilyNames.begin()));
}

litmus::Test test_named(std::string_view name) {
  if (!name.starts_with("Host.") && !starts_with_shape(name, handover_shapes()) &&
      !starts_with_shape(name, cycle_shapes())) {
    throw InputError(
        fmt::format("{}: a generated test's name starts with its shape, as in MP+rlx-rel+acq-rlx, "
                    "RAW.shared+cp.async-wait+barrier+ld or Host.WAR.pinned+memcpy.async.a+cpu",
                    name));
  }
  Chooser chooser(name, nullptr);
  const Family family = name.starts_with("Host.")                    ? Family::Host
                        : starts_with_shape(name, handover_shapes()) ? Family::Hopper
                                                                     : Family::Cycles;
  const Draft draft = draft_in_family(family, chooser, name);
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

#include "workflows/check/alias_paths.h"

#include <algorithm>

#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::workflows {
namespace {

using litmus::Proxy;

bool has_cache_in_block(Proxy proxy) {
  return proxy == Proxy::Texture || proxy == Proxy::Surface || proxy == Proxy::Constant;
}

Proxy cache_of(const litmus::Instruction& instruction) {
  if (instruction.non_coherent) return Proxy::Texture;
  return has_cache_in_block(instruction.proxy) ? instruction.proxy : Proxy::Generic;
}

// How one side of an instruction reaches memory.
struct AccessPath {
  host::Side side;
  int location = litmus::kNone;  // physical
  int address = litmus::kNone;   // only a generic alias has one of its own
  int start = 0;
  int end = 0;
  Proxy cache = Proxy::Generic;
  std::pair<int, int> block;
};

std::vector<AccessPath> access_paths(const litmus::Test& test) {
  std::vector<AccessPath> paths;
  for (const host::Site site : host::all_sites(test)) {
    const litmus::Instruction& instruction = host::at(test, site);
    const litmus::Placement& placement = test.threads[site.thread].placement;
    const auto add = [&](int named, bool writes) {
      if (named == litmus::kNone) return;
      int address = named;
      while (test.locations[address].alias_proxy != Proxy::Generic) address = test.locations[address].alias_of;
      paths.push_back({.side = {site, writes},
                       .location = litmus::physical_location(test, named),
                       .address = address,
                       .start = instruction.offset,
                       .end = instruction.offset + litmus::total_bytes(instruction),
                       .cache = cache_of(instruction),
                       .block = {placement.gpu, placement.cta}});
    };
    add(instruction.location, litmus::traits_of(instruction.op).writes);
    add(instruction.source, false);
    for (const litmus::BlockOperands& target : instruction.in_other_blocks) {
      add(target.location, true);
      add(target.source, false);
    }
  }
  return paths;
}

std::vector<Proxy> fences_between(const AccessPath& one, const AccessPath& other) {
  std::vector<Proxy> fences;
  if (one.address != other.address) fences.push_back(Proxy::Alias);
  if (fences.empty() && one.cache == other.cache && one.block == other.block) return {};
  for (const Proxy cache : {one.cache, other.cache}) {
    if (cache != Proxy::Generic) fences.push_back(cache);
  }
  return fences;
}

template <typename Matches>
bool has_instruction(const litmus::Test& test, const Matches& matches) {
  return std::ranges::any_of(test.threads,
                             [&](const litmus::Thread& thread) { return std::ranges::any_of(thread.code, matches); });
}

}  // namespace

litmus::Test on_plain_paths(litmus::Test test) {
  const auto resolve = [&](int& location) {
    if (location != litmus::kNone) location = litmus::physical_location(test, location);
  };
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      resolve(instruction.location);
      resolve(instruction.source);
      for (litmus::BlockOperands& target : instruction.in_other_blocks) resolve(target.location);
      if (instruction.proxy == Proxy::Async) continue;
      instruction.proxy = Proxy::Generic;
      if (instruction.op != litmus::Op::ProxyFence) continue;
      instruction.op = litmus::Op::Label;
      instruction.label = "fence." + std::to_string(&instruction - thread.code.data());
    }
  }
  for (litmus::Location& location : test.locations) {
    location.alias_of = litmus::kNone;
    location.alias_proxy = Proxy::Generic;
  }
  return test;
}

std::vector<Crossing> crossings_of(const litmus::Test& test) {
  const auto has_fence = [&](Proxy proxy) {
    return has_instruction(test, [&](const litmus::Instruction& each) {
      return each.op == litmus::Op::ProxyFence && each.proxy == proxy;
    });
  };
  std::vector<Crossing> crossings;
  const std::vector<AccessPath> paths = access_paths(test);
  for (auto one = paths.begin(); one != paths.end(); ++one) {
    for (auto other = one + 1; other != paths.end(); ++other) {
      const bool overlap = one->location == other->location && one->start < other->end && other->start < one->end;
      if (!overlap || (!one->side.writes && !other->side.writes)) continue;
      const std::vector<Proxy> fences = fences_between(*one, *other);
      if (fences.empty()) continue;
      const auto lacking = std::ranges::find_if_not(fences, has_fence);
      crossings.push_back({host::Conflict::between(one->side, other->side, one->location),
                           lacking == fences.end() ? Proxy::Generic : *lacking});
    }
  }
  return crossings;
}

bool has_strong_proxy_access(const litmus::Test& test) {
  return has_instruction(test, [](const litmus::Instruction& each) {
    return has_cache_in_block(each.proxy) && each.order != litmus::Order::Weak;
  });
}

}  // namespace fenceline::workflows

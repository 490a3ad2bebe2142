#include "runner/litmus/aims.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/traits.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

void add_copies(std::vector<Aim>& aims, const litmus::Test& test) {
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    const std::vector<litmus::Instruction>& code = test.threads[thread].code;
    const auto copy = std::ranges::find_if(code, [](const litmus::Instruction& each) {
      return litmus::traits_of(each.op).asynchronous && each.location != litmus::kNone;
    });
    if (copy == code.end()) continue;
    const bool reads_global = copy->source != litmus::kNone && !is_in_block(test.locations[copy->source]);
    aims.push_back({Aim::Kind::LateCopy, thread, reads_global ? copy->source : copy->location});
  }
}

// What the part of a name before its dot stands for.
std::vector<std::string> owners_named(std::string_view owner, const Aim& aim, const litmus::Test& test) {
  const auto threads = static_cast<int>(test.threads.size());
  std::vector<std::string> names;
  if (owner == "@") names.push_back(test.locations[aim.location].name);
  if (owner == "*") std::ranges::transform(test.locations, std::back_inserter(names), &litmus::Location::name);
  for (int step = 0; step < threads; ++step) {
    if (owner == "P*" || owner == fmt::format("P@{}", step))
      names.push_back(fmt::format("P{}", (aim.thread + step) % threads));
  }
  return names;
}

// Whether a global access may be passed by one to another location, with nothing wider than a block to keep them apart.
bool has_loose_pair(const litmus::Test& test, const litmus::Thread& thread) {
  int pending = litmus::kNone;
  for (const litmus::Instruction& instruction : thread.code) {
    const bool is_wide = instruction.scope != litmus::Scope::Cta;
    if (is_wide && releases(instruction.order)) pending = litmus::kNone;
    if (!litmus::is_access(instruction.op)) continue;
    if (pending != litmus::kNone && pending != instruction.location) return true;
    const bool is_awaited = !litmus::traits_of(instruction.op).writes && acquires(instruction.order);
    if (!is_awaited && !is_in_block(test.locations[instruction.location])) pending = instruction.location;
  }
  return false;
}

}  // namespace

int likeliest_late_thread(const litmus::Test& test) {
  const auto loose =
      std::ranges::find_if(test.threads, [&](const litmus::Thread& each) { return has_loose_pair(test, each); });
  return loose == test.threads.end() ? 0 : static_cast<int>(loose - test.threads.begin());
}

std::vector<Aim> aims_at_each_thread(const litmus::Test& test) {
  std::vector<Aim> aims;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    const std::vector<litmus::Instruction>& code = test.threads[thread].code;
    const auto access = std::ranges::find_if(code, litmus::is_access, &litmus::Instruction::op);
    if (access == code.end()) continue;
    aims.push_back(
        {litmus::traits_of(access->op).writes ? Aim::Kind::LateStore : Aim::Kind::LateLoad, thread, access->location});
  }
  return aims;
}

std::vector<Aim> aims_of(const litmus::Test& test, const hardware::Hiding& hiding) {
  const hardware::Leeway& leeway = hiding.leeway;
  std::vector<Aim> aims;
  for (const auto& [thread, location] : leeway.late_stores) aims.push_back({Aim::Kind::LateStore, thread, location});
  for (const auto& [thread, location] : leeway.late_loads) aims.push_back({Aim::Kind::LateLoad, thread, location});
  for (const auto& [thread, location] : leeway.stale_loads) aims.push_back({Aim::Kind::StaleLoad, thread, location});
  add_copies(aims, test);
  if (!aims.empty()) return aims;
  for (const Aim& aim : aims_at_each_thread(test)) {
    if (!hiding.has_open_sought) aims.push_back(aim);
    if (hiding.has_open_sought && aim.kind == Aim::Kind::LateStore)
      aims.push_back({Aim::Kind::SplitStore, aim.thread, aim.location});
  }
  return aims;
}

std::string settings_from(std::string_view pattern, const Aim& aim, const litmus::Test& test,
                          const harness::Layout& layout) {
  std::string text;
  for (const std::string_view setting : split(pattern, ',')) {
    const std::string_view name = setting.substr(0, setting.find('='));
    const std::size_t dot = name.find('.');
    if (dot != std::string_view::npos) {
      for (const std::string& owner : owners_named(name.substr(0, dot), aim, test))
        text += fmt::format("{}{},", owner, setting.substr(dot));
    } else if (setting.starts_with("same_sm=@")) {
      text +=
          fmt::format("same_sm={},", (layout.seats[aim.thread].cluster + setting.back() - '1') % layout.clusters + 1);
    } else {
      text += setting.ends_with('@') ? fmt::format("{}={},", name, aim.thread) : fmt::format("{},", setting);
    }
  }
  return text;
}

}  // namespace fenceline::runner

#include "runner/litmus/starting_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "runner/litmus/knobs.h"
#include "runner/litmus/provocations.h"

namespace fenceline::runner {
namespace {

// The aims take turns.
template <typename PatternsOf>
void add_aimed(std::vector<std::string>& texts, const std::vector<Aim>& aims, const litmus::Test& test,
               const harness::Layout& layout, const PatternsOf& patterns_of) {
  std::multimap<std::size_t, std::string> by_turn;
  for (const Aim& aim : aims) {
    const Patterns patterns = patterns_of(aim);
    for (std::size_t turn = 0; turn < patterns.size(); ++turn)
      by_turn.emplace(turn, settings_from(patterns[turn], aim, test, layout));
  }
  for (auto& [turn, text] : by_turn) texts.push_back(std::move(text));
}

// The launches that make most instances a second.
void add_quickest(std::vector<std::string>& texts) {
  for (const char* size :
       {"rounds=16", "teams=8,rounds=16", "groups=4096,rounds=4", "groups=4096,teams=1,rounds=16,hop=83",
        "groups=4096,teams=2,rounds=8,hop=83", "groups=4096,teams=1,rounds=16,hop=49"}) {
    for (const int batch : {4, 1, 8}) texts.push_back(fmt::format("lean=1,hop=67,batch={},{}", batch, size));
  }
}

}  // namespace

std::vector<Settings> litmus_starting_points(const litmus::Test& test, const harness::Layout& layout,
                                             const Knobs& knobs, const std::vector<Aim>& aims,
                                             const std::set<harness::Variant>& compiled) {
  std::vector<std::string> texts{""};
  const bool has_lean_kernels = std::ranges::any_of(compiled, &harness::Variant::lean);
  if (has_lean_kernels) add_quickest(texts);
  add_aimed(texts, aims, test, layout, [&](const Aim& aim) { return patterns_for(aim, test, layout); });
  if (!has_lean_kernels) add_quickest(texts);
  if (!aims.empty())
    add_aimed(texts, aims_at_each_thread(test), test, layout, [&](const Aim&) { return further_patterns(layout); });
  texts.insert(texts.end(), {"teams=8,rounds=4", "teams=8,rounds=16", "batch=8,rounds=128", "batch=4"});
  // Tests whose blocks wait for each other fit only in the smaller of these.
  texts.insert(texts.end(), {"groups=256", "groups=64,teams=2", "groups=16,teams=1,rounds=4", "groups=4,teams=4",
                             "rotate=0,groups=1,teams=1,rounds=4"});
  std::string cold_sources;
  for (int location = 0; location < std::ssize(test.locations); ++location) {
    if (!layout.storage[location].written) cold_sources += test.locations[location].name + ".cold=1,";
  }
  const auto rotating = std::ranges::find_if(compiled, &harness::Variant::rotate);
  std::vector<Settings> points;
  std::set<Settings> known;
  for (const std::string& text : texts) {
    Settings settings = knobs.adapt(cold_sources + text);
    if (rotating != compiled.end() && !compiled.contains(variant_of(knobs, settings)))
      settings = knobs.adapt(fmt::format("{}{},rotate=1,first={}", cold_sources, text, rotating->first));
    if (known.insert(settings).second) points.push_back(settings);
  }
  points.push_back(knobs.adapt("batch=8,rounds=128,groups=2048"));
  return points;
}

}  // namespace fenceline::runner

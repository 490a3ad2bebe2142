#include "runner/litmus/prepared_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <future>

#include "generator/hip/harness.h"
#include "runner/capture/cubin.h"
#include "runner/capture/line_tables.h"
#include "runner/device_target.h"
#include "runner/hip/runtime.h"
#include "runner/litmus/knobs.h"
#include "runner/litmus/starting_points.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

// Each variant takes the driver tens of milliseconds to compile.
constexpr double kSecondsToTryFixedRoles = 0.1;
constexpr double kSecondsToTryEachRoleFirst = 0.2;
constexpr double kSecondsToTryBatches = 0.4;

bool has_conditional_stand_in(const harness::Seat& seat) {
  return std::ranges::any_of(seat.stand_ins, [](const harness::StandIn& stand_in) {
    return !stand_in.uses.empty() || stand_in.warp_syncs_before != litmus::kNone;
  });
}

harness::Layout layout_for(const litmus::Test& test, const DeviceInfo& info, const CompiledRoles& roles) {
  if (info.backend == Backend::Hip) return fenceline::hip::lay_out(test, hip::target_of(info));
  harness::Layout layout = harness::lay_out_harness(test);
  if (!roles.code.empty()) {
    if (std::ranges::any_of(layout.seats, has_conditional_stand_in) ||
        std::ranges::any_of(layout.storage, &harness::Storage::tallied)) {
      throw Unsupported(
          "a thread can branch past a barrier or a copy, which the harness cannot follow in compiled code");
    }
    layout.compiled_roles = roles.code;
    layout.can_batch = layout.can_be_lean = false;
    layout.target = newest_of(layout.target, roles.target);
  }
  layout.target = target_for(info, layout.target);
  return layout;
}

// The thread whose access falls behind must go first.
harness::Variant variant_with_first(int thread, const Knobs& knobs) {
  return variant_of(knobs, knobs.adapt(fmt::format("first={}", thread)));
}

std::set<harness::Variant> affordable_variants(const litmus::Test& test, const Knobs& knobs, const Budget& budget) {
  if (!budget.settings.empty()) return {variant_of(knobs, knobs.parse(budget.settings))};
  std::set variants{variant_with_first(likeliest_late_thread(test), knobs)};
  const auto add = [&](const std::string& settings) { variants.insert(variant_of(knobs, knobs.adapt(settings))); };
  if (!budget.start.empty()) add(budget.start);
  if (tuned_seconds(budget) >= kSecondsToTryFixedRoles) add("rotate=0");
  if (tuned_seconds(budget) >= kSecondsToTryEachRoleFirst) {
    for (int first = 0; first < first_roles(test); ++first) variants.insert(variant_with_first(first, knobs));
  }
  if (tuned_seconds(budget) >= kSecondsToTryBatches) {
    add("batch=4");
    add("batch=8");
    add("rotate=0,batch=4");
    for (const int batch : {1, 4, 8}) add(fmt::format("lean=1,batch={}", batch));
  }
  return variants;
}

// `image_of` gives a variant's machine code. In a batch, several instances share each line.
template <typename ImageOf>
hardware::Hiding hiding_in(const PreparedTest& prepared, int arch, const ImageOf& image_of) {
  if (hardware::rules_of(arch).empty()) return {};
  std::vector<hardware::Orderings> kernels;
  for (const auto& [variant, compiled] : prepared.variants) {
    if (variant.batch > 1 || !prepared.layout.compiled_roles.empty()) continue;
    const std::string& image = image_of(compiled);
    if (!capture::is_cubin(image)) return {};
    const std::vector<std::string_view> code = capture::sections_named(image, ".text.litmus");
    const std::vector<std::string_view> lines = capture::sections_named(image, ".debug_line");
    if (code.size() != 1 || lines.size() != 1) return {};
    kernels.push_back(hardware::read_orderings(code[0], capture::lines_of_main_function(lines[0])));
  }
  return hardware::find_hiding(prepared.test, kernels, hardware::rules_of(arch));
}

}  // namespace

PreparedTest::PreparedTest(const Device& device, litmus::Test test, const std::set<litmus::Outcome>& allowed,
                           const Budget& budget, const CompiledRoles& roles)
    : test(std::move(test)),
      layout(layout_for(this->test, device.info(), roles)),
      coding(harness::choose_coding(this->test, layout, allowed)),
      knobs(litmus_knobs(this->test, layout, device.info().simulated())) {
  if (device.info().simulated()) {
    starting_points = litmus_starting_points(this->test, layout, knobs, {});
    return;
  }
  if (device.info().backend == Backend::Hip) coding.count_words = 0;
  std::set<harness::Variant> ready;
  const auto add_variants = [&](const std::set<harness::Variant>& wanted) {
    std::map<harness::Variant, std::future<CompiledHarness>> compiling;
    for (const harness::Variant& variant : wanted) {
      if (harness::most_teams(layout, variant) == 0 || !ready.insert(variant).second) continue;
      compiling[variant] = std::async(compiling.empty() ? std::launch::deferred : std::launch::async,
                                      [&, variant] { return compile(device, variant); });
    }
    for (auto& [variant, compiled] : compiling) variants[variant] = compiled.get();
    hiding = hiding_in(*this, device.info().arch, std::mem_fn(&CompiledHarness::image));
  };
  add_variants(affordable_variants(this->test, knobs, budget));
  const std::vector<Aim> aims = aims_of(this->test, hiding);
  const auto is_ready = [&](const Aim& aim) { return ready.contains(variant_with_first(aim.thread, knobs)); };
  if (hiding.has_open_sought && budget.settings.empty() && !aims.empty() && std::ranges::none_of(aims, is_ready))
    add_variants({variant_with_first(aims.front().thread, knobs)});
  starting_points = litmus_starting_points(this->test, layout, knobs, aims, ready);
}

hardware::Hiding PreparedTest::hiding_under(const cuda::Assembler& assembler, const DeviceInfo& device) const {
  return hiding_in(*this, device.arch,
                   [&](const CompiledHarness& each) { return assembler.assemble(each.harness.ptx, device.arch); });
}

CompiledHarness PreparedTest::compile(const Device& device, const harness::Variant& variant) const {
  CompiledHarness compiled{
      device.info().backend != Backend::Hip
          ? harness::emit_harness(test, layout, coding, variant)
          : fenceline::hip::emit_harness(test, layout, coding, variant, hip::target_of(device.info()))};
  const std::string& tally = compiled.harness.tally_ptx;
  auto tally_image = std::async(std::launch::async, [&] { return tally.empty() ? "" : device.compile(tally); });
  compiled.image = device.compile(compiled.harness.ptx);
  compiled.tally_image = tally_image.get();
  return compiled;
}

CompiledHarness PreparedTest::kernels_for(const Device& device, const std::string& settings) const {
  const harness::Variant variant = variant_of(knobs, knobs.adapt(settings));
  const auto ready = variants.find(variant);
  return ready != variants.end() ? ready->second : compile(device, variant);
}

std::string harness_ptx(const litmus::Test& test, const std::set<litmus::Outcome>& allowed,
                        const std::string& settings) {
  const harness::Layout layout = harness::lay_out_harness(test);
  const Knobs knobs = litmus_knobs(test, layout, false);
  const harness::Variant variant = variant_of(knobs, knobs.adapt(settings));
  if (harness::most_teams(layout, variant) == 0) throw Unsupported("its shared memory does not fit a block");
  return harness::emit_harness(test, layout, harness::choose_coding(test, layout, allowed), variant).as_one_module();
}

}  // namespace fenceline::runner

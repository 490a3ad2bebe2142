#include "runner/litmus/launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "generator/harness/proxies.h"
#include "generator/harness/slots.h"
#include "generator/harness/stress.h"
#include "generator/harness/tensor_maps.h"
#include "runner/isolation.h"
#include "runner/litmus/knobs.h"
#include "support/digest.h"
#include "support/stopwatch.h"

namespace fenceline::runner {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{1} << 30;
constexpr std::size_t kScratchBytes = 32 << 20;
constexpr std::size_t kSimulatedArenaBytes = 1 << 20;
constexpr std::size_t kSimulatedScratchBytes = 8 << 10;
constexpr std::size_t kRegionAlignment = 4096;
constexpr std::size_t kPatternBytes = 4 << 20;
constexpr std::uint32_t kMostTensorBlocks = 4096;
constexpr int kSpinLimit = 1024;
// Under the usual limit, a launch whose waits never end takes over a second.
constexpr int kHopelessSpinLimit = 32;
// The simulator polls again only when there is news or nothing else to do. Waits for an mbarrier get a multiple.
constexpr int kSimulatedSpinLimit = 256;
constexpr int kSimulatedWaitLimit = 4;
constexpr int kTallyBlocksPerMultiprocessor = 8;
constexpr int kMostLaunchesForATally = 8;
constexpr std::size_t kMostLoadedTallies = 256;

int simulated_spin_limit(const litmus::Test& test) {
  const auto jumps = [](const litmus::Thread& thread) {
    return std::ranges::count(thread.code, litmus::Op::Branch, &litmus::Instruction::op) != 0;
  };
  return std::ranges::any_of(test.threads, jumps) ? kSimulatedSpinLimit : kSimulatedWaitLimit;
}

bool uses_surface(const litmus::Test& test) {
  return std::ranges::any_of(test.threads, [](const litmus::Thread& thread) {
    return std::ranges::count(thread.code, litmus::Proxy::Surface, &litmus::Instruction::proxy) > 0;
  });
}

// A launch that is made over and over. A short one takes the GPU less time than its arguments take to gather.
class RepeatedLaunch {
 public:
  RepeatedLaunch(Module& module, const char* kernel, const LaunchShape& shape,
                 const std::vector<emit::Parameter>& parameters, const std::map<std::string, std::uint64_t>& values)
      : module_(module), kernel_(kernel), shape_(shape) {
    for (const emit::Parameter& parameter : parameters) {
      places_[parameter.name] = arguments_.size();
      arguments_.emplace_back(parameter.is_pointer ? sizeof(std::uint64_t) : sizeof(std::uint32_t));
      set(parameter.name, values.at(parameter.name));
    }
  }

  void set(const std::string& name, std::uint64_t value) {
    const auto place = places_.find(name);
    if (place != places_.end()) std::memcpy(arguments_[place->second].data(), &value, arguments_[place->second].size());
  }

  void launch() { module_.launch(kernel_, shape_, arguments_); }

 private:
  Module& module_;
  std::string kernel_;
  LaunchShape shape_;
  std::map<std::string, std::size_t> places_;
  Arguments arguments_;
};

}  // namespace

Workspace::Workspace(Device& device)
    : device(device),
      arena(device,
            device.info().simulated() ? kSimulatedArenaBytes : std::min(kArenaBytes, device.info().memory_bytes / 8)),
      result_bytes(arena.bytes() / 8),
      results(device.allocate(result_bytes)),
      scratch(device.allocate(device.info().simulated() ? kSimulatedScratchBytes : kScratchBytes)) {}

Launcher::Launcher(Workspace& workspace, const PreparedTest& prepared, std::uint64_t seed)
    : workspace_(workspace),
      prepared_(prepared),
      test_(prepared.test),
      layout_(prepared.layout),
      coding_(prepared.coding),
      knobs_(prepared.knobs),
      random_(seed),
      random_places_(seed + digest_of({test_.name})),
      counter_bytes_((coding_.bins + 1) * sizeof(std::uint64_t) + (coding_.digits.size() + 1) * sizeof(litmus::Value)) {
  if (counter_bytes_ > workspace.counter_bytes) {
    workspace.counters = workspace.device.allocate(counter_bytes_);
    workspace.counter_bytes = counter_bytes_;
  }
  settle_in(harness::Home::Arena, workspace.arena.address(), workspace.arena.bytes(), workspace.arena.piece_bytes());
  set_up_proxies();
  if (layout_.has_tensor_maps()) {
    const std::size_t bytes = kMostTensorBlocks * test_.locations.size() * harness::kTensorMapBytes;
    tensor_maps_ = workspace.device.allocate(bytes);
    workspace.device.fill(tensor_maps_->address(), 0, bytes / 4);
  }
}

void Launcher::settle_in(harness::Home home, DeviceAddress start, std::size_t bytes, std::size_t alignment) {
  std::vector<int> locations;
  for (int location = 0; location < std::ssize(test_.locations); ++location) {
    const harness::Storage& storage = layout_.storage[location];
    if (storage.used && storage.owner == litmus::kNone && storage.home == home) locations.push_back(location);
  }
  const std::size_t pieces = bytes / std::max<std::size_t>(locations.size(), 1) / alignment;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    // Where the last test's cold launches went is still in the cache.
    const std::size_t cold = random_places_.below(pieces + 1) * alignment;
    fill(regions_.emplace_back(Region{locations[i], start + i * pieces * alignment, pieces * alignment, cold}));
  }
}

bool Launcher::is_in_arena(const Region& region) const {
  return layout_.storage[region.location].home == harness::Home::Arena;
}

void Launcher::fill(const Region& region) {
  const litmus::Location& location = test_.locations[region.location];
  if (location.bytes <= 4 || location.initial == 0) {
    const auto word = static_cast<std::uint32_t>(location.initial);
    if (is_in_arena(region)) return workspace_.arena.fill(region.start, region.bytes, word);
    return workspace_.device.fill(region.start, word, region.bytes / 4);
  }
  if (is_in_arena(region)) workspace_.arena.forget(region.start, region.bytes);
  std::vector<std::byte> pattern(std::min(kPatternBytes, region.bytes));
  harness::fill_with_initial(pattern, location);
  for (std::size_t at = 0; at < region.bytes; at += pattern.size()) {
    workspace_.device.upload(region.start + at, std::span(pattern).first(std::min(pattern.size(), region.bytes - at)));
  }
}

void Launcher::set_up_proxies() {
  if (layout_.has_home(harness::Home::Mirrors)) {
    if (!workspace_.mirrors) workspace_.mirrors = workspace_.device.allocate_mirrors(harness::kMirrorMappings);
    Mirrors& mirrors = *workspace_.mirrors;
    const Mirrors::Surface surface = uses_surface(test_) ? mirrors.surface() : Mirrors::Surface();
    proxy_values_ = {{"mirrors", mirrors.address()},
                     {"mirror_bytes", mirrors.bytes()},
                     {"texture", mirrors.texture()},
                     {"surface", surface.object},
                     {"surface_places", surface.places}};
    settle_in(harness::Home::Mirrors, mirrors.address(), mirrors.bytes(), kRegionAlignment);
  }
  if (layout_.has_home(harness::Home::Constants)) {
    proxy_values_["constants_at"] = compiled({}).module->address_of(harness::kConstantsVariable);
    settle_in(harness::Home::Constants, proxy_values_["constants_at"], harness::kConstantBytes, kRegionAlignment);
  }
}

std::uint64_t Launcher::launch_instances(const Settings& settings) const {
  return std::uint64_t{1} * knobs_.value(settings, "groups") * knobs_.value(settings, "teams", 1) *
         layout_.team_instances() * knobs_.value(settings, "rounds");
}

std::vector<int> Launcher::shifts_of(const Settings& settings) const {
  return block_shifts(knobs_, settings, layout_.clusters, workspace_.device.info().multiprocessors);
}

LaunchShape Launcher::shape_of(const Settings& settings) const {
  const bool rotate = variant_of(knobs_, settings).rotate;
  const auto extent = [](int count) { return Extent{static_cast<std::uint32_t>(count)}; };
  return {.grid = extent(knobs_.value(settings, "groups") * (rotate ? 1 : layout_.clusters * layout_.cluster_size)),
          .block = extent(knobs_.value(settings, "teams", 1) * (rotate ? 1 : layout_.team_warps) * layout_.warp_size),
          .cluster = extent(layout_.cluster_size)};
}

std::size_t Launcher::stride_of(const Settings& settings, const Region& region) const {
  return layout_.storage[region.location].bytes *
         knobs_.value(settings, test_.locations[region.location].name + ".spread");
}

std::size_t Launcher::result_bytes_of(const Settings& settings) const {
  const std::uint64_t instances = launch_instances(settings);
  return counts_rounds(settings) ? instances / knobs_.value(settings, "rounds") * coding_.count_words * 4
                                 : instances * coding_.result_bytes;
}

Launcher::Compiled& Launcher::compiled(const harness::Variant& variant) {
  Compiled& entry = compiled_[variant];
  if (!entry.module) {
    const auto ready = prepared_.variants.find(variant);
    CompiledHarness kernels =
        ready != prepared_.variants.end() ? ready->second : prepared_.compile(workspace_.device, variant);
    entry.harness = std::move(kernels.harness);
    entry.tally = entry.module = workspace_.device.load(kernels.image);
    if (kernels.tally_image.empty()) return entry;
    if (workspace_.tallies.size() == kMostLoadedTallies) workspace_.tallies.clear();
    std::shared_ptr<Module>& tally = workspace_.tallies[entry.harness.tally_ptx];
    if (!tally) tally = workspace_.device.load(kernels.tally_image);
    entry.tally = tally;
  }
  return entry;
}

bool Launcher::fits(const Settings& settings) {
  const harness::Variant variant = variant_of(knobs_, settings);
  const LaunchShape shape = shape_of(settings);
  const std::uint64_t instances = launch_instances(settings);
  const int teams = knobs_.value(settings, "teams", 1);
  const int sync = knobs_.value(settings, "sync");
  const auto overflows = [&](const Region& region) { return instances * stride_of(settings, region) > region.bytes; };
  // Two blocks of the test with one shift would be one block of the grid.
  const std::vector<int> shifts = shifts_of(settings);
  const bool blocks_merge = std::ssize(std::set(shifts.begin(), shifts.end())) < layout_.clusters;
  if (teams > harness::most_teams(layout_, variant) || (sync != 0 && sync < variant.batch) ||
      knobs_.value(settings, "rounds") % variant.batch != 0 ||
      (variant.rotate && (teams < layout_.team_warps || blocks_merge)) ||
      (variant.lean && asks_for_stress(knobs_, settings, static_cast<int>(test_.threads.size()))) ||
      (tensor_maps_ && shape.grid.x > kMostTensorBlocks) || result_bytes_of(settings) > workspace_.result_bytes ||
      std::ranges::any_of(regions_, overflows)) {
    return false;
  }
  Compiled& kernels = compiled(variant);
  const auto [resident, is_new] = kernels.resident_blocks.try_emplace(shape.block.x);
  if (is_new) resident->second = kernels.module->resident_blocks("litmus", shape);
  // A block can wait only for one that runs beside it.
  const bool blocks_wait = sync != 0 || (layout_.has_spins && layout_.clusters > 1);
  return resident->second >= (blocks_wait ? shape.grid.x : 1);
}

Launcher::Values Launcher::first_values(const Settings& settings) const {
  const auto knob = [&](const std::string& name, int absent = 0) -> std::uint64_t {
    return knobs_.value(settings, name, absent);
  };
  std::set<std::pair<int, int>> seated_blocks;
  for (const harness::Seat& seat : layout_.seats) seated_blocks.emplace(seat.cluster, seat.rank);
  const DeviceAddress strays = workspace_.counters->address() + (coding_.bins + 1) * sizeof(std::uint64_t);
  Values values{{"zero", 0},
                {"flip", 0},
                {"seed", 0},
                {"spin_limit", workspace_.device.info().simulated() ? simulated_spin_limit(test_)
                               : prepared_.may_wait_for_ever        ? kHopelessSpinLimit
                                                                    : kSpinLimit},
                {"launch_instances", launch_instances(settings)},
                {"round_instances", launch_instances(settings) / knob("rounds")},
                {"teams", knob("teams", 1)},
                {"sync_blocks", knob("groups") * (knob("rotate") != 0 ? 1 : seated_blocks.size())},
                {"jitter_mask", std::max<std::uint64_t>(knob("jitter"), 1) - 1},
                {"stress_mask", knob("stress_lines") - 1},
                {"stress_skip_mask", knob("stress_every") - 1},
                {"results", workspace_.results->address()},
                {"scratch", workspace_.scratch->address()},
                {"histogram", workspace_.counters->address()},
                {"strays", strays},
                {"rendezvous", strays + coding_.digits.size() * sizeof(litmus::Value)},
                {"tensor_maps", tensor_maps_ ? tensor_maps_->address() : 0}};
  values.insert(proxy_values_.begin(), proxy_values_.end());
  for (const char* name : {"groups", "rounds", "warp_hop", "lane_mul", "sync", "stress", "stress_with", "stress_by",
                           "hammer", "preload_late"}) {
    values[name] = knob(name);
  }
  const std::vector<int> shifts = shifts_of(settings);
  for (int cluster = 1; cluster < layout_.clusters; ++cluster)
    values[harness::shift_parameter(cluster)] = shifts[cluster];
  for (const Region& region : regions_) {
    const std::string& name = test_.locations[region.location].name;
    values["at_" + name] = region.start;
    values["mul_" + name] = knob(name + ".mul");
    values["stride_" + name] = stride_of(settings, region);
    values["fresh_" + name] = knob(name + ".cold");
  }
  for (std::size_t thread = 0; thread < test_.threads.size(); ++thread) {
    for (const char* name : {"delay", "congest", "backlog", "preload"}) {
      values[fmt::format("{}_P{}", name, thread)] = knob(fmt::format("P{}.{}", thread, name));
    }
  }
  return values;
}

bool Launcher::counts_rounds(const Settings& settings) const {
  return harness::count_words_of(layout_, coding_, variant_of(knobs_, settings)) > 0;
}

LaunchShape Launcher::tally_shape_of(const Settings& settings) const {
  const DeviceInfo& info = workspace_.device.info();
  const std::uint64_t items =
      launch_instances(settings) / (counts_rounds(settings) ? knobs_.value(settings, "rounds") : harness::kTallyBatch);
  const int most = info.simulated() ? 1 : info.multiprocessors * kTallyBlocksPerMultiprocessor;
  return {.grid = {static_cast<std::uint32_t>(std::clamp<std::uint64_t>(items / harness::kTallyThreads, 1, most))},
          .block = {harness::kTallyThreads}};
}

int Launcher::launches_for_a_tally(const Settings& settings) const {
  if (!variant_of(knobs_, settings).lean || !counts_rounds(settings)) return 1;
  const unsigned countable = harness::kMostCountedRounds / knobs_.value(settings, "rounds");
  return std::min<int>(kMostLaunchesForATally, std::bit_floor(countable));
}

Launcher::Values Launcher::place_locations(const Settings& settings) {
  Values places;
  for (Region& region : regions_) {
    const std::string& name = test_.locations[region.location].name;
    const std::size_t bytes = launch_instances(settings) * stride_of(settings, region);
    DeviceAddress place = region.start;
    if (knobs_.value(settings, name + ".cold") != 0) {
      if (region.next_cold + bytes > region.bytes) region.next_cold = 0;
      place += std::exchange(region.next_cold, region.next_cold + bytes);
    }
    if (is_in_arena(region) && layout_.storage[region.location].written) workspace_.arena.forget(place, bytes);
    places["at_" + name] = place;
  }
  return places;
}

Measurement Launcher::sample(const Settings& settings, double seconds, std::uint64_t instances) {
  Device& device = workspace_.device;
  const harness::Variant variant = variant_of(knobs_, settings);
  Compiled& kernels = compiled(variant);
  const Values first = first_values(settings);
  RepeatedLaunch litmus(*kernels.module, "litmus", shape_of(settings), kernels.harness.litmus_parameters, first);
  RepeatedLaunch tally(*kernels.tally, "tally", tally_shape_of(settings), kernels.harness.tally_parameters, first);
  const auto set = [&](const Values& values) {
    for (const auto& [name, value] : values) {
      litmus.set(name, value);
      tally.set(name, value);
    }
  };
  const std::uint64_t each = launch_instances(settings);
  // The second of a flipping pair leaves the locations as the first found them.
  const int launches_in_a_place = harness::flips_values(layout_, variant) ? 2 : 1;
  const int untallied = launches_for_a_tally(settings);
  Measurement measurement;
  std::uint64_t& launches = measurement.launches;
  const Stopwatch watch;
  device.fill(workspace_.counters->address(), 0, counter_bytes_ / 4);
  // An instance that no thread played would then be counted as given up, not as an outcome.
  device.fill(workspace_.results->address(), counts_rounds(settings) ? 0 : ~0U, result_bytes_of(settings) / 4);
  for (double more = 1; more >= 1;) {
    for (const double end = launches + std::floor(more); launches < end || launches % launches_in_a_place != 0;) {
      if (launches % launches_in_a_place == 0) set(place_locations(settings));
      set({{"flip", launches % launches_in_a_place}, {"seed", random_.next()}});
      litmus.launch();
      if (++launches % untallied == 0) tally.launch();
    }
    if (launches % untallied != 0) tally.launch();
    device.synchronize();
    heartbeat();
    const auto launched = static_cast<double>(launches);
    more = std::min(launched * (seconds / watch.seconds() - 1),
                    std::ceil(static_cast<double>(instances) / each) - launched);
  }
  read_counters(measurement, launches * each);
  measurement.seconds = watch.seconds();
  return measurement;
}

void Launcher::read_counters(Measurement& measurement, std::uint64_t launched) {
  std::vector<std::uint64_t> counters((counter_bytes_ + 7) / 8);
  workspace_.device.download(std::as_writable_bytes(std::span(counters)).first(counter_bytes_),
                             workspace_.counters->address());
  std::vector<litmus::Value> strays(coding_.digits.size() + 1);
  std::memcpy(strays.data(), &counters[coding_.bins + 1], strays.size() * sizeof(litmus::Value));
  for (std::uint32_t bin = 0; bin < coding_.bins; ++bin) {
    if (counters[bin] == 0) continue;
    const litmus::Outcome outcome = coding_.decode(bin, strays);
    measurement.histogram[outcome] += counters[bin];
    if (coding_.has_stray(outcome)) {
      measurement.notes = {"values that the model does not list are counted together, under the last one seen"};
    }
  }
  measurement.gave_up = launched - measurement.instances();
}

}  // namespace fenceline::runner

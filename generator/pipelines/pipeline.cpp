#include "generator/pipelines/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/random.h"

namespace fenceline::pipelines {
namespace {

constexpr int kMostStages = 5;
constexpr std::array kBlockShapes = {Extent{64}, Extent{128}, Extent{256}, Extent{32, 4}, Extent{16, 6}};

constexpr int kTileCount = 2 * kMostStages;  // so that a parity flips within the main loop

kernels::Stream stream_of(const Pipeline& pipeline) {
  return {.transport = pipeline.schedule->transport,
          .mapping = pipeline.mapping,
          .stages = pipeline.stages,
          .tiles = kTileCount,
          .slot_bytes = pipeline.slot_bytes,
          .is_ragged = pipeline.masked_tail,
          .predicated = pipeline.predicated};
}

// Every pipeline in `all` is replaced by one for each of the choices.
template <typename Field, typename Choices>
void cross(std::vector<Pipeline>& all, Field Pipeline::* field, const Choices& choices) {
  std::vector<Pipeline> crossed;
  crossed.reserve(all.size() * std::size(choices));
  for (Pipeline pipeline : all) {
    for (const auto& choice : choices) {
      pipeline.*field = choice;
      crossed.push_back(pipeline);
    }
  }
  all = std::move(crossed);
}

std::vector<Pipeline> every_pipeline() {
  std::vector<Pipeline> all;
  for (const Schedule& schedule : schedules()) {
    for (int stages = schedule.least_stages; stages <= kMostStages; ++stages) {
      all.push_back({.schedule = &schedule, .stages = stages});
      if (has_copier_threads(schedule)) all.push_back({.schedule = &schedule, .stages = stages, .predicated = true});
    }
  }
  std::vector<const Handoff*> endings = {nullptr};
  for (const Handoff& handoff : handoffs()) endings.push_back(&handoff);
  cross(all, &Pipeline::mapping, kMappings);
  cross(all, &Pipeline::slot_bytes, std::array{4, 8, 16});
  cross(all, &Pipeline::block, kBlockShapes);
  cross(all, &Pipeline::masked_tail, std::array{false, true});
  cross(all, &Pipeline::handoff, endings);
  return all;
}

// A second fault hides the first, so pipelines with two come last. About half of a small sample is right.
std::uint64_t sampling_weight(const Pipeline& pipeline) {
  const bool copies_right = pipeline.schedule->reach >= stream_of(pipeline).reach();
  if (pipeline.handoff == nullptr) return copies_right ? 1200 : 900;
  if (pipeline.handoff->is_right) return copies_right ? 300 : 30;
  return copies_right ? 120 : 1;
}

}  // namespace

std::string name_of(const Pipeline& pipeline) {
  std::string name = fmt::format("Pipe+{}+{}+s{}+b{}+t{}", pipeline.schedule->name, to_string(pipeline.mapping),
                                 pipeline.stages, pipeline.slot_bytes, pipeline.block.x);
  if (pipeline.block.y > 1) name += fmt::format("x{}", pipeline.block.y);
  if (pipeline.masked_tail) name += "+masked";
  if (pipeline.predicated) name += "+predicated";
  if (pipeline.handoff != nullptr) name += fmt::format("+{}", pipeline.handoff->name);
  return name;
}

bool has_copier_threads(const Schedule& schedule) { return kernels::Stream{schedule.transport}.has_copier_threads(); }

kernels::Kernel kernel_of(const Pipeline& pipeline) {
  kernels::Stream stream = stream_of(pipeline);
  stream.schedule = pipeline.schedule->steps;
  kernels::Kernel kernel{.name = name_of(pipeline),
                         .entry = "pipeline",
                         .remarks = {fmt::format("Schedule: {}", pipeline.schedule->summary)},
                         .block = pipeline.block,
                         .parts = {stream}};
  if (pipeline.schedule->reach < stream.reach()) kernel.fault = pipeline.schedule->name;
  if (pipeline.handoff == nullptr) return kernel;
  kernel.blocks = 2;
  kernel.parts.emplace_back(pipeline.handoff->exchange);
  kernel.remarks.push_back(fmt::format("Between blocks: {}", pipeline.handoff->summary));
  if (!pipeline.handoff->is_right) kernel.fault = pipeline.handoff->name;
  return kernel;
}

std::vector<Pipeline> sample_pipelines(std::size_t count, std::uint64_t seed) {
  const std::vector<Pipeline> all = every_pipeline();
  Random random(seed);
  std::vector<std::pair<std::uint64_t, std::size_t>> ranks;
  ranks.reserve(all.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    ranks.emplace_back(random.next() / sampling_weight(all[index]), index);
  }
  count = std::min(count, all.size());
  std::partial_sort(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(count), ranks.end());
  std::vector<Pipeline> chosen;
  chosen.reserve(count);
  for (std::size_t rank = 0; rank < count; ++rank) chosen.push_back(all[ranks[rank].second]);
  return chosen;
}

}  // namespace fenceline::pipelines

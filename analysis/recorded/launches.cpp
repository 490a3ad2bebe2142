#include "analysis/recorded/launches.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "analysis/recording/reader.h"
#include "analysis/timeline/recorded_tensor_map.h"

namespace fenceline::recorded {
namespace {

constexpr std::uint64_t kMapAlignment = 64;
// Code that counts from 1, or walks backwards, passes pointers that lie outside their buffer.
constexpr std::uint64_t kFarthestBias = 1 << 24;
// CUTLASS clears this bit of what some drivers encode.
constexpr std::size_t kClearedMapByte = 10;
constexpr char kClearedMapBit = 0x20;

Address word_at(std::string_view bytes, std::size_t offset) {
  Address word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

std::vector<const Allocation*> allocations_near(Address pointer, const Allocations& allocations) {
  if (const Allocation* holder = allocations.holding(pointer)) return {holder};
  std::vector<const Allocation*> near;
  const Allocation* const before = allocations.before(pointer);
  const Allocation* const after = allocations.after(pointer);
  if (before != nullptr && !before->release && pointer - before->end() < kFarthestBias) near.push_back(before);
  if (after != nullptr && !after->release && after->address - pointer < kFarthestBias) near.push_back(after);
  return near;
}

std::string parameters_as_one(const std::vector<std::string>& given, const KernelCode& code) {
  const std::vector<interpreter::NamedBytes>& layout = code.program.parameters;
  std::string bytes;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const std::size_t padded = (bytes.size() + sizeof(Address) - 1) / sizeof(Address) * sizeof(Address);
    bytes.resize(index < layout.size() ? layout[index].offset : padded);
    bytes += given[index];
  }
  if (!layout.empty()) bytes.resize(layout.back().offset + layout.back().bytes);
  return bytes;
}

}  // namespace

bool Launched::is_steered_by(std::size_t reached, bool has_peers) const {
  const interpreter::Influence::Contents& contents = has_peers ? influence->with_peers : influence->alone;
  return (reached < contents.buffers.size() && contents.buffers[reached]) ||
         (reach[reached].is_indirect && contents.indirect) || (reach[reached].is_variable && contents.variables);
}

bool Launched::lacks_steering_contents(std::size_t reached) const {
  const Allocation& allocation = *reach[reached].allocation;
  std::uint64_t known = 0;
  for (std::size_t piece = 0; piece < scans.size(); ++piece)
    known += allocation.holds(call.contents[piece].address) ? scans[piece]->bytes : 0;
  return known < allocation.bytes && is_steered_by(reached, false);
}

Launches::Launches(std::filesystem::path folder, IsWanted is_wanted)
    : folder_(std::move(folder)), is_wanted_(std::move(is_wanted)), codes_(folder_) {}

void Launches::note(const recording::Call& call) {
  if (const auto* gpu = std::get_if<recording::Device>(&call.action)) gpus_[call.device] = *gpu;
  if (const auto* module = std::get_if<recording::Module>(&call.action)) codes_.add(*module);
  multicasts_.note(call.action);
  const auto* map = std::get_if<recording::TensorMap>(&call.action);
  if (map == nullptr || map->encoded.size() != sizeof(interpreter::TensorMap)) return;
  std::string cleared = map->encoded;
  cleared[kClearedMapByte] &= ~kClearedMapBit;
  tensor_maps_.try_emplace(cleared, tensor_maps_[map->encoded] = timeline::tensor_map_of(*map));
}

std::map<std::uint64_t, interpreter::TensorMap> Launches::tensor_maps_in(std::string_view bytes,
                                                                         Address address) const {
  std::map<std::uint64_t, interpreter::TensorMap> found;
  std::string candidate;
  for (std::uint64_t at = -address % kMapAlignment;
       !tensor_maps_.empty() && at + sizeof(interpreter::TensorMap) <= bytes.size(); at += kMapAlignment) {
    const auto map = tensor_maps_.find(candidate.assign(bytes.substr(at, sizeof(interpreter::TensorMap))));
    if (map != tensor_maps_.end()) found.emplace(at, map->second);
  }
  return found;
}

const Scan& Launches::scan(const recording::Contents& contents, const Allocations& allocations) {
  const auto [known, is_new] = scans_.try_emplace(contents.blob);
  Scan& scan = known->second;
  if (!is_new) return scan;
  const std::string bytes = recording::read_blob(folder_, contents.blob);
  scan.bytes = bytes.size();
  scan.tensor_maps = tensor_maps_in(bytes, contents.address);
  std::map<const Allocation*, Address> targets;
  for (std::uint64_t at = -contents.address % sizeof(Address); at + sizeof(Address) <= bytes.size();
       at += sizeof(Address)) {
    if (const Allocation* target = allocations.holding(word_at(bytes, at))) targets.emplace(target, word_at(bytes, at));
  }
  for (const auto& [target, pointer] : targets) scan.pointers.push_back(pointer);
  for (const auto& [offset, map] : scan.tensor_maps) scan.pointers.push_back(map.address);
  std::ranges::sort(scan.pointers);
  return scan;
}

void Launches::find_reach(Launched& launch, const Allocations& allocations) {
  std::map<const Allocation*, std::size_t> numbers;
  const auto number_of = [&](const Allocation* allocation, Address anchor) {
    const auto [known, is_new] = numbers.try_emplace(allocation, launch.reach.size());
    if (is_new) launch.reach.push_back({allocation, anchor});
    launch.reach[known->second].anchor = std::min(launch.reach[known->second].anchor, anchor);
    return known->second;
  };
  const std::string& parameters = launch.call.parameters[0];
  for (std::size_t at = 0; at + sizeof(Address) <= parameters.size(); at += sizeof(Address)) {
    const Address word = word_at(parameters, at);
    const std::vector<const Allocation*> targets = allocations_near(word, allocations);
    for (const Allocation* target : targets) {
      const std::size_t number = launch.pointers[at] = number_of(target, word);
      // It cannot be told which of two the pointer is for.
      launch.reach[number].is_indirect |= targets.size() > 1;
    }
  }
  for (const std::string& name : launch.code->variables) {
    if (const Allocation* variable = allocations.variable(launch.call.module, name, launch.device))
      launch.reach[number_of(variable, variable->address)].is_variable = true;
  }
  for (const recording::Contents& contents : launch.call.contents) {
    for (const Address pointer : launch.scans.emplace_back(&scan(contents, allocations))->pointers) {
      if (const Allocation* target = allocations.holding(pointer))
        launch.reach[number_of(target, target->address)].is_indirect = true;
    }
  }
  for (std::size_t index = 0, direct = launch.reach.size(); index < direct; ++index) {
    const std::optional<std::vector<Address>> copies = multicasts_.copies_of(*launch.reach[index].allocation);
    if (!copies) continue;
    for (const Address copy : *copies) {
      const Allocation* const holder = allocations.holding(copy);
      if (holder == nullptr) break;
      launch.reach[number_of(holder, holder->address)].is_indirect = true;
      launch.reach[index].copies.emplace_back(holder, copy - holder->address);
    }
    launch.reach[index].is_indirect = true;
    launch.has_unknown_copies |= copies->empty() || launch.reach[index].copies.size() < copies->size();
  }
}

const Launched& Launches::add(recording::Launch call, int operation, int device, const Allocations& allocations) {
  const auto [wanted, is_new] = wanted_.try_emplace(call.kernel);
  if (is_new) wanted->second = is_wanted_(call.kernel);
  KernelCode& code = codes_.of(call, wanted->second);
  std::string parameters = parameters_as_one(call.parameters, code);
  for (const auto& [offset, map] : tensor_maps_in(parameters, 0)) std::memcpy(&parameters[offset], &map, sizeof map);
  call.parameters = {std::move(parameters)};
  std::erase_if(call.contents,
                [&](const recording::Contents& each) { return each.blob.empty() || code.module == nullptr; });
  Launched launch{operation, device, gpus_[device], &code, !wanted->second, std::move(call)};
  find_reach(launch, allocations);
  if (launch.can_be_checked()) launch.influence = &code.influence(launch.pointers);
  return all_.emplace_back(std::move(launch));
}

}  // namespace fenceline::recorded

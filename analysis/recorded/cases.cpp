#include "analysis/recorded/cases.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "analysis/recording/reader.h"

namespace fenceline::recorded {
namespace {

using interpreter::BufferContents;

constexpr std::uint64_t kAllocationAlignment = 256;

std::string steering_parameters(const Launched& launch) {
  std::string bytes = launch.call.parameters[0];
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at >= launch.influence->parameter_bytes.size() || !launch.influence->parameter_bytes[at]) bytes[at] = 0;
  }
  for (const auto& [offset, reached] : launch.pointers) {
    Address pointer = 0;
    std::memcpy(&pointer, &launch.call.parameters[0][offset], sizeof pointer);
    pointer -= launch.reach[reached].anchor;
    std::memcpy(&bytes[offset], &pointer, sizeof pointer);
  }
  return bytes;
}

void add_to_key(std::string& key, const Launched& launch, const std::vector<Reach>& all, bool may_move,
                bool has_peers) {
  const auto out = std::back_inserter(key);
  key += steering_parameters(launch);
  key.append(reinterpret_cast<const char*>(&launch.call.shape), sizeof launch.call.shape);
  fmt::format_to(out, "{} {} {} {}", fmt::ptr(launch.code), fmt::ptr(launch.influence), launch.gpu.multiprocessors,
                 has_peers ? launch.device : 0);
  for (std::size_t index = 0; index < launch.reach.size(); ++index) {
    const Reach& reach = launch.reach[index];
    const Allocation& allocation = *reach.allocation;
    fmt::format_to(out, "|{}", reach.anchor % kAllocationAlignment);
    if (has_peers) fmt::format_to(out, "#{}", std::ranges::find(all, &allocation, &Reach::allocation) - all.begin());
    if (!may_move || reach.is_indirect || reach.is_variable)
      fmt::format_to(out, "+{}/{}", reach.anchor - allocation.address, allocation.bytes);
    if (reach.is_indirect) fmt::format_to(out, "@{}", allocation.address);
    if (!launch.is_steered_by(index, has_peers)) continue;
    for (const recording::Contents& contents : launch.call.contents) {
      if (allocation.holds(contents.address))
        fmt::format_to(out, " {}:{}", contents.address - reach.anchor, contents.blob);
    }
  }
}

std::vector<BufferContents::Piece> pieces_of(const Launched& launch, const Allocation& allocation,
                                             const std::filesystem::path& folder) {
  std::vector<BufferContents::Piece> pieces;
  for (std::size_t index = 0; index < launch.call.contents.size(); ++index) {
    const recording::Contents& contents = launch.call.contents[index];
    if (!allocation.holds(contents.address)) continue;
    std::string bytes = recording::read_blob(folder, contents.blob);
    bytes.resize(launch.scans[index]->bytes);
    for (const auto& [offset, map] : launch.scans[index]->tensor_maps) std::memcpy(&bytes[offset], &map, sizeof map);
    const auto kept = std::as_bytes(std::span(bytes))
                          .first(std::min<std::uint64_t>(bytes.size(), allocation.end() - contents.address));
    pieces.push_back({contents.address - allocation.address, {kept.begin(), kept.end()}});
  }
  return pieces;
}

// The member that started last has seen most of the work before them all, but also some of what the others did.
std::vector<BufferContents::Piece> contents_before(const Case& whole, const Allocation& allocation,
                                                   const std::filesystem::path& folder) {
  Members by_start = whole.members;
  std::ranges::stable_sort(by_start, {}, [](const Launched* member) { return member->call.contents_line; });
  std::vector<BufferContents::Piece> pieces;
  std::vector<BufferContents::Piece> claimed;
  for (const Launched* member : by_start) {
    for (BufferContents::Piece& piece : pieces_of(*member, allocation, folder)) {
      const Address first = allocation.address + piece.offset;
      for (const Case::Claim& claim : whole.claims) {
        const Address start = std::max(claim.start, first);
        const Address end = std::min(claim.end, first + piece.bytes.size());
        if (claim.member != member || start >= end) continue;
        const std::span<const std::byte> part = std::span(piece.bytes).subspan(start - first, end - start);
        claimed.push_back({start - allocation.address, {part.begin(), part.end()}});
      }
      pieces.push_back(std::move(piece));
    }
  }
  pieces.insert(pieces.end(), claimed.rbegin(), claimed.rend());
  return pieces;
}

interpreter::Launch launch_without_buffers(const Launched& member) {
  const LaunchShape& shape = member.call.shape;
  interpreter::Launch launch{member.code->name, shape.grid, shape.block};
  if (shape.cluster.count() > 1) launch.cluster = shape.cluster;
  launch.shared_bytes = shape.shared_bytes;
  launch.arch = member.gpu.arch;
  if (member.gpu.multiprocessors != 0) launch.multiprocessors = member.gpu.multiprocessors;
  launch.device = member.device;
  for (const interpreter::NamedBytes& parameter : member.code->program.parameters) {
    const auto bytes = std::as_bytes(std::span(member.call.parameters[0])).subspan(parameter.offset, parameter.bytes);
    launch.arguments.push_back(
        {std::to_string(launch.arguments.size()), std::nullopt, std::vector(bytes.begin(), bytes.end())});
  }
  return launch;
}

// The addresses of functions are the interpreter's own.
bool holds_addresses_of_code(const ptx::Module& module, const std::string& variable) {
  return !std::ranges::find(module.variables, variable, &ptx::Variable::name)->relocations.empty();
}

}  // namespace

std::vector<Reach> reach_of(const Members& members) {
  std::vector<Reach> all;
  std::map<const Allocation*, std::size_t> numbers;
  for (const Launched* member : members) {
    for (const Reach& reach : member->reach) {
      const auto [known, is_new] = numbers.try_emplace(reach.allocation, all.size());
      if (is_new) all.push_back(reach);
      all[known->second].is_variable |= reach.is_variable;
    }
  }
  return all;
}

std::vector<timeline::KernelLaunch> Case::load(const std::filesystem::path& folder) const {
  std::vector<timeline::KernelLaunch> launches;
  for (const Launched* member : members)
    launches.push_back({member->code->module.get(), launch_without_buffers(*member)});
  for (std::size_t index = 0; index < reach.size(); ++index) {
    const Allocation& allocation = *reach[index].allocation;
    const auto names_it = [&](const Launched* member) {
      return std::ranges::any_of(member->reach,
                                 [&](const Reach& each) { return each.is_variable && each.allocation == &allocation; });
    };
    timeline::KernelLaunch& owner =
        launches[reach[index].is_variable ? std::ranges::find_if(members, names_it) - members.begin() : 0];
    BufferContents& buffer = owner.launch.buffers.emplace_back(
        BufferContents{.name = names[index], .bytes = allocation.bytes, .address = allocation.address});
    for (const auto& [copy, offset] : reach[index].copies)
      buffer.copies.push_back({names[std::ranges::find(reach, copy, &Reach::allocation) - reach.begin()], offset});
    if (!reach[index].is_variable || !holds_addresses_of_code(*owner.module, allocation.name))
      buffer.pieces = contents_before(*this, allocation, folder);
  }
  return launches;
}

bool Case::knows_what_steers() const {
  for (const Launched* member : members) {
    for (std::size_t index = 0; index < member->reach.size(); ++index) {
      if (member->lacks_steering_contents(index)) return false;
    }
  }
  return true;
}

int Cases::of_any_place(const Launched& launch) { return number_of({&launch}, true, {}); }

int Cases::of_exactly(const Members& members, std::vector<Case::Claim> claims) {
  return number_of(members, false, std::move(claims));
}

int Cases::number_of(const Members& members, bool may_move, std::vector<Case::Claim> claims) {
  std::vector<Reach> reach = reach_of(members);
  std::string key;
  for (const Launched* member : members) add_to_key(key, *member, reach, may_move, members.size() > 1);
  const auto [known, is_new] = numbers_.try_emplace(std::move(key), all_.size());
  if (!is_new) return known->second;
  Case& made = all_.emplace_back(Case{members, std::move(reach), {}, std::move(claims)});
  for (const Reach& each : made.reach)
    made.names.push_back(each.is_variable ? each.allocation->name : name_of_(*each.allocation));
  return known->second;
}

}  // namespace fenceline::recorded

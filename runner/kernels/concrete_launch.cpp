#include "runner/kernels/concrete_launch.h"

#include <algorithm>
#include <cstring>

#include "analysis/interpreter/binding.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

constexpr std::uint64_t kSmallestBuffer = 16;
constexpr std::uint64_t kUnmeasuredBufferBytes = 1 << 20;

std::size_t buffer_named(ConcreteLaunch& concrete, const std::string& name) {
  const auto found = std::ranges::find(concrete.buffers, name, &ConcreteBuffer::name);
  if (found != concrete.buffers.end()) return found - concrete.buffers.begin();
  concrete.buffers.push_back({.name = name, .bytes = kSmallestBuffer});
  return concrete.buffers.size() - 1;
}

void take_given_contents(ConcreteLaunch& concrete, const interpreter::BufferContents& given) {
  std::vector<PointerSlot> links;
  std::uint64_t bytes = std::max<std::uint64_t>(given.bytes.value_or(0), given.contents.size());
  for (const interpreter::BufferContents::Link& link : given.links) {
    links.push_back({link.offset, buffer_named(concrete, link.target.buffer), link.target.offset});
    bytes = std::max<std::uint64_t>(bytes, link.offset + sizeof(DeviceAddress));
  }
  ConcreteBuffer& buffer = concrete.buffers[buffer_named(concrete, given.name)];
  buffer.bytes = std::max(buffer.bytes, bytes);
  buffer.contents = given.contents;
  buffer.links = std::move(links);
}

// The pointers that a recorded launch holds as the program's own addresses.
std::vector<PointerSlot> recorded_pointers(ConcreteLaunch& concrete, const interpreter::Launch& launch,
                                           std::vector<std::byte>& bytes) {
  std::vector<PointerSlot> slots;
  for (std::size_t at = 0; at + sizeof(DeviceAddress) <= bytes.size(); at += sizeof(DeviceAddress)) {
    DeviceAddress word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    const auto holds_it = [&](const auto& buffer) {
      return buffer.address != 0 && word - buffer.address < buffer.bytes;
    };
    const auto target = std::ranges::find_if(launch.buffers, holds_it);
    if (target == launch.buffers.end()) continue;
    slots.push_back({at, buffer_named(concrete, target->name), word - target->address});
    std::fill_n(&bytes[at], sizeof word, std::byte{0});
  }
  return slots;
}

void take_recorded_memory(ConcreteLaunch& concrete, const interpreter::Launch& launch) {
  for (std::size_t index = 0; index < concrete.parameters.size(); ++index) {
    for (const PointerSlot& slot : recorded_pointers(concrete, launch, concrete.parameters[index]))
      concrete.pointers[index].push_back(slot);
  }
  for (const interpreter::BufferContents& given : launch.buffers) {
    if (given.pieces.empty()) continue;
    ConcreteBuffer& buffer = concrete.buffers[buffer_named(concrete, given.name)];
    for (const interpreter::BufferContents::Piece& piece : given.pieces) {
      buffer.contents.resize(std::max<std::size_t>(buffer.contents.size(), piece.offset + piece.bytes.size()));
      std::ranges::copy(piece.bytes, buffer.contents.begin() + piece.offset);
    }
    buffer.links = recorded_pointers(concrete, launch, buffer.contents);
  }
}

void take_footprint(ConcreteLaunch& concrete, const checker::BufferUse& use) {
  const auto buffer = std::ranges::find(concrete.buffers, use.name, &ConcreteBuffer::name);
  if (buffer == concrete.buffers.end()) return;
  buffer->bytes = std::max({buffer->bytes, use.read_end, use.written_end});
  buffer->is_read |= use.read_end > 0;
  buffer->is_written |= use.written_end > 0;
}

// The checker stopped early, so a buffer whose size was not given may be larger, and any may be written.
void allow_for_the_unseen(ConcreteLaunch& concrete, const interpreter::Launch& launch) {
  for (ConcreteBuffer& buffer : concrete.buffers) {
    const auto given = std::ranges::find(launch.buffers, buffer.name, &interpreter::BufferContents::name);
    if (given == launch.buffers.end() || !given->bytes) buffer.bytes = std::max(buffer.bytes, kUnmeasuredBufferBytes);
    buffer.is_read = buffer.is_written = buffer.steers = true;
  }
}

}  // namespace

instrumentation::Replication ConcreteLaunch::replication() const {
  instrumentation::Replication replication{shape};
  for (std::size_t parameter = 0; parameter < pointers.size(); ++parameter) {
    for (const PointerSlot& slot : pointers[parameter]) {
      replication.pointers.push_back({parameter, slot.offset, buffers[slot.buffer].stride()});
    }
  }
  return replication;
}

std::uint64_t ConcreteLaunch::bytes_of_one_replica() const {
  std::uint64_t bytes = 0;
  for (const ConcreteBuffer& buffer : buffers) bytes += buffer.stride();
  return bytes;
}

ConcreteLaunch make_concrete(const ptx::Module& module, const interpreter::Launch& launch,
                             const std::vector<const checker::Report*>& reports) {
  const ptx::Function& kernel = module.kernel(launch.kernel);
  const interpreter::Binding binding = interpreter::bind_arguments(kernel, launch);
  if (!binding.tensor_maps.empty()) throw Unsupported("a tensor map given with --arg can be checked, but not run");
  for (const interpreter::BufferContents& given : launch.buffers) {
    const auto variable = std::ranges::find(module.variables, given.name, &ptx::Variable::name);
    if (variable != module.variables.end() && variable->space != ptx::Space::Shared)
      throw Unsupported("contents given to a variable with --arg can be checked, but not run");
  }

  ConcreteLaunch concrete{.kernel = kernel.name, .shape = reports.front()->shape};
  for (const interpreter::Binding::Parameter& parameter : binding.parameters)
    concrete.parameters.push_back(parameter.bytes);
  concrete.pointers.resize(concrete.parameters.size());
  for (const interpreter::Binding::PointerField& field : binding.pointers) {
    concrete.pointers[field.parameter].push_back(
        {field.offset, buffer_named(concrete, field.target.buffer), field.target.offset});
  }
  for (const interpreter::BufferContents& given : launch.buffers) take_given_contents(concrete, given);
  take_recorded_memory(concrete, launch);
  for (const checker::Report* report : reports) {
    concrete.shape.shared_bytes = std::max(concrete.shape.shared_bytes, report->shape.shared_bytes);
    for (const checker::BufferUse& use : report->buffers) take_footprint(concrete, use);
  }
  const auto ran_to_the_end = [](const checker::Report* report) { return report->ran_to_its_end(); };
  if (std::ranges::none_of(reports, ran_to_the_end)) allow_for_the_unseen(concrete, launch);
  return concrete;
}

}  // namespace fenceline::runner

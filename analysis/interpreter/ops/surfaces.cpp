// Surfaces and textures (PTX ISA 9.7.10 and 9.7.11). Their handles are opaque, so each stands for memory of its own.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/atomics.h"
#include "analysis/interpreter/step.h"

namespace fenceline::interpreter {
namespace {

// Flags. The inputs are x, y and z, and then the data; `number` is the size of the access.
constexpr std::uint16_t kClampsCoordinates = 1;
constexpr std::uint16_t kSkipsOutside = 2;
constexpr std::uint16_t kIsVolume = 4;
constexpr std::uint16_t kCountsSamples = 8;  // x does, and not bytes
constexpr std::size_t kFirstSurfaceDatum = 3;

// The bits of a buffer's offset that x, y and z take.
constexpr std::array<int, 3> kBitsOfPlane{22, 17, 0};
constexpr std::array<int, 3> kBitsOfVolume{16, 12, 11};

// A handle that is a buffer's address stands for that buffer, and any other for one with unknown contents.
Place memory_of_surface(Step& step, std::uint64_t handle) {
  std::vector<Region>& regions = step.machine.memory.regions();
  if (region_of(handle) < regions.size()) return handle;
  const std::string name = fmt::format("surface {}", handle);
  const auto known = std::ranges::find(regions, name, &Region::name);
  if (known != regions.end()) return region_base(known - regions.begin());
  return step.machine.memory.add_region({.name = name, .tag = step.unknown_here()});
}

// 0 if nothing is accessed. A surface's size is unknown, so only what lies before its start is outside.
Place locate_in_surface(Step& step, int lane, bool writes) {
  const Op& op = step.op;
  const std::array<int, 3>& bits = op.has(kIsVolume) ? kBitsOfVolume : kBitsOfPlane;
  Word address{memory_of_surface(step, step.address(0, lane).bits)};
  for (int axis = 0, shift = 0; axis < 3; shift += bits[axis++]) {
    std::int64_t coordinate = static_cast<std::int32_t>(step.in(axis)[lane]);
    if (axis == 0 && op.has(kCountsSamples)) coordinate *= op.number;
    if (coordinate < 0 && op.has(kSkipsOutside)) return 0;
    if ((coordinate < 0 && !op.has(kClampsCoordinates)) || coordinate >> bits[axis] > 0) {
      step.halt(bit_of(lane), coordinate < 0 ? Halt::Cause::Trap : Halt::Cause::Budget,
                fmt::format("a surface coordinate of {} lies outside what {}", coordinate,
                            coordinate < 0 ? "any surface has" : "is modelled"));
      return 0;
    }
    address.bits += std::max<std::int64_t>(coordinate, 0) << shift;
    address.tag = merge(address.tag, step.word(op.in[axis], lane).tag);
  }
  return step.locate(lane, Space::Global, address, op.number, op.number, writes);
}

void need_known_sample(Step& step) {
  step.halt_unknown(step.taint(step.op.addresses[0].base), "an address");
  for (const Slot slot : std::span(step.op.in).first(kFirstSurfaceDatum))
    step.halt_unknown(step.taint(slot), "an address");
}

// PTX ISA 5.3: it may miss whatever the running kernel has written.
void run_surface_load(Step& step) {
  need_known_sample(step);
  const int bytes = step.op.type.bytes();
  for (const int lane : Lanes{step.lanes}) {
    const Place place = locate_in_surface(step, lane, false);
    if (place != 0) step.observe(bit_of(lane), {.reads = true, .non_coherent = true}, place, step.op.number);
    for (std::size_t at = 0; at < step.op.out.size(); ++at)
      step.set(step.op.out[at], lane, place == 0 ? Word{} : step.load(place + at * bytes, bytes));
  }
}

// A store is an exchange whose result nobody takes.
void run_surface_update(Step& step) {
  need_known_sample(step);
  const Op& op = step.op;
  const int bytes = op.type.bytes();
  Memory& memory = step.machine.memory;
  for (const int lane : Lanes{step.lanes}) {
    const Place start = locate_in_surface(step, lane, true);
    if (start == 0) continue;
    MemoryAccess access{.writes = true,
                        .order = op.order,
                        .scope = op.scope,
                        .element_bytes = static_cast<std::uint8_t>(bytes),
                        .is_atomic = op.order != Order::Weak,
                        .repeats_value = op.order == Order::Weak};
    Place place = start;
    for (const Slot slot : std::span(op.in).subspan(kFirstSurfaceDatum)) {
      const Word word =
          reduce(static_cast<Reduction>(op.variant), op.type, memory.load(place, bytes), step.word(slot, lane));
      const Word old = memory.store(place, bytes, word);
      access.repeats_value &= old.symbol == word.symbol && old.bits == (word.bits & low_bits(bytes * 8));
      place += bytes;
    }
    step.observe(bit_of(lane), access, start, op.number);
  }
}

// Returns how many registers the data takes.
std::size_t decode_sample(Decoder& decoder, std::size_t operand) {
  Op& op = decoder.op;
  // Which of the written coordinates x, y and z are; a layer is z.
  constexpr int kNone = -1;
  static constexpr std::array<std::array<int, 3>, 5> kAxes{
      {{0, kNone, kNone}, {0, 1, kNone}, {0, 1, 2}, {1, kNone, 0}, {1, 2, 0}}};
  const std::array<int, 3>& axes = kAxes[decoder.need_one_of({"1d", "2d", "3d", "a1d", "a2d"})];
  if (axes[2] != kNone) op.flags |= kIsVolume;
  op.flags |= decoder.take_one_of({"trap", "clamp", "zero"}).value_or(0);
  decoder.take_cache_hints();
  const int vector = decoder.take_vector();
  op.type = decoder.need_type();
  op.number = op.type.bytes() * vector;
  if (op.number == 0 || op.type.bytes() > 8) throw Unmodelled{};
  decoder.need_operands(2, 2);
  decoder.address(operand, Space::Global);
  const std::vector<ptx::Operand>& parts = decoder.operand(operand).parts;
  if (parts.size() != 2 || decoder.sources(parts[1]) <= static_cast<std::size_t>(std::ranges::max(axes)))
    decoder.malformed("needs [surface, {coordinates}]");
  const std::vector<Slot> written = std::exchange(op.in, {});
  for (const int axis : axes) op.in.push_back(axis == kNone ? kZero : written[axis]);
  return vector;
}

void decode_surface_load(Decoder& decoder) {
  decoder.results(0, decode_sample(decoder, 1));
  decoder.op.run = run_surface_load;
}

void decode_surface_store(Decoder& decoder) {
  decoder.op.variant = static_cast<std::uint8_t>(Reduction::Exchange);
  decoder.sources(1, decode_sample(decoder, 0), {});
  decoder.op.run = run_surface_update;
}

void decode_surface_reduction(Decoder& decoder) {
  if (decoder.need_one_of({"b", "p"}) == 1) decoder.op.flags |= kCountsSamples;
  const Reduction reduction = need_reduction(decoder);
  decoder.take_ordering(Order::Relaxed, Scope::Gpu);
  decode_surface_store(decoder);
  decoder.op.variant = static_cast<std::uint8_t>(reduction);
}

// Two fetches give one value only if they name one texture and one place in it.
void decode_texture_fetch(Decoder& decoder) {
  decode_unknown_result(decoder);
  for (const ptx::Operand& part : decoder.operand(1).parts) decoder.sources(part);
}

}  // namespace

OpcodeFamily surface_opcodes() {
  constexpr std::string_view kSurfaces =
      "Each handle stands for memory of its own, with no upper bounds. A load conflicts with any store of the same "
      "kernel.";
  constexpr std::string_view kTextures = "What a texture shows is taken to be written by nothing in the launch.";
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"suld.b", decode_surface_load, Category::Access, Fidelity::Exact, kSurfaces},
      {"sust.b", decode_surface_store, Category::Access, Fidelity::Exact, kSurfaces},
      {"sured", decode_surface_reduction, Category::Access, Fidelity::Exact, kSurfaces},
      {"tex", decode_texture_fetch, Category::Compute, Fidelity::Unknown, kTextures},
      {"tld4", decode_texture_fetch, Category::Compute, Fidelity::Unknown, kTextures},
      {"txq", decode_texture_fetch, Category::Compute, Fidelity::Unknown},
      {"suq", decode_texture_fetch, Category::Compute, Fidelity::Unknown},
      {"istypep", decode_unknown_result, Category::Compute, Fidelity::Unknown},
  });
  return {"Textures and surfaces", kOpcodes};
}

}  // namespace fenceline::interpreter

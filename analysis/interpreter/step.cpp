#include "analysis/interpreter/step.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/interpreter/alike/exemplar.h"
#include "analysis/interpreter/guessing.h"
#include "analysis/interpreter/ops/externals.h"

namespace fenceline::interpreter {

void Step::run() {
  if (warp.exemplar != nullptr) warp.exemplar->begin(*this);
  machine.traces ? run_traced(*this) : op.run(*this);
  if (warp.exemplar != nullptr) warp.exemplar->end(*this);
  // What is found at a guessed address is a guess.
  if (const Tag tag = shared_address_tag | other_address_tag; tag != 0) {
    for (const Slot slot : op.out) warp.taints[slot].add(tag, lanes);
  }
}

Mask Step::truth(std::size_t input) const {
  const Row& values = in(input);
  const Mask set = lanes_where(lanes, [&](int lane) { return (values[lane] & 1) != 0; });
  return (op.negated >> input & 1) != 0 ? lanes & ~set : set;
}

void Step::set(Slot slot, int lane, Word word) {
  warp.registers[slot][lane] = word.bits;
  warp.taints[slot].clear(bit_of(lane));
  if (word.tag != 0) warp.taints[slot].add(word.tag, bit_of(lane));
  if (!machine.traces) return;
  // A guess that comes with no symbol equals only what this step gives to other lanes.
  const bool needs_symbol = word.symbol == 0 && (word.tag & ~kGuessedGrid) != 0;
  set_symbol(slot, lane, needs_symbol ? symbol_of(machine.time, word.bits) : word.symbol);
}

Taint Step::taint_of_inputs() const {
  Taint all;
  for (const Slot slot : op.in) {
    if (slot >= 0) all.add(warp.taints[slot], lanes);
  }
  if (machine.guesses != nullptr && (all.buffers & machine.guesses->unformatted) != 0) note_format(*this, all.buffers);
  return all;
}

void Step::set_taint(Slot slot, const Taint& taint) {
  warp.taints[slot].clear(lanes);
  warp.taints[slot].add(taint, lanes);
}

void Step::set_result_taints(const Taint& taint) {
  for (const Slot slot : op.out) set_taint(slot, taint);
}

void Step::ask_for_argument(const Origin& origin, std::string_view what) const {
  const std::vector<NamedBytes>& parameters = machine.program.parameters;
  std::size_t number = 0;
  while (number + 1 < parameters.size() && parameters[number + 1].offset <= origin.parameter_offset) ++number;
  const std::vector<SourcePosition> source =
      machine.program.module->source_chain(*machine.program.instruction_of(index));
  const SourcePosition position = source.empty() ? machine.program.position_of(index) : source.back();
  if (!machine.program.kernel->parameter(number).is_array) {
    const bool may_point = parameters[number].bytes == sizeof(Place) && what == "an address";
    throw InputError(position,
                     fmt::format("parameter {0} ({1}) has no value and decides {2}; give --arg {0}=VALUE{3}", number,
                                 parameters[number].name, what,
                                 may_point ? fmt::format(", or --arg {}=buffer if it is a pointer", number) : ""));
  }
  const std::uint32_t offset = origin.parameter_offset - parameters[number].offset;
  const std::string field = fmt::format("--arg {}+{}", number, offset);
  const std::string option = origin.parameter_bytes > 8 ? fmt::format("{} a tensor map", field)
                             : origin.parameter_bytes == 8
                                 ? fmt::format("{0}=buffer or {0}:i64=VALUE", field)
                                 : fmt::format("{}:i{}=VALUE", field, origin.parameter_bytes * 8);
  throw InputError(position, fmt::format("the field at byte {} of parameter {} has no value and decides {}; give {}",
                                         offset, number, what, option));
}

void Step::note_dependence(Tag tag, bool wants_fills) {
  if ((tag & kGuessedContents) == 0) return;
  machine.outcome.coverage[index].steered_by_buffer = true;
  machine.outcome.steering_buffers |= tag & kGuessedContents;
  if (machine.guesses != nullptr) machine.guesses->wants_fills |= wants_fills;
}

void Step::need_known(const Taint& taint, std::string_view what) {
  if ((taint.loaded & lanes) != 0 && (taint.buffers & kGuessedContents) != 0) {
    note_dependence(taint.buffers, true);
    // The coordinates of a tensor copy are an address in all but name.
    if (op.addresses.size() > 1) other_address_tag |= taint.buffers & (kGuessedContents | kDirect);
  }
  halt_unknown(taint, what);
}

void Step::halt_unknown(const Taint& taint, std::string_view what) {
  if ((taint.unknown & lanes) == 0) return;
  if (machine.guesses != nullptr && has_stand_in(machine, taint.origin)) machine.guesses->wants_tracing = true;
  const std::size_t number = taint.origin - kUnknown;
  if (number >= machine.origins.size()) {
    return halt(taint.unknown & lanes, Halt::Cause::UnknownValue, fmt::format("an unknown value decides {}", what));
  }
  const Origin origin = machine.origins[number];
  if (origin.parameter_bytes != 0) ask_for_argument(origin, what);
  const ptx::Instruction& maker = *machine.program.instruction_of(origin.op);
  const std::vector<SourcePosition> source = machine.program.module->source_chain(maker);
  halt(
      taint.unknown & lanes, Halt::Cause::UnknownValue,
      fmt::format("the result of {} {} is not computed, and decides {}", maker.opcode,
                  source.empty() ? fmt::format("on PTX line {}", maker.line) : "at " + to_string(source.back()), what));
}

void Step::need_uniform_guard() {
  if (lanes != warp.active)
    raise(lanes, Fault::Kind::DivergentBarrier, "is .aligned, but its guard holds in only some lanes of its warp");
}

void Step::halt(Mask who, Halt::Cause cause, const std::string& message) {
  if (cause == Halt::Cause::Trap && is_led_by_contents(*this, who)) cause = Halt::Cause::UnfitContents;
  machine.raise(Halt{cause, message, index});
  warp.block_lanes(who, Wait::Halted);
  machine.some_halted = true;
  lanes &= ~who;
}

void Step::halt(Mask who, Fault::Kind kind, const std::string& detail, Place place) {
  machine.raise(Fault{.kind = kind,
                      .detail = detail,
                      .actor = actor(who),
                      .place = place,
                      .stopped_threads = true,
                      .needs_guess = is_led_by_contents(*this, who) || (shared_address_tag | other_address_tag) != 0});
  warp.block_lanes(who, Wait::Halted);
  machine.some_halted = true;
  lanes &= ~who;
}

// An address that came out of a buffer says more about our guess than about the kernel.
Place Step::reject(int lane, Word address, std::string_view why) {
  if ((address.tag & (kDirect | kUnwritten)) != 0 && !machine.schedule.simulates) {
    halt(bit_of(lane), is_direct(address.tag) ? Halt::Cause::UnfitContents : Halt::Cause::UnknownValue,
         fmt::format("an address that was read from memory {}", why));
  } else {
    halt(bit_of(lane), Fault::Kind::InvalidAccess, fmt::format("has an address that {}", why));
  }
  return 0;
}

bool Step::leaves_its_array(std::uint32_t offset, std::uint64_t bytes) const {
  const ptx::Variable* array = machine.paths == nullptr ? nullptr : machine.paths->variable_behind(index);
  if (array == nullptr || array->bytes == 0) return false;
  const NamedBytes& found = machine.program.shared_variable_at(offset);
  return found.name != array->name || offset < found.offset || offset + bytes > found.offset + found.bytes;
}

Place Step::locate_shared(int lane, Space space, Word address, std::uint64_t bytes) {
  const auto offset = static_cast<std::uint32_t>(address.bits & low_bits(kOwnerShift));
  const Cluster& cluster = *warp.block->cluster;
  const bool is_own = space == Space::Shared && static_cast<std::uint32_t>(address.bits) == offset;
  const std::uint32_t rank = cluster.rank_of_address(machine.program, *warp.block, address.bits);
  if (rank >= cluster.blocks.size())
    return reject(lane, address, "lies in no block of the cluster; is --cluster right?");
  if (is_direct(address.tag) && leaves_its_array(offset, bytes)) return reject(lane, address, "lies outside its array");
  if (bytes > machine.shared_limit || offset > machine.shared_limit - bytes) {
    return reject(lane, address,
                  fmt::format("reaches byte {} of shared memory, of which the block has {}; is --shared-bytes right?",
                              offset + bytes - kFirstSharedByte, machine.shared_limit - kFirstSharedByte));
  }
  machine.outcome.shared_end = std::max<std::uint32_t>(machine.outcome.shared_end, offset + bytes);
  const std::uint32_t owner = is_own ? warp.block->number : cluster.blocks[rank].number;
  if (space == Space::Shared && owner != warp.block->number) {
    raise(bit_of(lane), Fault::Kind::InvalidAccess,
          "has an address in another block's shared memory, which needs .shared::cluster and not .shared::cta");
  }
  return shared_place(owner, offset);
}

Place Step::locate(int lane, Space space, Word address, std::uint64_t bytes, std::uint32_t alignment, bool writes) {
  const std::uint64_t window = address.bits & ~low_bits(32);
  if (space == Space::Generic && window == kSharedWindow) space = Space::SharedCluster;
  if ((space == Space::Generic && window == kLocalWindow) || (space == Space::Param && window == 0))
    space = Space::Local;
  if ((address.tag & kGuessedContents) != 0 && !machine.schedule.simulates) {
    const bool is_shared = space == Space::Shared || space == Space::SharedCluster;
    (is_shared ? shared_address_tag : other_address_tag) |= address.tag & (kGuessedContents | kDirect);
    note_dependence(address.tag, !is_direct(address.tag));
  }
  if ((address.bits & (alignment - 1)) != 0)
    return reject(lane, address, fmt::format("is not a multiple of {}", alignment));
  if (space == Space::Shared || space == Space::SharedCluster) return locate_shared(lane, space, address, bytes);
  if (space == Space::Local) {
    const auto offset = static_cast<std::uint32_t>(address.bits);
    if (offset + bytes > kMostLocalBytes) return reject(lane, address, "lies outside local memory");
    warp.local_end = std::max<std::uint32_t>(warp.local_end, offset + bytes);
    return local_place(std::uint64_t{warp.number} * kWarpSize + lane, offset);
  }
  std::vector<Region>& regions = machine.memory.regions();
  Place place = machine.memory.place_of(address.bits);
  if (region_of(place) < regions.size() && !regions[region_of(place)].copies.empty()) {
    if (op.on_each_copy == nullptr)
      return reject(lane, address, "is a multimem address, which only multimem instructions may use");
    place = regions[region_of(place)].copies[multimem_copy] + offset_of(place);
  }
  if (region_of(place) >= regions.size() || offset_of(place) >= kLargestRegion) {
    if (address.bits >= kLargestRegion && !machine.schedule.simulates && uses_heap(*machine.program.module)) {
      halt(bit_of(lane), Halt::Cause::UnknownValue,
           "an address lies in no buffer, but may be from another launch's malloc");
      return 0;
    }
    return reject(lane, address, fmt::format("lies in no buffer (0x{:x})", address.bits));
  }
  Region& region = regions[region_of(place)];
  const std::uint64_t end = offset_of(place) + bytes;
  if (end > region.bytes) {
    return reject(lane, address, fmt::format("reaches byte {} of {}, which has {}", end, region.name, region.bytes));
  }
  if (writes && region.is_constant) return reject(lane, address, "lies in constant memory");
  if (warp.exemplar != nullptr) warp.exemplar->located(lane, offset_of(place), bytes, region.bytes, alignment);
  if (region.element_bytes == 0 && !op.out.empty()) region.element_bytes = std::clamp(op.type.bytes(), 1, 8);
  std::uint64_t& touched = writes ? region.written_end : region.read_end;
  touched = std::max(touched, end);
  return place;
}

Word Step::address(std::size_t operand, int lane) const {
  Word base = word(op.addresses[operand].base, lane);
  base.bits += op.addresses[operand].offset;
  return base;
}

PerLane<Place> Step::locate(std::size_t operand, std::uint64_t bytes, std::uint32_t alignment, bool writes,
                            Mask among) {
  Taint base;
  base.add(taint(op.addresses[operand].base), among);
  halt_unknown(base, "an address");
  PerLane<Place> places{};
  for (const int lane : Lanes{lanes & among}) {
    places[lane] = locate(lane, op.addresses[operand].space, address(operand, lane), bytes, alignment, writes);
  }
  return places;
}

void Step::observe(Mask who, const MemoryAccess& access, Place place, std::uint32_t bytes) const {
  if (machine.observer == nullptr || bytes == 0) return;
  if (warp.exemplar != nullptr) warp.exemplar->accessed(*this, who, access, place, bytes);
  if (machine.traces && access.whole_warp && access.reads)
    machine.read_by_warp = symbol_of(machine.read_by_warp, machine.memory.symbol_at(place, bytes));
  if (!is_shared(place) && (!is_global(place) || machine.memory.regions()[region_of(place)].is_constant)) return;
  MemoryAccess told = access;
  // Flags are set by multimem.red and polled at their unicast address, so only data needs fence.proxy.alias.
  if (op.on_each_copy != nullptr && access.order == Order::Weak && is_global(place)) told.alias = 1;
  told.address_tag = is_shared(place) ? shared_address_tag : other_address_tag;
  const bool is_guarded = guarded_by != 0 || !warp.forks.empty();
  if (is_guarded && !is_direct(told.address_tag) && is_led_by_contents(*this, who))
    note_visit(*this, first_lane(who), place, access.writes);
  machine.observer->accessed(actor(who), told, place, bytes);
}

Word Step::load(Place place, int bytes) {
  Word loaded = machine.memory.load(place, bytes);
  if (loaded.tag == kMissingArgument && region_of(place) == kParameterRegion) {
    int given = 0;
    while (machine.memory.load(place + given, 1).tag != kMissingArgument) ++given;
    loaded.tag = machine.unknown_from(
        {0, static_cast<std::uint32_t>(offset_of(place) + given), static_cast<std::uint32_t>(bytes - given)});
    loaded.symbol = symbol_of(place, bytes);
  }
  return loaded;
}

void Step::note_poll(int lane, Place place) {
  // A word that is read again and again, or after the kernel has written it, is a signal and no input.
  const bool is_reread = warp.last_polls[lane] == index && warp.polled_places[lane] == place;
  if (op.category == Category::Access && is_global(place) &&
      (is_reread || !machine.memory.is_untouched(place, op.number)))
    start_at_zero(*this, place, op.number);
  warp.polled |= bit_of(lane);
  warp.last_polls[lane] = index;
  warp.polled_places[lane] = place;
  warp.polled_mbarrier &= ~bit_of(lane);
  if (op.category == Category::Synchronization) warp.polled_mbarrier |= bit_of(lane);
}

// Threads that skip an aligned barrier and exit are let off, as the ISA's exit says. If they first run the code
// that follows the barrier, they went round it (our reading).
void Step::note_store(int lane, Place place) {
  if (!is_global(place) && !is_shared(place)) return;
  warp.last_stores[lane] = index + 1;
  const std::optional<Actor>& barrier = warp.block->skipped_barrier;
  if (!barrier || index < barrier->op || op.function != machine.program.ops[barrier->op].function) return;
  for (const Actor& skipper : warp.block->last_stores_of_exited) {
    if (skipper.op != index || skipper.time > barrier->time) continue;
    machine.raise(Fault{Fault::Kind::DivergentBarrier,
                        "is reached by only some threads of the block; others go round it", *barrier, skipper});
  }
}

}  // namespace fenceline::interpreter

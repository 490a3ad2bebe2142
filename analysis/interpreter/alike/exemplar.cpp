#include "analysis/interpreter/alike/exemplar.h"

#include "analysis/interpreter/alike/arithmetic.h"
#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/special_registers.h"
#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {
namespace {

constexpr std::uint64_t kBulkUnit = 16;
// Up to here it is affordable to try each fill on every block.
constexpr std::uint64_t kMostWarpsWithOwnContents = 1024;

bool may_be_global(Space space, std::uint64_t address) {
  if (space == Space::Generic || space == Space::Param) return address >= region_base(0) && address < kSharedWindow;
  return space == Space::Global || space == Space::Const;
}

// Of a recorded buffer, only a part may be.
bool is_given_at(Memory& memory, Place place) {
  const Region& region = memory.regions()[region_of(place)];
  return region.tag == 0 || ((region.is_mapped || region.is_variable) && memory.load(place, 1).tag == 0);
}

}  // namespace

Exemplar::Exemplar(const Machine& machine, const Cluster& cluster, const std::vector<Role>& roles)
    : roles_(roles),
      first_warp_(cluster.blocks[0].warps[0].number),
      may_follow_guesses_(machine.shape.grid.count() * cluster.blocks[0].warps.size() > kMostWarpsWithOwnContents) {
  const Extent& size = machine.shape.cluster;
  while (warps_.size() < cluster.blocks.size() * cluster.blocks[0].warps.size()) {
    RegisterShifts& registers = warps_.emplace_back(machine.program.register_count);
    for (const SpecialRegister& special : machine.program.specials) {
      const std::string_view name = name_of(special);
      const Shift distance = Shifts::along(special.axis);
      if (name == "%smid") registers.lose(special.slot);
      if (name == "%clusterid") registers.set(special.slot, kAllLanes, distance);
      if (name == "%ctaid")
        registers.set(special.slot, kAllLanes, shifts_.sum(distance, std::array{size.x, size.y, size.z}[special.axis]));
    }
  }
}

RegisterShifts& Exemplar::registers_of(const Step& step) { return warps_[step.warp.number - first_warp_]; }

void Exemplar::require_same(const RegisterShifts& registers, Slot slot, Mask lanes) {
  for (const int lane : Lanes{registers.is_uniform(slot) ? 1 : lanes}) tie(registers.at(slot, lane), kSame);
}

void Exemplar::steer_by(Shift opaque) {
  (opaque == kLoaded && may_follow_guesses_ ? follows_guesses_ : is_lost_) = true;
}

void Exemplar::tie(Shift one, Shift other) {
  if (is_opaque(one) || is_opaque(other)) {
    steer_by(blend(one, other));
  } else if (one != other) {
    shifts_.pin(shifts_.sum(one, 1, other, -1));
  }
}

Shift Exemplar::enter_guard(const Step& step) {
  RegisterShifts& registers = registers_of(step);
  const Op& op = step.op;
  Shift guard = registers.blended(op.guard, step.lanes);
  if (guard == kSame) return kSame;
  if (roles_[step.index].rule < Rule::Shuffle && op.gathering == Gathering::None) {
    for (const Slot slot : op.in) guard = blend(guard, registers.blended(slot, step.lanes));
    for (const Slot slot : op.out) guard = blend(guard, registers.blended(slot, step.lanes));
    return guard;
  }
  const auto detour = op.run == run_branch ? detour_from(step.machine.program, step.index) : std::nullopt;
  if (!detour) {
    steer_by(guard);
    return kSame;
  }
  for (const std::uint32_t index : detour->ops) {
    for (const Slot slot : step.machine.program.ops[index].out) registers.lose(slot);
  }
  return kSame;
}

// Elsewhere the op runs in other lanes.
void Exemplar::leave_guard(const Step& step, Mask reaching, Shift guard) {
  for (const Slot slot : step.op.out) registers_of(step).set(slot, reaching, guard);
}

void Exemplar::take_address(const Step& step, const AddressOperand& address, bool may_move) {
  const RegisterShifts& registers = registers_of(step);
  if (!may_move || address.space == Space::Shared) return require_same(registers, address.base, step.lanes);
  for (const int lane : Lanes{step.lanes}) {
    const Shift shift = shifts_.unless_pinned(registers.at(address.base, lane));
    if (may_be_global(address.space, step.row(address.base)[lane] + address.offset)) {
      address_shifts_[lane] = shift;
      // Not every op that has an address locates it.
      if (is_opaque(shift))
        steer_by(shift);
      else if (step.op.category != Category::Access)
        shifts_.require_multiple(shift, step.op.category == Category::Compute ? kBulkUnit : sizeof(TensorMap));
    } else {
      require_same(registers, address.base, bit_of(lane));
    }
  }
}

void Exemplar::begin(const Step& step) {
  const Op& op = step.op;
  const Role& role = roles_[step.index];
  RegisterShifts& registers = registers_of(step);
  if (role.rule > Rule::Blend && role.rule < Rule::Shuffle && role.rule != Rule::Clock)
    return carry_shifts(step, role.rule, shifts_, registers);
  // Lanes that meet from different instructions bring their operands in scratch registers.
  is_lost_ |= role.rule == Rule::Unfollowed || &op != &step.machine.program.ops[step.index];
  data_ = role.rule == Rule::Clock ? kMixed : kSame;
  for (std::size_t input = 0; input < op.in.size(); ++input) {
    if (!role.is_data(input)) {
      require_same(registers, op.in[input], step.lanes);
    } else if (role.rule != Rule::TensorCopy) {
      data_ = blend(data_, registers.blended(op.in[input], step.lanes));
    }
  }
  if (role.rule == Rule::Shuffle && registers.is_uniform(op.in[0]) && step.lanes == kAllLanes)
    data_ = registers.at(op.in[0], 0);
  if (op.addresses.empty()) return;
  address_shifts_.fill(kSame);
  // Of the addresses of a copy, only the one that is sure to be global may move.
  for (const AddressOperand& address : op.addresses) {
    take_address(step, address,
                 op.addresses.size() == 1 || address.space == Space::Global ||
                     (role.rule == Rule::TensorCopy && &address == op.addresses.data()));
  }
}

void Exemplar::end(const Step& step) {
  const Rule rule = roles_[step.index].rule;
  if (rule > Rule::Blend && rule < Rule::Shuffle && rule != Rule::Clock) return;
  RegisterShifts& registers = registers_of(step);
  // A wgmma adds to its results.
  for (const Slot slot : step.op.out) {
    const Shift old = step.op.category == Category::Wgmma ? registers.blended(slot, step.lanes) : kSame;
    registers.set(slot, step.lanes, old == kSame ? data_ : blend(old, data_));
  }
  if (rule == Rule::Shuffle) registers.set(step.op.out[1], step.lanes, kSame);
}

void Exemplar::located(int lane, std::uint64_t offset, std::uint64_t bytes, std::uint64_t region_bytes,
                       std::uint32_t alignment) {
  const Shift shift = address_shifts_[lane];
  if (shift < kFirstAmount) return;
  shifts_.require_between(shift, -Shifts::Exact{offset}, region_bytes - offset - bytes);
  // What locates bytes with no alignment, as wmma does, checks its own.
  constexpr std::uint32_t kWidestAlignment = 32;
  shifts_.require_multiple(shift, alignment == 1 && bytes > 1 ? kWidestAlignment : alignment);
}

// Along a dimension in which the box is cut off, it must stay where it is.
void Exemplar::opened_box(const Step& step, Mask lanes, const TensorMap& map, Place map_place,
                          std::uint32_t element_bytes) {
  is_lost_ |= contents_of(map_place) != kSame || is_opaque(address_shifts_[first_lane(lanes)]);
  const int lane = first_lane(lanes);
  map_shift_ = address_shifts_[lane];
  for (const int other : Lanes{lanes}) tie(map_shift_, address_shifts_[other]);
  // A map that moves is the same map only if each cluster makes its own.
  const auto made = footprint_index_.find({region_of(map_place), map_shift_, kWrites});
  if (made == footprint_index_.end() || !made->second->holds(map_place, sizeof(TensorMap))) shifts_.pin(map_shift_);
  const RegisterShifts& registers = registers_of(step);
  Shift moved = kSame;
  for (int dimension = 0; dimension <= map.rank_less_one; ++dimension) {
    const Shift shift = registers.at(step.op.in[dimension], lane);
    for (const int other : Lanes{lanes}) tie(shift, registers.at(step.op.in[dimension], other));
    is_lost_ |= is_opaque(shift);
    if (is_lost_) return;
    const std::int64_t corner = static_cast<std::int32_t>(step.in(dimension)[lane]);
    const std::int64_t size = std::min<std::int64_t>(map.sizes[dimension], std::numeric_limits<std::int32_t>::max());
    const std::int64_t room = size - corner - map.box[dimension];
    corner < 0 || room < 0 ? shifts_.pin(shift) : shifts_.require_between(shift, -corner, room);
    const auto stride = static_cast<std::int64_t>(dimension == 0 ? element_bytes : map.strides[dimension - 1]);
    moved = shifts_.sum(shift, stride, moved);
    if (dimension == 0) shifts_.require_multiple(moved, kBulkUnit);
  }
  for (const int each : Lanes{lanes}) address_shifts_[each] = moved;
}

Shift& Exemplar::contents_of(Place place) {
  if (!is_global(place)) return is_shared(place) ? shared_contents_ : local_contents_;
  if (region_of(place) >= global_contents_.size()) global_contents_.resize(region_of(place) + 1);
  return global_contents_[region_of(place)];
}

Footprint& Exemplar::footprint_of(std::size_t region, Shift shift, Manner manner) {
  const Footprint* last = last_footprint_;
  if (last == nullptr || last->region != region || last->shift != shift || last->manner != manner) {
    Footprint*& found = footprint_index_[{region, shift, manner}];
    if (found == nullptr) found = &footprints_.emplace_back(Footprint{region, shift, manner});
    last_footprint_ = found;
  }
  return *last_footprint_;
}

void Exemplar::accessed(const Step& step, Mask lanes, const MemoryAccess& access, Place place, std::uint32_t bytes) {
  const bool is_map = access.proxy == Proxy::TensorMap;
  const Shift shift = !is_global(place) ? kSame : is_map ? map_shift_ : address_shifts_[first_lane(lanes)];
  Shift& contents = contents_of(place);
  if (access.reads) data_ = blend(blend(data_, contents), shift == kSame ? kSame : kLoaded);
  if (is_global(place)) {
    // Lanes that make one access together must go on doing so.
    for (const int lane : Lanes{is_map ? 0 : lanes & (lanes - 1)}) tie(shift, address_shifts_[lane]);
    const std::size_t region = region_of(place);
    // An address that rests on a guess stands for its whole array.
    if (is_opaque(shift) || step.other_address_tag != 0) {
      steer_by(kLoaded);
      footprint_of(region, kLoaded, manner_of(access)).add(region_base(region), kLargestRegion);
    } else {
      footprint_of(region, shift, manner_of(access)).add(place, bytes);
    }
    // Contents that were given are not ours to repeat.
    if (access.reads && shift != kSame && is_given_at(step.machine.memory, place)) may_follow_guesses_ = false;
    if (access.reads && access.order != Order::Weak) data_ = kMixed;
  }
  if (!access.writes) return;
  contents = blend(contents, data_);
  stores_mixed_values_ |= contents == kMixed;
  // Two such values may be equal only here.
  is_lost_ |= contents == kMixed && access.repeats_value && step.machine.traces && place < kLocalPlaces;
}

void Exemplar::finish(bool traces) {
  warps_.clear();
  for (Footprint& footprint : footprints_) footprint.tidy();
  // Two loads of one word give values that are equal by construction, so they must stay loads of one word.
  for (auto one = footprints_.begin(); (traces || follows_guesses_) && one != footprints_.end(); ++one) {
    for (auto other = footprints_.begin(); other != one; ++other) {
      if (one->region == other->region && one->shift != other->shift && !is_opaque(one->shift) &&
          !is_opaque(other->shift) && one->meets(*other))
        tie(one->shift, other->shift);
    }
  }
}

}  // namespace fenceline::interpreter

// Loads, stores, atomics and fences. An mbarrier is a location that counts its arrivals and copies.
#include <algorithm>
#include <bit>
#include <ranges>

#include "analysis/host/machine.h"
#include "litmus/perform.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Op;
using litmus::Order;

// The value of an mbarrier.
struct PhaseCounts {
  std::int32_t arrivals = 0;
  std::int16_t awaited_copies = 0;
  std::int16_t parity = 0;
};

constexpr litmus::Value kMostAwaitedCopies = 10'000;  // no test has enough to undo so many

}  // namespace

std::vector<Move> Machine::moves_of(int thread) const {
  const litmus::Instruction& instruction = at(test(), site_of(thread));
  if (instruction.programmatic) return {{thread, kOverlapping}, {thread, kAfterPrerequisite}};
  if (must_leave_open(thread)) return {{thread, 0, Move::Kind::LeaveOpen}};
  return choices_for(step_of(thread));
}

std::vector<Move> Machine::choices_for(const Step& step) const {
  const Words words = layout_->words_of(step.site, step.element);
  if (words.empty()) return {{step.site.thread}};
  return choices_between(step, oldest_turn(step, words), latest(words.front()));
}

// A weak access has no choice: unless it races, and is reported, the newest write is the only one that it can see.
std::vector<Move> Machine::choices_between(const Step& step, int oldest, int newest) const {
  const litmus::Instruction& instruction = at(test(), step.site);
  const int thread = step.site.thread;
  const int first = layout_->words_of(step.site, step.element).front();
  const bool waits = instruction.op == Op::MbarrierWait;
  const bool chooses = is_access(instruction.op) ? instruction.order != Order::Weak &&
                                                       !threads_[thread].spin.must_read_newest(step.site.index)
                                                 : instruction.op == Op::ReduceAsync;
  if (!waits && !chooses) return {{thread, newest}};
  std::vector<Move> moves;
  for (int position = oldest; position <= newest; ++position) {
    const bool leaves_room = position == latest(first) || !memory_[first][position + 1].atomic;
    if (waits ? ends_phase_wait(thread, position) : instruction.op == Op::Load || leaves_room)
      moves.push_back({thread, position});
  }
  return moves;
}

// A write that is hidden in one word is hidden in all (ISA 8.10.3).
int Machine::oldest_turn(const Step& step, const Words& words) const {
  int oldest = 0;
  for (const int word : words) {
    const auto visible = static_cast<int>(engine_.oldest_visible_turn(step.actor, place_of(word)));
    oldest = std::max(oldest, turn_in(words.front(), word, visible));
  }
  return oldest;
}

std::optional<int> Machine::turn_of(int word, std::uint64_t name) const {
  const auto write = std::ranges::find(memory_[word], name, &Write::name);
  return write == memory_[word].end() ? std::nullopt : std::optional<int>(write - memory_[word].begin());
}

// Where `word` has the newest write that it shares with `known_word`, up to this position of that one.
int Machine::turn_in(int word, int known_word, int position) const {
  if (word == known_word) return position;
  for (; position > 0; --position) {
    if (const auto same = turn_of(word, memory_[known_word][position].name)) return *same;
  }
  return 0;
}

// An access chooses its position in its first word. A narrower write to another word is before it, or races with it.
int Machine::turn_or_latest(int word, const Words& words, int position) const {
  const int first = words.front();
  if (word == first) return position;
  for (int next = position + 1; next <= latest(first); ++next) {
    if (const auto same = turn_of(word, memory_[first][next].name)) return *same - 1;
  }
  return latest(word);
}

// A parity names the current phase or the one before, and only that one is complete (ISA, mbarrier.test_wait).
bool Machine::ends_phase_wait(int thread, int position) const {
  const litmus::Instruction& wait = at(test(), site_of(thread));
  const litmus::Value phase = std::bit_cast<PhaseCounts>(memory_[wait.mbarrier][position].value).parity;
  return ((phase ^ value_of(thread, wait.operands.front())) & 1) != 0;
}

// ISA, "Phase Completion of the mbarrier object".
litmus::Value Machine::mbarrier_after(Site site, int mbarrier, int arrivals, litmus::Value copies) {
  auto counts = std::bit_cast<PhaseCounts>(memory_[mbarrier].back().value);
  counts.arrivals += arrivals;
  counts.awaited_copies =
      static_cast<std::int16_t>(std::clamp(counts.awaited_copies + copies, -kMostAwaitedCopies, kMostAwaitedCopies));
  const litmus::Value expected = test().locations[mbarrier].initial;
  if (counts.arrivals > expected && !cut_off_) faults_.surplus_arrivals.insert(site);
  if (counts.arrivals == expected && counts.awaited_copies == 0)
    counts = {.parity = static_cast<std::int16_t>(counts.parity ^ 1)};
  return std::bit_cast<litmus::Value>(counts);
}

// An mbarrier is atomic whatever the scopes, which only limit what its operations publish.
void Machine::use_mbarrier(const Step& step, int position) {
  const litmus::Instruction& instruction = at(test(), step.site);
  ThreadState& state = threads_[step.site.thread];
  const int mbarrier = instruction.mbarrier;
  const trace::MemoryAccess access{.order = traced(instruction.order), .reach = traced(instruction.scope)};
  state.path.add(step.site.index, memory_[mbarrier][position].name);
  if (instruction.op == Op::MbarrierWait) {
    if (position != latest(mbarrier)) state.spin.note_stale_read();
    trace::MemoryAccess read = access;
    read.reads = true;
    read.scope = trace::Scope::Sys;
    return tell(step.actor, read, {mbarrier}, position);
  }
  const litmus::Value before = memory_[mbarrier].back().value;
  const litmus::Value copies = instruction.op == Op::MbarrierArrive
                                   ? 0
                                   : litmus::truncated(value_of(step.site.thread, instruction.operands.front()), 4);
  update_mbarrier(step.actor, access, mbarrier, instruction.op == Op::MbarrierExpectTx ? 0 : 1, copies, state.path);
  if (memory_[mbarrier].back().value != before) state.spin.note_own_effect();
}

litmus::Contents Machine::contents_at(const Words& words, int position) const {
  litmus::Contents contents{};
  for (const int word : words) {
    const Word& part = layout_->words()[word];
    litmus::Value& half = contents[part.offset / 8];
    half = litmus::with_bytes_at(half, part.offset % 8, part.bytes,
                                 memory_[word][turn_or_latest(word, words, position)].value);
  }
  return contents;
}

// Sets the results of one element, and leaves in `contents` what is there afterwards.
void Machine::perform(const Step& step, litmus::Contents& contents) {
  const litmus::Instruction& access = at(test(), step.site);
  std::vector<litmus::Value> operands;
  for (const litmus::Operand& operand : access.operands) operands.push_back(value_of(step.site.thread, operand));
  const litmus::Parts parts = litmus::perform(access, contents, operands);
  for (int part = 0; const int result : litmus::results_of(access)) {
    if (access.elements == 1 || part == step.element) threads_[step.site.thread].registers[result] = parts[part];
    ++part;
  }
}

// It still takes a turn, with what it read (ISA, atom).
bool Machine::is_failed_swap(Site site, const litmus::Contents& contents) const {
  const litmus::Instruction& swap = at(test(), site);
  if (swap.op != Op::Atomic || swap.operation != litmus::Operator::Cas) return false;
  const int bytes = litmus::part_bytes(swap);
  const litmus::Value low = litmus::bytes_at(contents[swap.offset / 8], swap.offset % 8, bytes);
  return litmus::truncated(low ^ value_of(site.thread, swap.operands[0]), bytes) != 0 ||
         (swap.bytes == 16 && contents[1] != value_of(site.thread, swap.operands[1]));
}

// With `is_fenced`, it stands for an acquiring fence that its thread has passed too.
void Machine::access(const Step& step, int position, bool is_fenced) {
  const litmus::Instruction& instruction = at(test(), step.site);
  ThreadState& state = threads_[step.site.thread];
  const Words words = layout_->words_of(step.site, step.element);
  const litmus::Contents before = contents_at(words, position);
  const bool takes_turn = instruction.op != Op::Load;
  const bool is_alias = instruction.location != layout_->words()[words.front()].location;
  trace::MemoryAccess access{.reads = instruction.result != litmus::kNone,
                             .writes = takes_turn && !is_failed_swap(step.site, before),
                             .order = traced(instruction.order),
                             .scope = traced(instruction.scope),
                             .element_bytes = static_cast<std::uint8_t>(instruction.bytes),
                             .is_atomic = is_update(instruction.op),
                             .alias = static_cast<std::uint8_t>(is_alias ? instruction.location + 1 : 0)};
  if (instruction.elements > 1 && releases(instruction.order)) access.vector_began = state.vector_began;
  if (is_fenced) access.order = releases(access.order) ? trace::Order::AcqRel : trace::Order::Acquire;
  tell(step.actor, access, words, position);
  state.path.add(step.site.index);
  for (const int word : words) {
    if (instruction.op != Op::Store) state.path.add(memory_[word][turn_or_latest(word, words, position)].name);
  }
  if (position != latest(words.front())) state.spin.note_stale_read();
  litmus::Contents after = before;
  perform(step, after);
  if (!takes_turn) return;
  if (commit(words, position, after, {.name = state.path.value(), .atomic = access.is_atomic}))
    state.spin.note_own_effect();
}

void Machine::fence(int thread, const litmus::Instruction& instruction) {
  const trace::Actor actor = next_step_of(thread);
  if (instruction.op == Op::Fence) engine_.fenced(actor, trace::Fence::Memory, 0);
  if (instruction.proxy == litmus::Proxy::Alias) engine_.fenced(actor, trace::Fence::Alias, 0);
  if (instruction.proxy == litmus::Proxy::Async && layout_->is_fencing(site_of(thread)))
    engine_.fenced(actor, trace::Fence::AsyncProxy, 0);
  if (instruction.order != Order::Sc) return;
  Digest& path = threads_[thread].path;
  for (int other = 0; other < std::ssize(threads_); ++other) {
    if (layout_->within(traced(instruction.scope), thread, other)) path.add(threads_[other].last_sc_fence);
  }
  threads_[thread].last_sc_fence = path.value();
}

// To the checker a handle is a location after the test's own: a bind writes it, and a launch reads it.
void Machine::touch_handle(int thread, const litmus::Instruction& instruction) {
  const int location = static_cast<int>(test().locations.size()) + instruction.handle;
  const bool binds = instruction.op == Op::HandleBind;
  Digest& path = threads_[thread].path;
  tell(next_step_of(thread), {.reads = !binds, .writes = binds}, {location}, latest(location));
  path.add(threads_[thread].next, memory_[location].back().name);
  if (binds) memory_[location].push_back({instruction.stream, path.value()});
}

int Machine::stream_of(const litmus::Instruction& instruction) const {
  if (instruction.handle == litmus::kNone) return instruction.stream;
  return memory_[test().locations.size() + instruction.handle].back().value;
}

// These two take a whole location of 32 bits, as a copy does.
litmus::Value Machine::read_location(const trace::Actor& actor, trace::MemoryAccess access, int location) {
  const Words words = layout_->words_in(location, 0, 4);
  access.reads = true;
  tell(actor, access, words, latest(location));
  return litmus::truncated(contents_at(words, latest(location))[0], 4);
}

void Machine::write_location(const trace::Actor& actor, trace::MemoryAccess access, int location, Write write) {
  const Words words = layout_->words_in(location, 0, 4);
  access.writes = true;
  tell(actor, access, words, latest(location));
  commit(words, latest(location), {write.value}, write);
}

void Machine::tell(const trace::Actor& actor, const trace::MemoryAccess& access, const Words& words, int position) {
  const int location = layout_->words()[words.front()].location;
  const trace::Seat seat = ordering().clocks(actor.warp).seat();
  for (const int word : words) {
    const int turn = turn_or_latest(word, words, position);
    engine_.accessed_at_turn(actor, access, place_of(word), turn);
    touches_.push_back({word, layout_->site_of(actor.op).thread, seat.block, race::channel_of(access.agent, seat.index),
                        actor.time, memory_[word][turn].name, access.writes});
  }
  // What follows an open step at its location should have come after it.
  for (const OpenStep& open : open_) {
    const bool overtakes = open.between && actor.warp == open.step.actor.warp;
    if (open.step.actor.time < actor.time && !overtakes && overlaps(open.step, words) && follows(actor, open))
      rule_out();
  }
  note_conflicts(actor, access.writes, location);
}

void Machine::note_conflicts(const trace::Actor& actor, bool writes, int location) {
  const std::vector<race::Conflict> conflicts = engine_.take_conflicts();
  if (cut_off_ || !layout_->judges(location)) return;
  const Side side{layout_->site_of(actor.op), writes};
  for (const race::Conflict& conflict : conflicts) {
    const race::Event& other = conflict.first.event;
    const bool is_note = conflict.lack == race::Lack::ThreadSyncFence || conflict.lack == race::Lack::PipelineOrder;
    (location >= std::ssize(test().locations) ? faults_.shared_handles
     : is_note                                ? faults_.tolerated
                                              : faults_.races)
        .insert(Conflict::between({layout_->site_of(other.op), other.access.writes}, side, location));
  }
  const auto bound = unallocated_.find(location);
  if (bound != unallocated_.end()) faults_.unallocated.insert(Conflict::between({bound->second, true}, side, location));
}

// `write` gives the name, and `contents` the value. Returns whether that differs from the one that it comes after.
bool Machine::commit(const Words& words, int position, const litmus::Contents& contents, Write write) {
  const bool is_newest = position == latest(words.front());
  bool differs = false;
  // The first word goes last, since it gives the others their turns.
  for (const int word : std::views::reverse(words)) {
    const Word& part = layout_->words()[word];
    const int turn = turn_or_latest(word, words, position);
    write.value = litmus::bytes_at(contents[part.offset / 8], part.offset % 8, part.bytes);
    differs |= write.value != memory_[word][turn].value;
    memory_[word].insert(memory_[word].begin() + turn + 1, write);
  }
  is_overtaken_ |= !open_.empty() && overlaps(open_.front().step, words);
  if (!is_newest || !differs) return differs;
  for (ThreadState& state : threads_) {
    state.spin.note_memory_changed();
    cut_off_ |= state.spin.is_redundant();
  }
  return true;
}

}  // namespace fenceline::host

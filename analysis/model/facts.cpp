#include "analysis/model/facts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/model/budget.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::model {
namespace {

constexpr int kMostThreads = 32;
constexpr int kMostInstructions = 1000;

bool is_jump(const Instruction& instruction) { return litmus::traits_of(instruction.op).jumps; }

// Runs `transfer` backwards over the code until the sets that it maintains stop growing.
template <typename Transfer>
void flow_backwards(const std::vector<Instruction>& code, std::vector<InstructionFacts>& steps,
                    SmallSet InstructionFacts::* set, Transfer transfer) {
  const bool loops = std::ranges::any_of(steps, &InstructionFacts::loop_head);
  for (bool changed = true; changed;) {
    changed = false;
    for (int index = static_cast<int>(code.size()) - 1; index >= 0; --index) {
      SmallSet after = code[index].op == Op::Goto ? SmallSet() : steps[index + 1].*set;
      if (is_jump(code[index])) after |= steps[steps[index].target].*set;
      const SmallSet before = transfer(code[index], after);
      changed = changed || (loops && before != steps[index].*set);
      steps[index].*set = before;
    }
  }
}

// The streams, events and handles that a call reads or changes. Streams that meet the legacy stream count as one.
SmallSet api_footprint(const litmus::Test& test, const Instruction& call) {
  const int streams = static_cast<int>(test.streams.size());
  const int blocking_family = streams;
  const auto resource_of = [&](int stream) {
    return stream != kNone && test.streams[stream].kind == litmus::StreamKind::NonBlocking ? stream : blocking_family;
  };
  SmallSet footprint;
  if (call.event != kNone) footprint.add(streams + 1 + call.event);
  if (call.handle != kNone) footprint.add(streams + 1 + static_cast<int>(test.events.size()) + call.handle);
  if (call.op == Op::DeviceSync) return SmallSet::below(streams + 1);
  if (call.op == Op::HandleBind || call.op == Op::EventSync) return footprint;
  footprint.add(resource_of(call.stream));
  if (call.handle == kNone) return footprint;
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& bind : thread.code) {
      if (bind.op == Op::HandleBind && bind.handle == call.handle) footprint.add(resource_of(bind.stream));
    }
  }
  return footprint;
}

// The physical locations where two operations overlap in part.
SmallSet accessed_in_several_sizes(const litmus::Test& test) {
  std::vector<std::array<int, 16>> size_at_byte(test.locations.size());
  SmallSet mixed;
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& access : thread.code) {
      if (access.location == kNone) continue;
      const int location = litmus::physical_location(test, access.location);
      for (int byte = access.offset; byte < access.offset + litmus::total_bytes(access); ++byte) {
        const int earlier = std::exchange(size_at_byte[location][byte], access.bytes);
        if (earlier != 0 && earlier != access.bytes) mixed.add(location);
      }
    }
  }
  return mixed;
}

void refuse_if_oversized(const litmus::Test& test) {
  const auto limit = [&](std::size_t count, int most, const char* things) {
    if (count > static_cast<std::size_t>(most)) throw TooLarge::with_more_than(test, most, things);
  };
  limit(test.threads.size(), kMostThreads, "threads");
  limit(test.locations.size(), kSetCapacity, "locations");
  limit(test.streams.size() + test.events.size() + test.handles.size(), kSetCapacity - 1,
        "streams, events and handles");
  for (const litmus::Thread& thread : test.threads)
    limit(thread.code.size(), kMostInstructions, "instructions a thread");
}

}  // namespace

bool includes(Scope scope, const Seat& from, const Seat& other) {
  switch (scope) {
    case Scope::None: return false;
    case Scope::Cta: return from.block == other.block;
    case Scope::Cluster: return from.cluster == other.cluster;
    case Scope::Gpu: return from.gpu == other.gpu;
    case Scope::Sys: return true;
  }
  return false;
}

int ThreadFacts::slot_of(int reg) const {
  return static_cast<int>(std::ranges::lower_bound(registers, reg) - registers.begin());
}

TestFacts::TestFacts(const litmus::Test& source, const Rules& model)
    : test(source),
      rules(model),
      observed(litmus::observed_variables(source)),
      has_host(litmus::has_host_thread(source)),
      word_sized(litmus::is_word_sized(source)) {
  refuse_if_oversized(test);
  threads.resize(test.threads.size());
  seat_threads();
  for (int thread = 0; thread < thread_count(); ++thread) {
    number_registers(thread);
    follow_jumps(thread);
    find_future_writes(thread);
    find_live_registers(thread);
  }
  find_always_strong();
  cut_into_cells();
  if (has_host) find_contended_calls();
}

int TestFacts::address_of(int location) const {
  while (test.locations[location].alias_of != kNone && test.locations[location].alias_proxy != Proxy::Generic) {
    location = test.locations[location].alias_of;
  }
  return location;
}

int TestFacts::cell_at(int location, int offset) const {
  int cell = location;
  while (cells[cell].offset < offset) cell = cells[cell].next;
  return cell;
}

int TestFacts::cells_between(int location, int start, int end) const {
  int count = 0;
  for (int cell = location; cell != kNone && cells[cell].offset < end; cell = cells[cell].next) {
    count += cells[cell].offset >= start ? 1 : 0;
  }
  return count;
}

Seat TestFacts::owner_of(int location, int thread) const {
  for (int other = 0; other < thread_count(); ++other) {
    const bool in_cluster = threads[other].seat.cluster == threads[thread].seat.cluster;
    if (in_cluster && test.threads[other].placement.cta == test.locations[location].cta) return threads[other].seat;
  }
  return threads[thread].seat;
}

void TestFacts::seat_threads() {
  // Threads of different kernels share no block, whatever their numbers.
  std::vector<int> kernel(threads.size(), kNone);
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& instruction : thread.code) {
      for (const int launched : instruction.launched) kernel[launched] = instruction.launched.front();
    }
  }
  for (int thread = 0; thread < thread_count(); ++thread) {
    const litmus::Placement& mine = test.threads[thread].placement;
    Seat& seat = threads[thread].seat;
    threads[thread].kernel = kernel[thread];
    seat = {thread, thread, thread, thread};
    for (int other = thread - 1; other >= 0 && !mine.host; --other) {
      const litmus::Placement& theirs = test.threads[other].placement;
      if (theirs.host || theirs.gpu != mine.gpu) continue;
      seat.gpu = other;
      if (kernel[other] != kernel[thread]) continue;
      if (theirs.cta == mine.cta || (mine.cluster != kNone && theirs.cluster == mine.cluster)) {
        seat.cluster = std::min(seat.cluster, threads[other].seat.cluster);
      }
      if (theirs.cta == mine.cta) seat.block = other;
      if (theirs.cta == mine.cta && mine.warp != kNone && theirs.warp == mine.warp) seat.warp = other;
    }
  }
}

void TestFacts::number_registers(int thread) {
  std::vector<int>& registers = threads[thread].registers;
  const auto note = [&](int reg) {
    const auto position = std::ranges::lower_bound(registers, reg);
    if (reg != kNone && (position == registers.end() || *position != reg)) registers.insert(position, reg);
  };
  for (const Instruction& instruction : test.threads[thread].code) {
    note(instruction.result);
    for (const int result : instruction.more_results) note(result);
    note(instruction.address_register);
    for (const litmus::Operand& operand : instruction.operands) note(operand.reg);
  }
  for (const litmus::Variable& variable : observed) {
    if (variable.thread == thread) note(variable.index);
  }
  if (registers.size() > kSetCapacity) throw TooLarge::with_more_than(test, kSetCapacity, "registers a thread");
  threads[thread].first_slot = register_slots;
  register_slots += static_cast<int>(registers.size());
}

void TestFacts::follow_jumps(int thread) {
  const std::vector<Instruction>& code = test.threads[thread].code;
  std::vector<InstructionFacts>& steps = threads[thread].steps;
  steps.resize(code.size() + 1);
  for (int index = 0; index < static_cast<int>(code.size()); ++index) {
    if (!is_jump(code[index])) continue;
    const auto label = std::ranges::find_if(
        code, [&](const Instruction& other) { return other.op == Op::Label && other.label == code[index].label; });
    const int target = static_cast<int>(label - code.begin());
    steps[index].target = target;
    if (target < index) steps[target].loop_head = true;
    for (int inside = target; inside <= index; ++inside) steps[inside].in_loop = true;
  }
}

void TestFacts::find_future_writes(int thread) {
  const auto transfer = [&](const Instruction& instruction, SmallSet written) {
    if (instruction.op == Op::MbarrierWait) return written;
    const auto note = [&](int location) {
      if (location != kNone) written.add(litmus::physical_location(test, location));
    };
    if (litmus::traits_of(instruction.op).writes) note(instruction.location);
    note(instruction.mbarrier);
    for (const litmus::BlockOperands& target : instruction.in_other_blocks) {
      note(target.location);
      note(target.mbarrier);
    }
    return written;
  };
  flow_backwards(test.threads[thread].code, threads[thread].steps, &InstructionFacts::may_write, transfer);
}

// Arithmetic keeps its operands alive only if its result is alive, so a spin that counts its turns for nobody
// is still a plain spin.
void TestFacts::find_live_registers(int thread) {
  ThreadFacts& own = threads[thread];
  if (std::ranges::none_of(own.steps, &InstructionFacts::loop_head)) return;
  for (const litmus::Variable& variable : observed) {
    if (variable.thread == thread) own.steps.back().live.add(own.slot_of(variable.index));
  }
  const auto transfer = [&](const Instruction& instruction, SmallSet live) {
    if (instruction.result != kNone) {
      const int result = own.slot_of(instruction.result);
      if (!live.has(result) && (instruction.op == Op::Move || instruction.op == Op::Arithmetic)) return live;
      for (const int each : litmus::results_of(instruction)) live = live.without(own.slot_of(each));
    }
    for (const litmus::Operand& operand : instruction.operands) {
      if (operand.is_register()) live.add(own.slot_of(operand.reg));
    }
    return live;
  };
  flow_backwards(test.threads[thread].code, own.steps, &InstructionFacts::live, transfer);
}

void TestFacts::find_always_strong() {
  // A scope includes every user of a location if it includes each one, so one pass per user suffices.
  std::vector<SmallSet> users(test.locations.size());
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (const Instruction& instruction : test.threads[thread].code) {
      if (instruction.location != kNone) users[litmus::physical_location(test, instruction.location)].add(thread);
    }
  }
  SmallSet mixed = word_sized ? SmallSet() : accessed_in_several_sizes(test);
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (const Instruction& access : test.threads[thread].code) {
      if (access.source != kNone) mixed.add(litmus::physical_location(test, access.source));
      for (const litmus::BlockOperands& other : access.in_other_blocks) {
        for (const int named : {other.location, other.source}) {
          if (named != kNone) mixed.add(litmus::physical_location(test, named));
        }
      }
      if (access.location == kNone) continue;
      const int location = litmus::physical_location(test, access.location);
      if (!litmus::is_access(access.op) || access.proxy != Proxy::Generic || access.non_coherent ||
          access.location != location) {
        mixed.add(location);
      }
      for (const int user : users[location].without(thread)) {
        if (!includes(access.scope, threads[thread].seat, threads[user].seat)) mixed.add(location);
      }
    }
  }
  always_strong = SmallSet::below(static_cast<int>(test.locations.size())) - mixed;
}

// Only morally strong accesses are single-copy atomic (ISA 8.10.3). Our reading: others tear into 32-bit words.
void TestFacts::cut_into_cells() {
  const int count = static_cast<int>(test.locations.size());
  std::vector<SmallSet> cuts(count);
  for (const litmus::Thread& thread : test.threads) {
    for (const Instruction& access : thread.code) {
      for (int edge = 0; access.location != kNone && edge <= access.elements; ++edge) {
        cuts[litmus::physical_location(test, access.location)].add(access.offset + edge * access.bytes);
      }
    }
  }
  for (int location = 0; location < count; ++location) cells.push_back({location, 0, test.locations[location].bytes});
  for (int location = 0; location < count; ++location) {
    const int physical = litmus::physical_location(test, location);
    const int bytes = test.locations[location].bytes;
    int last = location;
    for (int offset = 1; offset < bytes; ++offset) {
      if (!cuts[physical].has(offset) && offset % (always_strong.has(physical) ? 8 : 4) != 0) continue;
      cells[last].bytes = offset - cells[last].offset;
      last = cells[last].next = static_cast<int>(cells.size());
      cells.push_back({location, offset, bytes - offset});
    }
  }
}

void TestFacts::find_contended_calls() {
  std::vector<SmallSet> used(threads.size());
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (const Instruction& call : test.threads[thread].code) {
      if (litmus::is_host_call(call.op)) used[thread] |= api_footprint(test, call);
    }
  }
  for (int thread = 0; thread < thread_count(); ++thread) {
    SmallSet by_others;
    for (const int other : SmallSet::below(thread_count()).without(thread)) by_others |= used[other];
    const std::vector<Instruction>& code = test.threads[thread].code;
    for (std::size_t index = 0; index < code.size(); ++index) {
      threads[thread].steps[index].contended =
          litmus::is_host_call(code[index].op) && api_footprint(test, code[index]).meets(by_others);
    }
  }
}

}  // namespace fenceline::model

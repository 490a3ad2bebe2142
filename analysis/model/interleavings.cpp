#include "analysis/model/interleavings.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

namespace fenceline::model {
namespace {

constexpr std::size_t kMostStateWords = 2'000'000;
constexpr std::size_t kMostStates = 60'000;  // a loop that counts its polls would use them all

// Each thread's next instruction, then the registers, then memory.
using MachineState = std::vector<Value>;

struct Transition {
  int from = 0;
  int thread = 0;
};

class StateGraph {
 public:
  explicit StateGraph(const Program& program) : program_(program) {}

  // Returns whether every reachable state was visited.
  bool build() {
    intern(initial_state());
    for (std::size_t from = 0; from < states_.size(); ++from) {
      if (states_.size() > kMostStates || states_.size() * states_.front()->size() > kMostStateWords) return false;
      for (int thread = 0; thread < program_.thread_count(); ++thread) {
        if (has_ended(*states_[from], thread)) continue;
        const int to = intern(after_step(*states_[from], thread));
        incoming_[to].push_back({static_cast<int>(from), thread});
      }
    }
    return true;
  }

  // Keeps the states from which each thread that has not ended can take another step, until none drops out.
  bool has_fair_cycle() const {
    std::vector<bool> kept(states_.size());
    for (std::size_t state = 0; state < kept.size(); ++state) {
      for (int thread = 0; thread < program_.thread_count(); ++thread) {
        kept[state] = kept[state] || !has_ended(*states_[state], thread);
      }
    }
    for (std::vector<bool> before; before != kept;) {
      before = kept;
      for (int thread = 0; thread < program_.thread_count(); ++thread) kept = able_to_schedule(kept, thread);
    }
    return std::ranges::count(kept, true) > 0;
  }

 private:
  bool has_ended(const MachineState& state, int thread) const {
    return state[thread] == static_cast<Value>(program_.test.threads[thread].code.size());
  }

  std::size_t register_word(int thread, int reg) const {
    return program_.thread_count() + program_.threads[thread].first_slot + program_.threads[thread].slot_of(reg);
  }

  MachineState initial_state() const {
    MachineState state(program_.thread_count() + program_.register_slots);
    for (int thread = 0; thread < program_.thread_count(); ++thread) {
      for (const auto& [reg, value] : program_.test.threads[thread].initial_registers) {
        if (std::ranges::binary_search(program_.threads[thread].registers, reg))
          state[register_word(thread, reg)] = value;
      }
    }
    for (const litmus::Location& location : program_.test.locations) state.push_back(location.initial);
    return state;
  }

  MachineState after_step(MachineState state, int thread) const {
    const int pc = state[thread]++;
    const Instruction& instruction = program_.test.threads[thread].code[pc];
    std::array<Value, 2> operands = {};
    for (std::size_t index = 0; index < std::min(operands.size(), instruction.operands.size()); ++index) {
      const litmus::Operand& operand = instruction.operands[index];
      operands[index] = operand.is_register() ? state[register_word(thread, operand.reg)] : operand.constant;
    }
    Value result = operands[0];
    if (instruction.location != kNone) {
      Value& word = state[program_.thread_count() + program_.register_slots +
                          litmus::physical_location(program_.test, instruction.location)];
      result = word;
      if (instruction.op == Op::Store) word = operands[0];
      if (instruction.op == Op::Atomic || instruction.op == Op::Reduction) {
        word = litmus::apply(instruction.operation, word, operands[0], operands[1]);
      }
    }
    if (instruction.op == Op::Arithmetic) result = litmus::apply(instruction.operation, operands[0], operands[1]);
    if (instruction.result != kNone) state[register_word(thread, instruction.result)] = result;
    if (instruction.op == Op::Goto ||
        (instruction.op == Op::Branch && litmus::compare(instruction.comparison, operands[0], operands[1]))) {
      state[thread] = program_.threads[thread].steps[pc].target;
    }
    return state;
  }

  int intern(MachineState state) {
    const auto [entry, added] = numbers_.try_emplace(std::move(state), static_cast<int>(states_.size()));
    if (added) {
      states_.push_back(&entry->first);
      incoming_.emplace_back();
    }
    return entry->second;
  }

  std::vector<bool> able_to_schedule(const std::vector<bool>& kept, int thread) const {
    std::vector<bool> able(kept.size());
    std::vector<int> fresh;
    const auto mark = [&](int state) {
      if (!kept[state] || able[state]) return;
      able[state] = true;
      fresh.push_back(state);
    };
    for (int state = 0; state < static_cast<int>(kept.size()); ++state) {
      if (has_ended(*states_[state], thread)) mark(state);
      for (const Transition& transition : incoming_[state]) {
        if (kept[state] && transition.thread == thread) mark(transition.from);
      }
    }
    while (!fresh.empty()) {
      const int state = fresh.back();
      fresh.pop_back();
      for (const Transition& transition : incoming_[state]) mark(transition.from);
    }
    return able;
  }

  const Program& program_;
  std::unordered_map<MachineState, int, boost::hash<MachineState>> numbers_;
  std::vector<const MachineState*> states_;
  std::vector<std::vector<Transition>> incoming_;
};

}  // namespace

std::optional<bool> terminates_when_interleaved(const Program& program) {
  SmallSet used;
  for (const litmus::Thread& thread : program.test.threads) {
    for (const Instruction& instruction : thread.code) {
      if (instruction.op > Op::Goto) return std::nullopt;  // only accesses, fences, arithmetic and jumps
      if (instruction.location != kNone) used.add(litmus::physical_location(program.test, instruction.location));
    }
  }
  StateGraph graph(program);
  if (!graph.build()) return std::nullopt;
  if (graph.has_fair_cycle()) return false;
  if (used.size() <= 1 && (used - program.always_strong).empty()) return true;
  return std::nullopt;
}

}  // namespace fenceline::model

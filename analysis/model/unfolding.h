// Runs a test's threads as far as they can go, turning instructions into events. A read yields a symbol, so a thread
// stops only where it needs a value, a partner or a choice; the search then copies the unfolding for each way on.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/model/execution.h"

namespace fenceline::model {

enum class Progress {
  Unlaunched,
  Running,
  NeedsValue,       // see ThreadState::needed_read
  NeedsChoice,      // of two behaviours that the documents both permit
  NeedsTurn,        // at an API call that other host threads compete with
  NeedsScheduling,  // only where the scheduler is not fair
  Waiting,          // at a barrier, or for queued work
  Spinning,         // went round a loop and changed nothing
  Cut,              // by the loop bound
  Starved,          // by the scheduler, for good
  Done,
};

// The three kinds of asynchronous operation that are committed in groups.
enum class Queue { CpAsync, Bulk, Wgmma };

using TaskSet = SmallSet;

struct ThreadState {
  Progress progress = Progress::Running;
  int pc = 0;
  int last_event = kNone;
  int open_event = kNone;  // made by the current instruction, which has not finished
  Symbol control = kNone;
  int needed_read = kNone;
  int choice = kNone;
  bool has_turn = false;
  bool is_scheduled = false;  // for the current instruction
  bool was_scheduled = false;
  int branches_on_memory = 0;
  int cluster_waits = 0;
  std::array<int, 3> commits = {};  // by Queue
  int kernel = kNone;               // a task
  TaskSet awaited;
  EventSet spin;  // the events of the turn that a Spinning thread repeats
};

// One way for a stopped unfolding to go on, other than choosing what a read reads.
struct Move {
  int thread = kNone;
  int choice = kNone;  // without one, the thread takes its turn
  EventSet quorum;     // or else these arrivals open their barrier
  bool starves = false;
};

class Unfolding {
 public:
  Unfolding(const TestFacts& facts, int loop_bound);

  void advance();
  std::vector<Move> moves() const;
  void make(const Move& move);
  // Whether a write to `location` may yet appear that does not depend on `read`.
  bool may_write_later(int location, int read) const;
  Symbol final_register(litmus::Variable variable) const;

  Execution execution;
  std::vector<ThreadState> threads;
  bool exit_ended_barrier = false;
  std::optional<Race> register_race;  // a wgmma's result was touched before its wait

 private:
  struct LoopVisit {
    Site head;
    int first_event = 0;
    int commits = 0;
    int branches_on_memory = 0;
    int repeats = 0;
    int counted_repeats = 0;  // those that only counted towards a fixed number
    int saved_registers = 0;  // an offset into saved_registers_
  };

  struct BarrierName {
    Op kind = Op::BarrierSync;
    int group = kNone;  // the block, warp or cluster
    Value instance = 0;
    std::optional<Value> id;

    bool operator==(const BarrierName&) const = default;
  };

  struct Arrival {
    BarrierName barrier;
    int round = 0;
    int thread = kNone;
    int event = kNone;
    int publishes = kNone;  // the event up to which the thread's work is released
    int quorum = kNone;
    bool in_quorum = false;
  };

  struct AsyncOperation {
    int thread = kNone;
    Queue queue = Queue::CpAsync;
    int group = 0;
    int read = kNone;
    int end = kNone;
    bool waited = false;
    int result = kNone;      // a wgmma's register, until its value is certain to be there
    Symbol earlier = kNone;  // what that register held
  };

  struct Task {
    int call = kNone;  // an event
    TaskSet after;
    TaskSet overlaps;           // earlier kernels that a programmatic launch need not follow
    int primary = kNone;        // the last of them
    bool starts_early = false;  // before the primary has ended
    Symbol value = kNone;
    int read = kNone;  // these three are events
    int start = kNone;
    int end = kNone;
  };

  // unfolding.cpp. An instruction's function returns whether it finished; if not, it has set the thread's progress.
  const TestFacts& facts() const { return execution.facts(); }
  const Instruction& current(int thread) const;
  bool run(int thread);
  bool step(int thread, const Instruction& instruction);
  bool may_starve_here(int thread) const;
  bool stop(int thread, Progress reason);
  Symbol& register_of(int thread, int reg);
  Symbol operand(int thread, std::size_t index);
  std::optional<Value> demand(int thread, Symbol symbol);
  Symbol address_dependency(int thread);
  Event event_at(Site site, Kind kind, int location = kNone) const;
  Event event_here(int thread, Kind kind, int location = kNone) const;
  int append(const Event& event);

  // unfold_accesses.cpp
  int access_memory(int thread, const Instruction& access);
  int add_word(const Event& whole, Symbol value = kNone);
  Symbol word_read_by(int event);
  void link_to_word(int from, int to, Link kind);

  // unfold_loops.cpp
  bool branch(int thread, const Instruction& instruction);
  bool enter_loop(int thread, bool repeating);
  bool kept_registers(const LoopVisit& visit);
  bool kept_memory(const LoopVisit& visit);

  // unfold_barriers.cpp
  bool block_barrier(int thread, const Instruction& instruction);
  bool cluster_barrier(int thread, const Instruction& instruction);
  void arrive(int thread, const BarrierName& barrier, int quorum);
  int arrivals_of(int thread, const BarrierName& barrier) const;
  bool is_due(int thread, const BarrierName& barrier, int round) const;
  bool pass(int thread, const BarrierName& barrier, int round, bool by_quorum);
  void add_quorum_moves(std::vector<Move>& moves) const;

  // unfold_async.cpp
  int issue(const Event& event);
  int issue_after(int earlier, Event event);
  int issue_word(Event event, Symbol value = kNone);
  int last_event_before_arrivals(int thread) const;
  void copy(int thread, const Instruction& instruction);
  int copy_into(int thread, int read, int location, int mbarrier);
  void complete_on(int thread, int write, int mbarrier);
  void start_wgmma(int thread, const Instruction& instruction);
  bool settle_wgmma_registers(int thread, const Instruction& instruction);
  void deliver_wgmma_result(AsyncOperation& operation);
  bool wait_for_groups(int thread, Queue queue, const Instruction& instruction);
  Event mbarrier_update(int thread, int mbarrier, Value arrivals, Symbol transactions);
  void arrive_after_copies(int thread, const Instruction& instruction);
  void update_mbarrier(int thread, const Instruction& instruction);
  bool wait_for_phase(int thread, const Instruction& instruction);

  // unfold_tcgen05.cpp
  void run_tcgen05(int thread, const Instruction& instruction);
  void issue_tcgen05(int step, const Instruction& instruction, const litmus::BlockOperands& operands);
  void commit_tcgen05(int step, int mbarrier);
  void complete_tcgen05(int thread, bool (*is_covered)(Op), int end);

  // unfold_host.cpp
  bool call_api(int thread, const Instruction& call);
  TaskSet take_effect(int thread, const Instruction& call);
  int stream_slot(int thread, int stream) const;
  litmus::StreamKind kind_of(int slot) const;
  Symbol value_to_write(int thread, const Instruction& call);
  int enqueue(int thread, int slot);
  void launch(int thread, const Instruction& call);
  bool await_tasks(int thread, TaskSet tasks, bool only_staging);
  bool wait_for_primary(int thread);
  bool advance_task(int index);
  Event task_event(int index, Kind kind, int location, const char* role) const;
  void read_source(int index);
  void start_task(int index);
  bool end_kernel(int index);

  int loop_bound_;
  std::vector<Symbol> registers_;
  std::vector<LoopVisit> visits_;
  std::vector<Symbol> saved_registers_;
  std::vector<Arrival> arrivals_;
  std::vector<AsyncOperation> operations_;
  std::vector<Task> tasks_;
  std::vector<TaskSet> queued_;    // by stream slot
  std::vector<TaskSet> recorded_;  // by event
  std::vector<int> bound_;         // a stream for each handle; `per_thread` is that of whoever launches
};

}  // namespace fenceline::model

// One schedule of a test in progress, which it tells to the race engine. Copying it forks the schedule.
//
// A race is a missing edge, so most steps may run in any order that happens-before permits, and run at once. Only
// strong reads, fence.sc and the calls of rival host threads depend on their turn. A strong write need not wait for
// one: it chooses its place in coherence order, and later reads may still pass it over. Once in a
// schedule, a thread may leave reads open and run ahead: see late_reads.h.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/host/exploration.h"
#include "analysis/host/layout.h"
#include "analysis/host/spin_watch.h"
#include "analysis/race/detector.h"
#include "analysis/timeline/timeline.h"
#include "litmus/perform.h"

namespace fenceline::host {

struct Move {
  enum class Kind { Step, LeaveOpen, Close, Land };

  int thread = 0;
  int position = 0;  // the write that an access reads or comes right after, in its first word; or which landing
  Kind kind = Kind::Step;
};

// The positions of a programmatic launch, which may start early but need not (ISA, griddepcontrol).
inline constexpr int kOverlapping = 0;
inline constexpr int kAfterPrerequisite = 1;

class Machine {
 public:
  Machine(const Layout& layout, const Limits& limits, Exploration& found);

  // Takes every step that offers no choice, and returns the choices then open.
  std::vector<Move> run_to_choice();
  void make(Move move);

  // Whether none of the open moves is bound to happen: at most they are waits for a phase that has passed.
  bool may_stay_here(const std::vector<Move>& moves) const;
  bool is_cut_off() const { return cut_off_; }
  std::size_t steps() const { return time_; }
  void report_hang() const;
  std::uint64_t digest() const;

 private:
  // Which rendezvous an instruction takes part in: its family, then its operands.
  using BarrierKey = std::tuple<litmus::Op, litmus::Value, litmus::Value>;

  struct Wait {
    std::vector<int> tasks;
    bool only_until_staged = false;
  };

  struct Write {
    litmus::Value value = 0;
    std::uint64_t name = 0;  // the same in all schedules that lead to it by the same choices
    bool atomic = false;     // nothing may come between it and the write before it
  };

  // What a task of the timeline is to do.
  struct Call {
    Site site;
    litmus::Value value = 0;  // what it writes
  };

  // What an operation in flight has yet to tell its mbarrier.
  struct Landing {
    int index = 0;  // of the instruction
    int mbarrier = 0;
    std::uint64_t name = 0;
    race::Clock brings;
  };

  // An instruction, or one element of a vector, with its place in program order.
  struct Step {
    Site site;
    int element = 0;
    trace::Actor actor;
  };

  // A step that its thread has run ahead of.
  struct OpenStep {
    Step step;
    race::Frontier known;    // to its thread, when it was left open
    bool is_fenced = false;  // the thread has since passed a fence that acquires
    bool holds_back_copies = false;
    bool is_passed_on = false;  // the thread has since released, or fenced a proxy
    // If a write of its thread has overtaken it: the names of the oldest write that it could see, and of that one.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> between;
  };

  // An access to a word, as a frontier knows it.
  struct Touch {
    int word = 0;
    int thread = 0;  // whose instruction it is
    std::uint32_t block = 0;
    race::Channel channel = 0;
    trace::Time time = 0;
    std::uint64_t after = 0;  // the name of the write that it read or came after
    bool writes = false;
  };

  struct ThreadState {
    bool started = false;
    int task = litmus::kNone;  // its kernel
    int next = 0;
    int element = 0;  // of the vector that it stands on
    trace::Time vector_began = 0;
    Registers registers;
    // Its choices so far. With the orders of the writes and of the tasks, they settle all that the engine knows.
    Digest path;
    std::uint64_t last_sc_fence = 0;  // its path until then
    SpinWatch spin;
    std::optional<Wait> wait;  // of a call that has been made
    bool arrived = false;      // at the barrier that it stands on
    std::map<BarrierKey, std::vector<race::Point>> arrivals;
    std::vector<trace::Time> copy_groups;  // when each was committed
    std::vector<trace::Time> bulk_groups;
    std::vector<trace::Time> wgmma_groups;
    std::vector<Landing> landings;
    race::Clock at_last_issue;  // of a tcgen05.mma, cp or shift
    std::size_t cluster_waits = 0;
    std::map<int, trace::Time> awaited_registers;  // the result of each wgmma in flight, and when that began
  };

  // machine.cpp: threads
  const litmus::Test& test() const { return layout_->test(); }
  Site site_of(int thread) const { return {thread, threads_[thread].next}; }
  trace::Actor next_step_of(int thread) { return next_step_of(layout_->seat(thread), site_of(thread)); }
  trace::Actor next_step_of(const trace::Seat& seat, Site site) {
    return {seat.warp, 1, layout_->op_at(site), ++time_};
  }
  // Its time is given when it is taken.
  Step step_of(int thread) const {
    return {
        site_of(thread), threads_[thread].element, {layout_->seat(thread).warp, 1, layout_->op_at(site_of(thread))}};
  }
  Step take_step(int thread);
  race::Ordering& ordering() { return engine_.ordering(); }
  bool has_ended(int thread) const;
  bool can_step(int thread) const;
  bool depends_on_turn(int thread) const;
  std::vector<Move> open_moves() const;
  litmus::Value value_of(int thread, const litmus::Operand& operand) const;
  bool takes_jump(int thread, const litmus::Instruction& instruction) const;
  void jump(int thread, const std::string& label);
  void compute(Site site);
  void give_up(Site site, const char* reason);
  bool execute(Move move, const litmus::Instruction& instruction);

  // machine_memory.cpp: accesses, mbarriers and fences
  std::vector<Move> moves_of(int thread) const;
  std::vector<Move> choices_for(const Step& step) const;
  std::vector<Move> choices_between(const Step& step, int oldest, int newest) const;
  int oldest_turn(const Step& step, const Words& words) const;
  std::optional<int> turn_of(int word, std::uint64_t name) const;
  int turn_in(int word, int known_word, int position) const;
  bool ends_phase_wait(int thread, int position) const;
  litmus::Value mbarrier_after(Site site, int mbarrier, int arrivals, litmus::Value copies);
  void use_mbarrier(const Step& step, int position);
  bool is_failed_swap(Site site, const litmus::Contents& contents) const;
  litmus::Contents contents_at(const Words& words, int position) const;
  void perform(const Step& step, litmus::Contents& contents);
  void access(const Step& step, int position, bool is_fenced = false);
  void fence(int thread, const litmus::Instruction& instruction);
  void touch_handle(int thread, const litmus::Instruction& instruction);
  int stream_of(const litmus::Instruction& instruction) const;
  int latest(int location) const { return static_cast<int>(memory_[location].size()) - 1; }
  int turn_or_latest(int word, const Words& words, int position) const;
  litmus::Value read_location(const trace::Actor& actor, trace::MemoryAccess access, int location);
  void write_location(const trace::Actor& actor, trace::MemoryAccess access, int location, Write write);
  void tell(const trace::Actor& actor, const trace::MemoryAccess& access, const Words& words, int position);
  void note_conflicts(const trace::Actor& actor, bool writes, int location);
  bool commit(const Words& words, int position, const litmus::Contents& contents, Write write);

  // machine_open_steps.cpp: running ahead
  bool is_ahead(int thread) const { return !open_.empty() && open_.front().step.site.thread == thread; }
  bool overlaps(const Step& step, const Words& words) const;
  bool follows(const trace::Actor& actor, const OpenStep& open) const;
  bool may_overtake(const Step& write, const OpenStep& open) const;
  void access_in_order(const Step& step, int position);
  bool needs_open_step(int thread) const;
  bool must_leave_open(int thread) const;
  void leave_open(int thread);
  void note_passing(int thread, const litmus::Instruction& instruction);
  void add_closing_moves(std::vector<Move>& moves) const;
  bool ran_ahead_in_vain(const OpenStep& open);
  void close(Move move);
  void rule_out();

  // machine_block.cpp: barriers and asynchronous copies
  static std::optional<BarrierKey> barrier_key(const litmus::Instruction& instruction);
  std::vector<int> partners(int thread, const BarrierKey& key) const;
  bool is_sure_to_exit_alone(int thread) const;
  bool has_everyone_arrived(int thread) const;
  bool meet(int thread, const litmus::Instruction& instruction);
  void start_copy(Move move, const litmus::Instruction& instruction);
  void copy(const trace::Actor& actor, int destination, int position);
  void multiply(int thread, const litmus::Instruction& instruction);
  void commit_or_wait(int thread, const litmus::Instruction& instruction);

  // machine_landings.cpp: what ends on an mbarrier
  static race::Clock done_by(const trace::Seat& seat, trace::Agent agent, trace::Time time);
  void copy_onto_mbarriers(Move move, const litmus::Instruction& instruction);
  void arrive_after_copies(const Step& step);
  void land(Move move);
  void update_mbarrier(const trace::Actor& actor, trace::MemoryAccess access, int mbarrier, int arrivals,
                       litmus::Value copies, const Digest& name);

  // machine_tcgen05.cpp
  void run_tcgen05(int thread, const litmus::Instruction& instruction);
  void issue_tcgen05(const trace::Actor& actor, const litmus::Instruction& instruction,
                     const litmus::BlockOperands& operands);
  void touch_tmem(const trace::Actor& actor, int location, bool writes);
  void commit_tcgen05(const trace::Actor& actor, int thread, const litmus::Instruction& commit);

  // machine_calls.cpp: the driver
  bool call(Move move, const litmus::Instruction& instruction);
  std::optional<Wait> begin_call(Move move, const litmus::Instruction& instruction);
  int enqueue(Move move, const litmus::Instruction& instruction, std::vector<int> after = {});
  template <typename Access>
  void access_for_task(int task, race::Point over_by, Access access);
  void read_source(int task);
  bool advance_tasks();
  void begin_task(int task);
  bool try_to_end_kernel(int task);

  const Layout* layout_;
  const Limits* limits_;
  Exploration* found_;

  race::Detector engine_{{.staleness = trace::Staleness::Chosen}};
  trace::Time time_ = 0;
  std::uint32_t copy_agents_ = 0;
  std::vector<ThreadState> threads_;
  std::vector<std::vector<Write>> memory_;  // by word, in coherence order
  std::map<int, Site> unallocated_;         // by location: the free before, or else the allocation to come
  timeline::Timeline timeline_;
  std::vector<Call> calls_;     // by task
  std::vector<OpenStep> open_;  // of one thread, which closes them in order
  bool is_overtaken_ = false;   // until the first is, to close it gives a schedule in which it was never open
  bool has_closed_ = false;
  std::vector<Touch> touches_;
  std::optional<Site> late_acquire_;  // what it brought may have been missed below it
  Faults faults_;                     // they count once no step is open
  bool cut_off_ = false;
};

}  // namespace fenceline::host

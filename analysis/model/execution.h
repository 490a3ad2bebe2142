// A candidate execution, whole or in part: events, the order that the program gives them, and what each read reads.
// Events are only ever appended. Initial values have no event; they precede every write in coherence order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/facts.h"
#include "analysis/model/model.h"

namespace fenceline::model {

// An Update is an atomic read-modify-write. A Step (a barrier, a wait, an API call) only carries order.
enum class Kind { Read, Write, Update, Fence, ProxyFence, Step };

// Who performs an event. Only a thread's own events are in its program order (ISA 8.9.1.1).
enum class Agent { Thread, AsyncOperation, StreamTask };

enum class Link {
  ProgramOrder,
  Issue,  // to an asynchronous operation; unlike the others, it does not compose with what follows the operation
  Completion,
  Barrier,
  Api,
  ThreadSync,  // orders only tensor memory: see tensor_memory.h
  Pipeline,
  Synchronizes,
  FenceSc,
  Observation,
  ReadsFrom,
  Coherence,
  FromRead,
  Dependency,
  CallOrder,
  SameOperation,
};

struct Edge {
  int from = kNone;
  int to = kNone;
  Link link = Link::ProgramOrder;
};

// Besides an event, a read's source may be one of these.
inline constexpr int kInitial = -1;
inline constexpr int kUnchosen = -2;

// The index of an Expression in its execution.
using Symbol = int;

// The events of an access are consecutive: this one is number `index` of `count`.
struct Among {
  int index = 0;
  int count = 1;

  EventSet around(int event) const { return EventSet::below(event - index + count) - EventSet::below(event - index); }
};

struct Event {
  Kind kind = Kind::Step;
  Agent agent = Agent::Thread;
  Site site;
  Seat seat;
  Order order = Order::Weak;
  Scope scope = Scope::None;
  Proxy proxy = Proxy::Generic;
  int location = kNone;  // physical
  int cell = kNone;      // of `location`
  int address = kNone;   // the same cell, of the virtual location
  Among in_instruction;
  Among in_operation;
  int issued_at = kNone;  // of a tcgen05 access: the Step that has its place in program order
  bool non_coherent = false;
  bool returns_value = false;
  const char* role = "";  // which part of its instruction this is, where there are several

  Symbol read = kNone;
  Symbol written = kNone;
  Symbol mismatch = kNone;  // of a compare-and-swap: not zero if it fails
  Symbol control = kNone;   // depends on every earlier branch of the thread
  int source = kUnchosen;
  int next_source = kInitial;  // earlier candidates for `source` are tried elsewhere in the search
};

// A value that may not be known yet, because it depends on a read whose source is not chosen.
struct Expression {
  enum class Form { Constant, Read, Apply, Slice, Splice, ExtendSign, Select, Mbarrier, Depending };

  Form form = Form::Constant;
  litmus::Operator operation = litmus::Operator::Add;
  std::array<Symbol, 3> operands = {kNone, kNone, kNone};
  int detail = 0;          // a Read's event; an Mbarrier's arrival count; the offset of a Slice or a Splice
  std::uint8_t bytes = 4;  // of the result
  std::uint8_t spliced_bytes = 0;
  bool is_unsigned = false;
  Value value = 0;
  bool known = false;
  bool evaluating = false;
  bool from_memory = false;
};

// Without a value: the read whose source must be chosen next, or kNone if the value would have to justify itself.
struct Evaluation {
  std::optional<Value> value;
  int needs = kNone;
};

class Execution {
 public:
  explicit Execution(const TestFacts& facts);

  // Returns the new event. Throws TooLarge.
  int add(Event event);
  void link(int from, int to, Link kind);

  Symbol constant(Value value);
  Symbol apply(const Instruction& instruction, Symbol old, Symbol first, Symbol second = kNone);
  Symbol slice(Symbol whole, int offset, int bytes);
  Symbol splice(Symbol whole, int offset, int bytes, Symbol part, int whole_bytes);
  Symbol extend_sign(Symbol value, int bytes);
  Symbol select(Symbol condition, Symbol if_nonzero, Symbol if_zero);
  Symbol update_mbarrier(Symbol old, Symbol arrivals, Symbol transactions, int count);
  // Has the value of `value`, but only once `dependency` is known. Either may be kNone.
  Symbol depending(Symbol value, Symbol dependency);
  // What the next event to be added reads, or the one `later` events after it.
  Symbol next_read(Symbol address, int later = 0);

  Evaluation evaluate(Symbol symbol);
  Value value_of(Symbol symbol) const { return expressions[symbol].value; }  // once evaluated
  Value initial_value(int cell) const;
  Value value_from(int source, int cell) const;
  // The reads that an event's address, value or presence depends on.
  EventSet dependencies(int event) const;

  const TestFacts& facts() const { return *facts_; }
  const Instruction& instruction(int event) const;
  int size() const { return static_cast<int>(events.size()); }
  EventSet all() const { return EventSet::below(size()); }
  EventSet writes_to(int location) const { return at_location[location] & writes; }
  EventSet overlapping(int access) const { return at_cell[events[access].cell]; }
  EventSet instruction_of(int event) const { return events[event].in_instruction.around(event); }
  EventSet operation_of(int event) const { return events[event].in_operation.around(event); }
  EventSet program_order_after(int event) const {
    const Among among = events[event].in_instruction;
    return thread_of(event) - EventSet::below(event - among.index + among.count);
  }
  EventSet program_order_before(int event) const {
    return thread_of(event) & EventSet::below(event - events[event].in_instruction.index);
  }

  std::vector<Event> events;
  std::vector<Expression> expressions;
  std::vector<Edge> edges;  // the issues, and what `fixed_order` was made from
  std::vector<int> calls;   // contended API calls, in the order in which they took effect

  Relation fixed_order;     // transitive: program order, completion, barriers and API synchronization
  Relation morally_strong;  // symmetric
  Relation indivisible;     // that, and atomics of different sizes that would be if they had one size (ISA 8.7.2)

  std::vector<EventSet> in_thread;
  std::vector<EventSet> at_location;
  std::vector<EventSet> at_cell;
  std::vector<EventSet> at_address;
  EventSet reads;
  EventSet writes;
  EventSet fences;
  EventSet sc_fences;
  EventSet proxy_fences;
  EventSet releases;
  EventSet acquires;
  EventSet non_generic;   // accesses through another proxy
  EventSet asynchronous;  // performed by Agent::AsyncOperation
  EventSet in_tmem;       // accesses to tensor memory

 private:
  EventSet thread_of(int event) const {
    return events[event].agent == Agent::Thread ? in_thread[events[event].site.thread] : EventSet();
  }
  void classify(int id);
  void relate_morally_strong(int id);
  Symbol add(Expression expression);
  Evaluation compute(const Expression& expression);

  const TestFacts* facts_;
};

// Both are strong, and each has a scope that includes the other's thread.
bool scopes_include_each_other(const Event& one, const Event& other);

// ISA 8.2.1, for accesses to one cell.
bool overlap_completely(const Event& one, const Event& other);

}  // namespace fenceline::model

// A litmus test. Every index in one that the parser returns is in range.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "litmus/instruction.h"

namespace fenceline::litmus {

enum class Space { Global, Shared, Pinned, Mapped, Pageable, Tmem };

struct Location {
  std::string name;
  Value initial = 0;  // an mbarrier's arrival count; the low half of a b128
  Space space = Space::Global;
  int cta = 0;  // whose shared or tensor memory it is in, on GPU 0
  bool is_mbarrier = false;
  bool sync_memops = false;
  // `name @ PROXY aliases other`: a generic alias is a second virtual address, and any other shares `other`'s.
  int alias_of = kNone;
  Proxy alias_proxy = Proxy::Generic;
  int bytes = 4;  // 1, 2, 4, 8 or 16, and aligned to as many

  bool operator==(const Location&) const = default;
};

// A cta number is unique within its GPU. Without a number, a thread is alone in its warp and a block in its cluster.
struct Placement {
  bool host = false;
  int warp = kNone;
  int cta = 0;
  int cluster = kNone;
  int gpu = 0;

  bool operator==(const Placement&) const = default;
};

struct Thread {
  Placement placement;
  std::map<int, Value> initial_registers;  // the others start at 0
  std::vector<Instruction> code;

  bool operator==(const Thread&) const = default;
};

// `stream a` is NonBlocking and `blocking stream a` Blocking. `default` (Legacy) and `per_thread` need no declaration.
enum class StreamKind { NonBlocking, Blocking, Legacy, PerThread };

struct Stream {
  std::string name;
  StreamKind kind = StreamKind::NonBlocking;

  bool operator==(const Stream&) const = default;
};

// Something with a final value: register `index` of `thread`, or, with no thread, location `index`.
struct Variable {
  int thread = kNone;
  int index = 0;
  int offset = 0;  // 8 for the high half of a b128

  bool is_register() const { return thread != kNone; }
  auto operator<=>(const Variable&) const = default;
};

struct Term {
  std::optional<Variable> variable;
  Value constant = 0;

  bool operator==(const Term&) const = default;
};

struct Predicate {
  enum class Kind { Compare, Not, And, Or };

  Kind kind = Kind::Compare;
  Comparison comparison = Comparison::Eq;
  Term left;
  Term right;
  std::vector<Predicate> parts;

  bool operator==(const Predicate&) const = default;
};

enum class Quantifier { Exists, NotExists, Forall };

struct Test {
  std::string name;
  std::string description;
  std::map<std::string, std::string> info;  // `Key=Value` lines under the name, such as Twin
  std::string file;                         // for messages

  std::vector<Location> locations;
  std::vector<Stream> streams;
  std::vector<std::string> events;
  std::vector<std::string> handles;
  std::vector<Thread> threads;

  std::vector<Variable> shown;      // `locations [...]`
  std::optional<Predicate> filter;  // executions that fail it do not count for the condition
  Quantifier quantifier = Quantifier::Exists;
  Predicate predicate;
};

// The final values of observed_variables(test), in that order.
using Outcome = std::vector<Value>;

// What the condition, the filter and `locations` name: registers by thread and number, then locations.
std::vector<Variable> observed_variables(const Test& test);

// "P1:r0", "x" or "x+8".
std::string name_of(const Test& test, Variable variable);

bool satisfies(const Predicate& predicate, const std::vector<Variable>& variables, const Outcome& outcome);

// The location whose memory an alias names; any other location is its own.
int physical_location(const Test& test, int location);
bool has_alias(const Test& test);

// In the shared or the tensor memory of block `cta`.
inline bool is_in_block(const Location& location) {
  return location.space == Space::Shared || location.space == Space::Tmem;
}

bool has_host_thread(const Test& test);
bool uses_tcgen05(const Test& test);
// Its tcgen05 is .cta_group::2.
bool works_in_a_pair(const Test& test);

}  // namespace fenceline::litmus

// A hazard or a note, in the user's terms. It owns its text, so it outlives the module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"
#include "support/launch_shape.h"

namespace fenceline::diagnose {

enum class Kind {
  // Asynchronous copies
  WaitAfterBarrier,
  MissingWait,
  WrongWaitCount,
  MissingCommit,
  StageRefilled,
  CopyInFlight,
  // Ordinary accesses
  MissingBarrier,
  MissingWarpSync,
  MissingRelease,
  MissingAcquire,
  NarrowScope,
  DataRace,
  // Progress
  DivergentBarrier,
  Deadlock,
  BarrierMisuse,
  NotResident,
  RegisterPool,
  // Hopper
  WrongParity,
  WrongExpectedBytes,
  MbarrierMisuse,
  StageReleasedEarly,
  SourceReused,
  PublishedEarly,
  MissingProxyFence,
  MissingTensorMapFence,
  RegistersInFlight,
  MissingWgmmaFence,
  EarlyExit,
  MissingGridWait,
  // Blackwell
  TensorMemoryMisuse,
  MissingThreadSyncFence,
  CancelMisuse,
  // Host threads and streams
  BufferReused,
  UnfinishedCopy,
  MissingStreamOrder,
  WrongStream,
  OutsideAllocation,
  // Others
  InvalidAccess,
  UnwrittenRead,
  SameValueStores,
};

struct KindInfo {
  Kind kind;
  std::string_view name;  // stable: "wait-after-barrier"
  std::string_view summary;
};

std::span<const KindInfo> all_kinds();
std::string_view to_string(Kind kind);

// An instruction: module.functions[function].instructions[instruction].
struct Site {
  int function = 0;
  int instruction = 0;
  std::string opcode;
  SourcePosition ptx;
  std::vector<SourcePosition> source;  // innermost first, ending in the kernel's own line; empty without .loc
  std::size_t outer_calls = 0;         // of those lines, the ones that only lead to the author's own

  // Where messages point: that source line, or else the PTX line.
  const SourcePosition& position() const { return source.empty() ? ptx : source[source.size() - 1 - outer_calls]; }
  // That position without its folders and column: "k.cu:7".
  std::string brief() const;
};

struct ThreadId {
  Extent block{0, 0, 0};   // %ctaid
  Extent thread{0, 0, 0};  // %tid
  int warp = 0;            // within the block
  int lane = 0;
  bool in_predecessor = false;  // its sites then lie in the predecessor's module
  std::string name;             // of a litmus thread ("P0") or a program's work, which then has no block or lane
  std::string launch;           // which of several that run side by side: "the launch on GPU 1"
};

// One side of a finding. For an asynchronous operation, the thread is the one that issued it.
struct Access {
  Site site;
  ThreadId thread;
  std::string what;  // "load", "store", "atomic", "copy", "bulk copy", "wgmma", "barrier", "exit"...
  bool writes = false;
  bool asynchronous = false;
};

struct Bytes {
  std::string space;   // "shared", "global" or "tensor"
  std::string object;  // the variable or buffer
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Synchronization that bears on a finding.
enum class Role {
  Wait,     // the wait that completes the first access, or else the last one that failed to
  Commit,   // the commit that closes its group
  Barrier,  // the barrier or arrive that should have carried the edge
  Release,  // the strong write through which the first thread signals
  Acquire,  // the strong read or mbarrier wait through which the second thread observes it
  Expect,   // the expect_tx
  Cause,    // the instruction that must change, where that is neither of the two
  Call,     // of a program, on the way to one of the two
  Repair,   // where the repair was put in the trial that it passed
};

struct RelatedSite {
  Role role = Role::Wait;
  Site site;
};

// One change to the synchronization. The checker has not tried it.
struct Edit {
  enum class Action {
    InsertBefore,   // put `ptx` before `site`
    InsertAfter,    // put `ptx` after `site`
    MoveBefore,     // move `site` to just before `target`
    SetOpcode,      // `site` keeps its operands and gets the opcode `ptx`
    SetLastOperand  // the count of a wait_group, or the bytes of an expect_tx, becomes `ptx`
  };

  Action action = Action::InsertBefore;
  Site site;
  std::optional<Site> target;
  std::string ptx;  // to insert: a whole instruction, such as "cp.async.wait_all;"
};

// Whether the hazard was gone, with no new one, when the runs that showed it were made again with the repair.
enum class RepairTrial { Untried, Failed, Passed };

struct Finding {
  Kind kind = Kind::DataRace;
  std::string message;       // one sentence, with positions
  std::string missing_edge;  // "the copy's completion must come before the barrier"
  std::string repair;        // "move the wait above the barrier"

  Access first;                  // the one that ran first; the only one, for some kinds
  std::optional<Access> second;  // the one that is not ordered after it
  std::optional<Bytes> bytes;
  std::vector<RelatedSite> related;
  std::vector<std::vector<Edit>> suggestions;  // alternatives, likeliest first
  std::uint64_t occurrences = 1;               // conflicts that this finding stands for
  int schedule = 0;                            // the first that showed it
  std::string contents;                        // what was tried for the memory that steered that run; empty if none did

  std::vector<std::string> consequences;  // the findings that only follow from this one
  RepairTrial repair_trial = RepairTrial::Untried;

  const Site* related_site(Role role) const;
  // Where a report points: the cause, or else the later access.
  const Site& headline() const;
};

}  // namespace fenceline::diagnose

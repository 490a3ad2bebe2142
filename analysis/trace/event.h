// Agents, accesses and synchronization as plain events. Whatever runs a program, PTX or litmus, tells it in these.
#pragma once

#include <cstdint>

#include "analysis/trace/lanes.h"
#include "analysis/trace/place.h"
#include "analysis/trace/word.h"

namespace fenceline::trace {

enum class Order : std::uint8_t { Weak, Relaxed, Acquire, Release, AcqRel, Sc };
enum class Scope : std::uint8_t { None, Cta, Cluster, Gpu, Sys };

constexpr bool acquires(Order order) { return order == Order::Acquire || order >= Order::AcqRel; }
constexpr bool releases(Order order) { return order >= Order::Release; }

// The number of the step in the whole run, from 1. It is the same for all lanes of the step.
using Time = std::uint32_t;

// Lanes of one warp at one op. Warps and blocks are numbered through the whole run.
struct Actor {
  std::uint32_t warp = 0;
  Mask lanes = 0;
  std::uint32_t op = 0;
  Time time = 0;
};

// Who carries an access out. All but the first are asynchronous, and are named for what completes them.
enum class Agent : std::uint8_t {
  Thread,
  Copy,
  BulkRead,
  BulkWrite,
  Wgmma,
  TensorLoad,   // tcgen05.wait::ld
  TensorStore,  // tcgen05.wait::st
  TensorPipe,   // tcgen05.commit, for mma, cp and shift
  Mbarrier,
};
enum class Proxy : std::uint8_t { Generic, Async, TensorMap };

// What touches tensor memory.
enum class TensorOp : std::uint8_t {
  None,
  Mma,
  Copy,
  NarrowCopy,  // .4x256b
  Shift,
  Load,
  Store,
  Alloc,
  Dealloc,
  PeerDealloc,  // changes nothing, but must follow every access
};

struct MemoryAccess {
  bool reads = false;   // a reduction only writes
  bool writes = false;  // a compare-and-swap that fails does not, so it conflicts only with writes
  Order order = Order::Weak;
  Scope scope = Scope::None;
  std::uint8_t element_bytes = 0;  // of a strong access
  Agent agent = Agent::Thread;
  Proxy proxy = Proxy::Generic;
  bool is_atomic = false;
  bool is_packed = false;      // each element is a pair of halves (PTX ISA 8.2.5)
  bool whole_warp = false;     // done for all lanes at once, as ldmatrix is
  bool repeats_value = false;  // a store of what was there; by construction, if the run traces
  bool non_coherent = false;   // ld.global.nc
  Scope reach = Scope::Sys;    // limits what it releases and acquires, though not with whom it is atomic
  std::uint8_t alias = 0;      // which of the virtual addresses of its bytes it uses
  Place mbarrier = 0;          // for Agent::Mbarrier
  Time vector_began = 0;       // for an element of a vector store, none of which precedes another (PTX ISA 8.2.4)
  Tag address_tag = 0;         // the guessed contents that its address rests on
  TensorOp tensor_op = TensorOp::None;
  bool implies_lanes = false;     // its address names the first warp's lanes of tensor memory, and means its own
  std::uint32_t accumulator = 0;  // of an mma: equal for two that have one accumulator and one shape
};

enum class Fence : std::uint8_t {
  Memory,
  MbarrierInit,
  AsyncProxy,
  AsyncProxyBlock,  // .shared::cta
  AsyncProxyShared,
  AsyncProxyGlobal,
  Alias,
  TensorMapRelease,
  TensorMapAcquire,
  BeforeThreadSync,
  AfterThreadSync,
  RestrictedRelease,  // .sync_restrict::shared::cta
  RestrictedAcquire,  // .sync_restrict::shared::cluster
};

enum class MbarrierEvent : std::uint8_t {
  Initialized,
  Invalidated,
  Arrived,
  Touched,        // a failed wait, an expect_tx, or the start of an operation that will signal it
  CopiesArrived,  // the deferred part of cp.async.mbarrier.arrive; the actor is the one that issued it
  Passed,         // a successful wait
  Committed,      // tcgen05.commit, by one lane
  CommitArrived,  // its deferred part; the actor is the same
};

// A block's barriers are 0 to 15.
inline constexpr int kClusterBarrier = 16;

// Which of the values that a strong read may return it does return.
enum class Staleness : std::uint8_t {
  Never,
  Always,
  Random,
  // Each access names its turn in coherence order, and the trace is one of a search through all such choices and all
  // orders of fence.sc.
  Chosen,
};

}  // namespace fenceline::trace

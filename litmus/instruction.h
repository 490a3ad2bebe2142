// One cell of a litmus test. Fields that an operation does not use keep their defaults.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fenceline::litmus {

// A value of up to 64 bits. One of 32 bits is kept sign-extended, and a narrower one zero-extended. Arithmetic wraps.
using Value = std::int64_t;

// An index or number that is absent.
inline constexpr int kNone = -1;

enum class Order { Weak, Relaxed, Acquire, Release, AcqRel, Sc };
enum class Scope { None, Cta, Cluster, Gpu, Sys };                       // narrowest first; None goes with Order::Weak
enum class Proxy { Generic, Texture, Surface, Constant, Async, Alias };  // Alias names a fence only
enum class Operator { Add, Sub, Mul, Div, And, Or, Xor, Min, Max, Inc, Dec, Exch, Cas };
enum class Comparison { Eq, Ne, Lt, Le, Gt, Ge };
enum class Cache { None, Ca, Cg, Cs, Lu, Cv, Wb, Wt };
enum class Eviction { None, Normal, Unchanged, First, Last, NoAllocate };  // .L1::evict_normal and so on
enum class Prefetch { None, Bytes64, Bytes128, Bytes256 };                 // .L2::64B and so on

enum class FencedSpace { All, Global, SharedCta, SharedCluster };  // fence.proxy.async.global and so on

// In the comments, x and y are `location` and `source`, m is `mbarrier`, r is `result`, and a, b, c are `operands`.
// Their order means nothing: see traits.h.
enum class Op {
  Load,        // ld.ORDER[.SCOPE] r, x      (tld, suld and cold set `proxy`)
  Store,       // st.ORDER[.SCOPE] x, a      (sust)
  Atomic,      // atom.ORDER.SCOPE.OP r, x, a   (suatom); cas compares with a and writes b
  Reduction,   // red.ORDER.SCOPE.OP x, a    (sured)
  Fence,       // fence.ORDER.SCOPE          (.acquire, .release, .acq_rel or .sc)
  ProxyFence,  // fence.proxy.PROXY
  Move,        // ld r, a
  Arithmetic,  // OP r, a, b
  Label,       // LABEL:
  Branch,      // bCOMPARISON a, b, LABEL
  Goto,        // goto LABEL

  BarrierSync,    // bar.cta.sync a[, b[, c]]: instance a, barrier id b, quorum c
  BarrierArrive,  // bar.cta.arrive, likewise
  WarpSync,       // bar.warp.sync
  ClusterArrive,  // barrier.cluster.arrive[.relaxed]   (Release unless told)
  ClusterWait,    // barrier.cluster.wait               (Acquire)

  CpAsync,           // cp.async x, y
  CpAsyncCommit,     // cp.async.commit_group
  CpAsyncWaitGroup,  // cp.async.wait_group a
  CpAsyncWaitAll,    // cp.async.wait_all
  CpAsyncArrive,     // cp.async.mbarrier.arrive[.noinc] m

  MbarrierArrive,          // mbarrier.arrive[.ORDER.SCOPE] m                (Release, Cta unless told)
  MbarrierArriveExpectTx,  // mbarrier.arrive.expect_tx[.ORDER.SCOPE] m, a   (a counts copies)
  MbarrierExpectTx,        // mbarrier.expect_tx[.relaxed.SCOPE] m, a
  MbarrierWait,            // mbarrier.wait[.ORDER.SCOPE] m, a               (a is a parity; Acquire, Cta unless told)

  BulkCopy,       // cp.async.bulk[.tensor][.multicast] x, y[, m[, x2, m2]...]: m when x is shared
  BulkReduce,     // cp.reduce.async.bulk.OP x, y[, m]
  BulkCommit,     // cp.async.bulk.commit_group
  BulkWaitGroup,  // cp.async.bulk.wait_group[.read] a

  StoreAsync,   // st.async x, a, m       (Weak; x and m are in one block of the cluster)
  ReduceAsync,  // red.async.OP x, a, m   (Relaxed, Cluster; x and m are in another block)

  Wgmma,           // wgmma r, x
  WgmmaCommit,     // wgmma.commit_group
  WgmmaWaitGroup,  // wgmma.wait_group a

  TmemLoad,         // tcgen05.ld r, x      (x is in tensor memory, here and below)
  TmemStore,        // tcgen05.st x, a
  TmemCopy,         // tcgen05.cp[.4x256b] x, y; with .cta_group::2, this and the next two name the peer's operands too
  TmemMma,          // tcgen05.mma x, y: adds y, which is in shared or tensor memory, to x
  TmemShift,        // tcgen05.shift x: rewrites x, whose rows are all alike
  TmemWaitLoad,     // tcgen05.wait::ld
  TmemWaitStore,    // tcgen05.wait::st
  TmemCommit,       // tcgen05.commit[.multicast] m[, m2]...
  TmemFenceBefore,  // tcgen05.fence::before_thread_sync
  TmemFenceAfter,   // tcgen05.fence::after_thread_sync

  LaunchDependents,  // griddepcontrol.launch_dependents
  GridWait,          // griddepcontrol.wait

  // Host threads only. They may also load, store, fence, use atomics at .sys scope, compute and branch.
  Launch,       // launch[.programmatic] P1[, P2]..., STREAM or HANDLE: the threads form one kernel
  Memcpy,       // memcpy x, y
  MemcpyAsync,  // memcpy.async x, y, STREAM
  Memset,       // memset x, a
  MemsetAsync,  // memset.async x, a, STREAM
  MallocAsync,  // malloc.async x, STREAM
  FreeAsync,    // free.async x, STREAM
  StreamSync,   // stream.sync STREAM
  StreamWait,   // stream.wait STREAM, EVENT
  EventRecord,  // event.record EVENT, STREAM
  EventSync,    // event.sync EVENT
  DeviceSync,   // device.sync
  HandleBind,   // handle.bind HANDLE, STREAM
};

// The register rN, or a constant.
struct Operand {
  int reg = kNone;
  Value constant = 0;

  static Operand of_register(int number) { return {.reg = number}; }
  static Operand of_constant(Value value) { return {.constant = value}; }
  bool is_register() const { return reg != kNone; }
  bool operator==(const Operand&) const = default;
};

// An instruction's operands in one block. A multicast or an operation of a pair has them in several.
struct BlockOperands {
  int location = kNone;
  int mbarrier = kNone;
  int source = kNone;

  bool operator==(const BlockOperands&) const = default;
};

// Where an instruction stood in its file. It is no part of a test's identity.
struct Cell {
  int line = 0;
  int column = 0;

  bool operator==(const Cell& /*other*/) const { return true; }
};

struct Instruction {
  Op op = Op::Label;
  Order order = Order::Weak;
  Scope scope = Scope::None;
  Proxy proxy = Proxy::Generic;  // Async for bulk copies, wgmma, and tcgen05.cp and .mma
  Operator operation = Operator::Add;
  Comparison comparison = Comparison::Eq;

  int result = kNone;    // a register number
  int location = kNone;  // these three index Test::locations
  int source = kNone;
  int mbarrier = kNone;
  // `x[rN]`, an address dependency: the access goes to x whatever rN holds, but its address is computed from rN.
  int address_register = kNone;
  std::vector<Operand> operands;
  std::string label;

  bool no_increment = false;  // .noinc
  bool read_only = false;     // wait_group.read
  bool suspends = false;      // mbarrier.wait.try, which polls with try_wait and not test_wait
  bool tensor = false;        // the global side goes through a tensor map
  bool programmatic = false;  // a programmatic dependent launch
  bool in_pair = false;       // .cta_group::2
  bool narrow = false;        // tcgen05.cp.4x256b
  std::vector<BlockOperands> in_other_blocks;

  int stream = kNone;  // these index Test::streams, events, handles and threads
  int event = kNone;
  int handle = kNone;
  std::vector<int> launched;

  // A vector is one operation for each element; a .b128 is one operation, whose value is written as two halves. Each
  // part has a result or an operand of its own, and a .b128 cas has the two to compare with first. See sizes.h.
  int bytes = 4;                  // of one element; 4 or 8 for a move, arithmetic or a branch
  int elements = 1;               // 2 for .v2, 4 for .v4
  int offset = 0;                 // in bytes, into `location`
  std::vector<int> more_results;  // after `result`
  bool sign_extends = false;      // ld.s8, ld.s16
  bool is_unsigned = false;       // set only on min, max, div and the branches that order their operands

  bool is_volatile = false;     // Relaxed, Sys
  bool mmio = false;            // Relaxed, Sys
  bool non_coherent = false;    // ld.global.nc; Weak
  bool cluster_window = false;  // .shared::cluster on the thread's own block, where .shared::cta would do
  Cache cache = Cache::None;    // Weak; also cp.async.ca and .cg
  Eviction eviction = Eviction::None;
  Prefetch prefetch = Prefetch::None;
  FencedSpace fenced_space = FencedSpace::All;

  Cell cell;

  bool operator==(const Instruction&) const = default;
};

// Those that it names first, and then the others.
std::vector<BlockOperands> operands_by_block(const Instruction& instruction);

// Changes the order and scope, and removes the qualifiers that PTX does not allow with the new ones.
void set_order(Instruction& instruction, Order order, Scope scope);

// The low bytes of a value, extended as Value says.
Value truncated(Value value, int bytes);

// What a register holds once `load` has read these bits into it.
Value loaded(const Instruction& load, Value bits);

// What `operation` makes of `old` (the left operand, or the word in memory), in at most 8 bytes. Only Cas uses
// `second`. Inc and Dec are always unsigned; a division by zero gives -1.
Value apply(Operator operation, Value old, Value first, Value second = 0, int bytes = 4, bool is_unsigned = false);
// With the instruction's operation and type.
Value apply(const Instruction& instruction, Value old, Value first, Value second = 0);

// Signed.
bool compare(Comparison comparison, Value left, Value right);
// With the branch's comparison and type.
bool compare(const Instruction& branch, Value left, Value right);

}  // namespace fenceline::litmus

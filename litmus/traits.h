// What each kind of instruction does. Ask here, never by comparing one Op with another.
#pragma once

#include <algorithm>

#include "litmus/instruction.h"

namespace fenceline::litmus {

enum class Group {
  Access,    // ld, st, atom, red
  Fence,     // memory and proxy fences
  Local,     // registers, labels and jumps
  Barrier,   // of a warp, block or cluster
  CpAsync,   // the copy, its groups and its arrival
  Mbarrier,  // arrive, expect_tx, wait
  Bulk,      // bulk copies and their groups
  Remote,    // st.async, red.async
  Wgmma,
  Tcgen05,
  Grid,      // griddepcontrol
  HostCall,  // the CUDA API
};

struct Traits {
  int identity = 0;  // what a test's hash knows the Op by; never reused or changed
  Group group = Group::Local;
  bool reads = false;         // `location`; a copy's `source` is always read
  bool writes = false;        // `location`
  bool asynchronous = false;  // its accesses may happen after the thread has gone on
  bool waits = false;         // for other threads, or for asynchronous work
  bool jumps = false;
  Proxy proxy = Proxy::Generic;  // of its accesses, unless the mnemonic names another
};

Traits traits_of(Op op);

inline bool acquires(Order order) { return order == Order::Acquire || order == Order::AcqRel || order == Order::Sc; }
inline bool releases(Order order) { return order == Order::Release || order == Order::AcqRel || order == Order::Sc; }
inline bool synchronizes(Order order) { return acquires(order) || releases(order); }

inline bool is_access(Op op) { return traits_of(op).group == Group::Access; }
inline bool is_update(Op op) { return op == Op::Atomic || op == Op::Reduction; }
// An access or a memory fence: what takes any order and scope.
inline bool is_access_or_fence(Op op) { return is_access(op) || op == Op::Fence; }
inline bool is_local(Op op) { return traits_of(op).group == Group::Local; }
inline bool is_barrier(Op op) { return traits_of(op).group == Group::Barrier; }
inline bool is_host_call(Op op) { return traits_of(op).group == Group::HostCall; }

inline bool is_multicast(const Instruction& instruction) {
  return !instruction.in_other_blocks.empty() && instruction.mbarrier != kNone;
}

inline bool is_tcgen05(Op op) { return traits_of(op).group == Group::Tcgen05; }
// What one thread issues, and tcgen05.commit completes.
inline bool is_tmem_pipe(Op op) { return op == Op::TmemCopy || op == Op::TmemMma || op == Op::TmemShift; }
// It has a .cta_group.
inline bool has_cta_group(Op op) { return is_tmem_pipe(op) || op == Op::TmemCommit; }
// A shift and a narrow copy leave some rows as they were.
inline bool writes_some_rows(const Instruction& instruction) {
  return instruction.op == Op::TmemShift || instruction.narrow;
}
// Equal for two mmas with one accumulator, whichever block of a pair issues them.
inline int accumulator_of(const Instruction& mma) {
  return mma.in_other_blocks.empty() ? mma.location : std::min(mma.location, mma.in_other_blocks[0].location);
}
// A wait or a fence of tcgen05.
inline bool only_orders_tmem(Op op) { return is_tcgen05(op) && !traits_of(op).asynchronous; }

// cp.async.wait_group and .wait_all, and the like for bulk copies and wgmma.
inline bool is_group_wait(Op op) {
  const Traits traits = traits_of(op);
  return traits.waits &&
         (traits.group == Group::CpAsync || traits.group == Group::Bulk || traits.group == Group::Wgmma);
}

// A write that a GPU thread starts and does not wait for: cp.async, a bulk copy, st.async or red.async.
inline bool is_async_copy(Op op) {
  const Traits traits = traits_of(op);
  return traits.asynchronous && traits.writes && traits.group != Group::HostCall && traits.group != Group::Tcgen05;
}

}  // namespace fenceline::litmus

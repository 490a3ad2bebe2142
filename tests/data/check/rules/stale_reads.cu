// Paths that only a stale strong read takes.
#include <cuda/atomic>

#include "twins.cuh"

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

// fenceline: --kernel peterson --grid 2 --block 1
// finds: data-race
KERNEL peterson(volatile int* wants, volatile int* turn, int* total) {
  const int me = blockIdx.x;
  wants[me] = 1;
  __threadfence();
  *turn = 1 - me;
  if (kFixed) __threadfence();
  while (wants[1 - me] && *turn != me) continue;
  __threadfence();
  *total += 1;
  __threadfence();
  wants[me] = 0;
}

// fenceline: --kernel whoever_is_alone --grid 2 --block 1
// finds: data-race
KERNEL whoever_is_alone(int* wants, int* owner) {
  Flag(wants[blockIdx.x]).store(1, kFixed ? cuda::memory_order_seq_cst : cuda::memory_order_release);
  if (Flag(wants[1 - blockIdx.x]).load(kFixed ? cuda::memory_order_seq_cst : cuda::memory_order_acquire) == 0)
    *owner = blockIdx.x;
}

// Both halves are old together, or neither is.
// fenceline: --kernel asks_by_128_bits --grid 2 --block 1
// finds: data-race
KERNEL asks_by_128_bits(ulonglong2* wants, int* owner) {
  unsigned long long low, high;
  asm volatile("{ .reg .b128 v; mov.b128 v, {%1, %1}; st.relaxed.gpu.b128 [%0], v; }" ::"l"(&wants[blockIdx.x]), "l"(1ULL)
               : "memory");
  if (kFixed) __threadfence();
  asm volatile("{ .reg .b128 v; ld.relaxed.gpu.b128 v, [%2]; mov.b128 {%0, %1}, v; }"
               : "=l"(low), "=l"(high)
               : "l"(&wants[1 - blockIdx.x])
               : "memory");
  if (low == 0 || high == 0) *owner = blockIdx.x;
}

// fenceline: --kernel fenced_within_block --grid 2 --block 1
// finds: data-race
KERNEL fenced_within_block(int* wants, int* owner) {
  atomicExch(&wants[blockIdx.x], 1);
  kFixed ? __threadfence() : __threadfence_block();
  if (Flag(wants[1 - blockIdx.x]).load(cuda::memory_order_relaxed) == 0) *owner = blockIdx.x;
}

// An atomic that changes nothing still reads the latest value of its own word only.
// fenceline: --kernel asks_by_atomics --grid 2 --block 1
// finds: data-race
KERNEL asks_by_atomics(int* wants, int* owner) {
  atomicExch(&wants[blockIdx.x], 1);
  if (kFixed) __threadfence();
  if (atomicAdd(&wants[1 - blockIdx.x], 0) == 0) *owner = blockIdx.x;
}

// fenceline: --kernel asks_after_narrow_fence --grid 2 --block 64
// finds: data-race
KERNEL asks_after_narrow_fence(int* wants, int* owner) {
  const int me = kFixed ? threadIdx.x / 32 : blockIdx.x;
  if (threadIdx.x % 32 != 0 || (kFixed ? blockIdx.x : threadIdx.x) != 0) return;
  atomicExch(&wants[me], 1);
  asm volatile("fence.acq_rel.cta;");
  if (atomicCAS(&wants[1 - me], 0, 0) == 0) *owner = me;
}

// The index is strong, so reading the old one is no race, but it names a slot that is being written.
// fenceline: --kernel old_index --grid 2 --block 1
// finds: data-race
KERNEL old_index(int* index, int* ready, int* slots, int* out) {
  if (blockIdx.x == 0) {
    Flag(*index).store(1, cuda::memory_order_relaxed);
    Flag(*ready).store(1, kFixed ? cuda::memory_order_release : cuda::memory_order_relaxed);
    slots[0] = 5;
    return;
  }
  while (Flag(*ready).load(cuda::memory_order_acquire) == 0) continue;
  *out = slots[Flag(*index).load(cuda::memory_order_relaxed)];
}

// fenceline: --kernel never_reads_backwards --grid 2 --block 1
// finds: nothing
KERNEL never_reads_backwards(int* count, int* trap) {
  if (blockIdx.x == 0) {
    for (int i = 1; i <= 3; ++i) Flag(*count).store(i, cuda::memory_order_relaxed);
    *trap = 1;
    return;
  }
  const int earlier = Flag(*count).load(cuda::memory_order_relaxed);
  if (Flag(*count).load(cuda::memory_order_relaxed) < earlier) *trap = 2;
}

// fenceline: --kernel counts_then_reads --grid 1 --block 96
// finds: nothing
KERNEL counts_then_reads(int* count, int* trap) {
  atomicAdd(count, 1);
  __syncthreads();
  if (Flag(*count).load(cuda::memory_order_relaxed) != 96) *trap = threadIdx.x;
}

// fenceline: --kernel tests_before_it_sets --grid 3 --block 1
// finds: nothing
KERNEL tests_before_it_sets(int* lock, int* total) {
  while (Flag(*lock).load(cuda::memory_order_relaxed) != 0 || Flag(*lock).exchange(1, cuda::memory_order_acquire)) {
  }
  *total += 1;
  Flag(*lock).store(0, cuda::memory_order_release);
}

// fenceline: --kernel asks_by_vectors --grid 2 --block 1
// finds: data-race
KERNEL asks_by_vectors(int2* wants, int* owner) {
  int2 other;
  asm volatile("st.relaxed.gpu.v2.s32 [%0], {1, 1};" ::"l"(&wants[blockIdx.x]) : "memory");
  if (kFixed) __threadfence();
  asm volatile("ld.relaxed.gpu.v2.s32 {%0, %1}, [%2];" : "=r"(other.x), "=r"(other.y) : "l"(&wants[1 - blockIdx.x]) : "memory");
  if (other.y != 0) return;
  *owner = blockIdx.x;
}

// fenceline: --kernel dekker --grid 2 --block 1
// finds: data-race
KERNEL dekker(volatile int* wants, volatile int* turn, int* total) {
  const int me = blockIdx.x;
  wants[me] = 1;
  if (kFixed) __threadfence();
  while (wants[1 - me]) {
    if (*turn == me) continue;
    wants[me] = 0;
    while (*turn != me) continue;
    wants[me] = 1;
    __threadfence();
  }
  __threadfence();
  *total += 1;
  __threadfence();
  *turn = 1 - me;
  wants[me] = 0;
}

// If block 0 misses block 1's flag, its fence was the first, so block 1 needs no other after its poll.
// fenceline: --kernel fenced_first --grid 2 --block 1
// finds: missing-acquire
KERNEL fenced_first(int* here, int* answer, int* data, int* out) {
  if (blockIdx.x == 0) {
    *data = 1;
    __threadfence();
    const bool is_first = Flag(*here).load(cuda::memory_order_relaxed) == 0;
    Flag(*answer).store(is_first ? 1 : 2, cuda::memory_order_relaxed);
    return;
  }
  Flag(*here).store(1, cuda::memory_order_relaxed);
  __threadfence();
  int heard = 0;
  while (heard == 0) heard = Flag(*answer).load(cuda::memory_order_relaxed);
  if (heard == 1 || !kFixed) *out = *data;
}

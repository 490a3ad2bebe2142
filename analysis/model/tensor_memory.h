// What orders two tcgen05 operations on one location of tensor memory (ISA 9.7.16.6). Nothing else does: neither
// program order, nor a release and an acquire without the thread_sync fences.
//
// 1. A wait::ld or wait::st of its thread lies between an ld or st and the later operation.
// 2. They are of one thread, and a chain of pipelined pairs leads from one to the other.
// 3. The first is complete before a before_thread_sync fence or a commit, which leads to an after_thread_sync fence
//    above the second.
// 4. They are a pipelined pair, and the first is issued before such a fence.
// 5. Our reading: a write to all rows of the location comes between them, by these rules.
#pragma once

#include <vector>

#include "analysis/model/causality.h"

namespace fenceline::model {

// Replaces what `causality.preserved` says of the accesses to tensor memory.
void order_tensor_memory(const Execution& execution, Causality& causality);

// What an explanation of that order needs beside the edges of causality order.
std::vector<Edge> tensor_memory_edges(const Execution& execution, const Causality& causality);

// The before_thread_sync fences among these events. A commit implies one.
EventSet fences_before_sync(const Execution& execution, EventSet among);

}  // namespace fenceline::model

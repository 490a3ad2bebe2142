// Tensor memory has ordering rules of its own (PTX ISA 9.7.16.6), and no proxies, scopes or strong accesses.
#pragma once

#include <cstdint>

#include "analysis/race/conflict_log.h"
#include "analysis/race/stored_loads.h"

namespace fenceline::race {

// Whether the second keeps its place behind the first once their issues are ordered (PTX ISA 9.7.16.6.2).
bool are_pipelined(const MemoryAccess& first, const MemoryAccess& second);

// Judges the access against the earlier ones to its cells, and then records it.
void check_tensor_access(const Scene& scene, ConflictLog& log, StoredLoads& stored, const Record& access, Place place,
                         std::uint64_t cells);

}  // namespace fenceline::race

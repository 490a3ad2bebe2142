// A thread need not wait for a strong read before it goes on (PTX ISA 8.10.4 forbids only cycles of dependencies), so
// the read may return a write that the instructions below it led to. An atomic and an update of an mbarrier are such
// reads too, and a copy may land before the arrivals above it. This file says where that could make a difference.
#pragma once

#include "analysis/host/structure.h"

namespace fenceline::host {

// Whether an instruction below it could lead to a write to what it reads.
bool gains_by_staying_open(const litmus::Test& test, Site site);

// Whether another thread's write to what it reads could carry a release.
bool may_read_release(const litmus::Test& test, Site site);

}  // namespace fenceline::host

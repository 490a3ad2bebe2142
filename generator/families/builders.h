// The kinds of test that families are made of. Each reads its choices in the order in which its names spell them.
#pragma once

#include "generator/families/chooser.h"
#include "generator/families/draft.h"

namespace fenceline::generator {

// Which instructions are drawn. A name may spell any.
enum class Repertoire { Core, Async, Hopper };

// The first words of each kind's names.
Words cycle_shapes();
Words handover_shapes();
Words host_shapes();

// "MP+rlx-rel+acq-rlx": a critical cycle. With Repertoire::Async, its accesses may be copies and its edges waits.
Draft build_cycle(Chooser& chooser, Repertoire repertoire);

// "RAW.shared+cp.async-wait_all+barrier+ld": two conflicting accesses, and the synchronization between them.
Draft build_handover(Chooser& chooser, Repertoire repertoire);

// "Host.WAR.pinned+memcpy.async.a+event-sync+cpu": the same for host threads and streams.
Draft build_host_handover(Chooser& chooser);

}  // namespace fenceline::generator

// The kinds of test that families are made of. Each reads its choices in the order in which its names spell them.
#pragma once

#include "generator/families/chooser.h"
#include "generator/families/draft.h"

namespace fenceline::generator {

// Which instructions are drawn. A name may spell any.
enum class Repertoire { Core, Async, Hopper, Qualified };

// The first words of each kind's names.
Words cycle_shapes();
Words handover_shapes();
Words host_shapes();

// "MP+rlx-rel+acq-rlx": a critical cycle. With Repertoire::Async, its accesses may be copies and its edges waits.
// With Repertoire::Qualified they may be volatile, mmio or non-coherent, or have a cache operator.
Draft build_cycle(Chooser& chooser, Repertoire repertoire);

// "RAW.shared+cp.async-wait_all+barrier+ld": two conflicting accesses, and the synchronization between them.
Draft build_handover(Chooser& chooser, Repertoire repertoire);

// "Host.WAR.pinned+memcpy.async.a+event-sync+cpu": the same for host threads and streams.
Draft build_host_handover(Chooser& chooser);

// "Alias.RAW+st+barrier+ld.alias-alias": the same through aliases and the texture, surface and constant proxies.
Draft build_alias_handover(Chooser& chooser);

// "Remote+st.v2.b32+acq.cluster": st.async or red.async, and the wait for it.
Draft build_remote_handover(Chooser& chooser);

// "Tmem.t+st+bar-wait-before-after+ld": tcgen05 operations on one location, and what lies between each two.
Draft build_tmem_handover(Chooser& chooser);

// "Tear.WR.128+v2.b64-vol+v2.b64-vol": accesses to the parts of one wide location.
Draft build_tearing(Chooser& chooser);

}  // namespace fenceline::generator

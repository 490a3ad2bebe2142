#include "generator/harness/shared_memory.h"

#include <algorithm>

#include "generator/harness/mbarrier_tally.h"
#include "generator/harness/slots.h"
#include "generator/harness/tensor_memory.h"

namespace fenceline::harness {
namespace {

// Draining waits for copies that are on their way, so it is far more patient than a test's own spin.
constexpr int kDrainPollsPerSpin = 1024;

std::string shared_variable(const litmus::Test& test, const Layout& layout, int location) {
  return "shared_" + test.locations[layout.storage[location].variable].name;
}

void write_meeting(PtxText& text, const Layout& layout) {
  if (layout.keeps_lanes) {
    write_convergence(text);
    text.op("tcgen05.fence::before_thread_sync");
  }
  if (layout.cluster_size == 1) {
    text.op("barrier.sync 0");
  } else {
    text.op("barrier.cluster.arrive");
    text.op("barrier.cluster.wait");
  }
  if (layout.keeps_lanes) text.op("tcgen05.fence::after_thread_sync");
}

template <typename Write>
void for_owned_slots(PtxText& text, const Layout& layout, const RoleContext& context, const Write& write) {
  const auto write_all = [&] {
    for (int location = 0; location < std::ssize(layout.storage); ++location) {
      if (layout.storage[location].owner != context.thread) continue;
      for (int element = 0; element < context.batch; ++element) write(location, context.address(location, element));
    }
  };
  if (context.companion.empty()) return write_all();
  text.unless(context.companion, write_all);
}

// Balances the transaction count, then completes the phase in progress, which can end only after every copy.
void write_drain(PtxText& text, const MbarrierTotals& totals, int count, const std::string& address,
                 const std::string& limit, const std::string& undrained) {
  const auto await_phase = [&](const std::string& phase) {
    const std::string done = text.new_flag();
    const std::string parity = text.word("and.b32", phase, 1);
    emit::write_poll(text, fmt::format("mbarrier.test_wait.parity.shared.b64 {}, [{}], {}", done, address, parity),
                     done, limit, undrained);
  };
  const std::string& surplus = totals.unexpected_bytes;
  text.op("@{} mbarrier.expect_tx.shared.b64 [{}], {}", text.flag("setp.gt.s32", surplus, 0), address, surplus);
  text.op("@{} mbarrier.complete_tx.shared.b64 [{}], {}", text.flag("setp.lt.s32", surplus, 0), address,
          text.word("neg.s32", surplus));
  const std::string full_phases = text.word("div.u32", totals.arrivals, count);
  text.unless(text.flag("setp.eq.u32", full_phases, 0), [&] { await_phase(text.word("sub.u32", full_phases, 1)); });
  const auto finish_phase = [&] {
    const std::string missing = text.word("sub.u32", count, text.word("rem.u32", totals.arrivals, count));
    text.op("mbarrier.arrive.shared.b64 _, [{}], {}", address, missing);
    await_phase(full_phases);
  };
  if (limit.empty()) return finish_phase();
  text.unless(undrained, finish_phase);
}

}  // namespace

std::size_t shared_bytes_per_instance(const Layout& layout) {
  std::size_t bytes = 0;
  for (int location = 0; location < std::ssize(layout.storage); ++location) {
    if (layout.storage[location].variable == location) bytes += layout.storage[location].bytes;
  }
  return bytes;
}

std::string declare_shared(const litmus::Test& test, const Layout& layout, int slots) {
  std::string text = declare_tmem_scratch(layout);
  for (int location = 0; location < std::ssize(layout.storage); ++location) {
    if (layout.storage[location].variable != location) continue;
    text += fmt::format(".shared .align 128 .b8 {}[{}];\n", shared_variable(test, layout, location),
                        layout.storage[location].bytes * slots);
  }
  return text;
}

std::string write_shared_address(PtxText& text, const litmus::Test& test, const Layout& layout, int thread,
                                 int location, const std::string& slot) {
  const Storage& storage = layout.storage[location];
  const std::string base = text.word("mov.u32", shared_variable(test, layout, location));
  std::string address = text.word("mad.lo.u32", slot, storage.bytes, base);
  if (test.locations[location].cta == test.threads[thread].placement.cta) return address;
  return text.word("mapa.shared::cluster.u32", address, layout.seats[storage.owner].rank);
}

void write_prologue(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context) {
  if (!layout.has_shared && !layout.has_barriers) return;
  text.comment("prologue");
  bool async_proxy_follows = false;
  for_owned_slots(text, layout, context, [&](int location, const std::string& address) {
    const litmus::Location& declared = test.locations[location];
    const Storage& storage = layout.storage[location];
    async_proxy_follows |= storage.by_async_proxy;
    for (int row = 16; storage.feeds_tcgen05 && row < storage.bytes; row += 16)
      write_initial_store(text, "shared", fmt::format("{}+{}", address, row), declared, 16);
    if (!declared.is_mbarrier) return write_initial_store(text, "shared", address, declared, storage.bytes);
    text.op("mbarrier.init.shared.b64 [{}], {}", address, declared.initial);
    if (storage.tallied) write_empty_tally(text, address);
  });
  if (async_proxy_follows) text.op("fence.proxy.async.shared::cta");
  write_tmem_setup(text, test, layout, context);
  write_meeting(text, layout);
}

void write_epilogue(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context,
                    const std::string& undrained) {
  if (!layout.has_shared) return;
  text.comment("epilogue");
  write_meeting(text, layout);
  write_tmem_readout(text, layout, context);
  // A pair's columns are freed together.
  if (layout.is_pair) write_meeting(text, layout);
  write_tmem_release(text, layout, context);
  const std::string limit =
      context.spin_limit.empty() ? "" : text.word("mul.lo.u32", context.spin_limit, kDrainPollsPerSpin);
  for_owned_slots(text, layout, context, [&](int location, const std::string& address) {
    const litmus::Location& declared = test.locations[location];
    if (layout.storage[location].drained) {
      write_drain(text, write_totals(text, layout.storage[location], address), static_cast<int>(declared.initial),
                  address, limit, undrained);
    }
    if (declared.is_mbarrier) text.op("mbarrier.inval.shared.b64 [{}]", address);
  });
  // A copy into a peer's block reads this block's memory until the peer has drained it.
  if (layout.cluster_size > 1 && std::ranges::any_of(layout.storage, &Storage::drained)) write_meeting(text, layout);
}

}  // namespace fenceline::harness

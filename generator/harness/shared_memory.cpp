#include "generator/harness/shared_memory.h"

#include <algorithm>

#include "generator/harness/lowering.h"

namespace fenceline::harness {
namespace {

// Draining waits for copies that are on their way, so it is far more patient than a test's own spin.
constexpr int kDrainPollsPerSpin = 1024;

std::string shared_variable(const litmus::Test& test, const Layout& layout, int location) {
  return "shared_" + test.locations[layout.storage[location].variable].name;
}

void write_meeting(PtxText& text, const Layout& layout) {
  if (layout.cluster_size == 1) return text.op("barrier.sync 0");
  text.op("barrier.cluster.arrive");
  text.op("barrier.cluster.wait");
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
void write_drain(PtxText& text, const Storage& storage, int count, const std::string& address, const std::string& limit,
                 const std::string& undrained) {
  const auto await_phase = [&](int phase) {
    const std::string done = text.new_flag();
    write_poll(text, fmt::format("mbarrier.test_wait.parity.shared.b64 {}, [{}], {}", done, address, phase % 2), done,
               limit, undrained);
  };
  if (storage.unexpected_copies != 0) {
    text.op("mbarrier.{}_tx.shared.b64 [{}], {}", storage.unexpected_copies > 0 ? "expect" : "complete", address,
            std::abs(storage.unexpected_copies) * kBulkCopyBytes);
  }
  const int full_phases = storage.arrivals / count;
  if (full_phases > 0) await_phase(full_phases - 1);
  const auto finish_phase = [&] {
    text.op("mbarrier.arrive.shared.b64 _, [{}], {}", address, count - storage.arrivals % count);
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
  std::string text;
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
    const bool is_wide = layout.storage[location].bytes >= kBulkCopyBytes;
    async_proxy_follows |= is_wide;
    if (declared.is_mbarrier) return text.op("mbarrier.init.shared.b64 [{}], {}", address, declared.initial);
    if (is_wide) return text.op("st.shared.v4.u32 [{}], {{{}, 0, 0, 0}}", address, declared.initial);
    text.op("st.shared.u32 [{}], {}", address, declared.initial);
  });
  if (async_proxy_follows) text.op("fence.proxy.async.shared::cta");
  write_meeting(text, layout);
}

void write_epilogue(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context,
                    const std::string& undrained) {
  if (!layout.has_shared) return;
  text.comment("epilogue");
  write_meeting(text, layout);
  const std::string limit =
      context.spin_limit.empty() ? "" : text.word("mul.lo.u32", context.spin_limit, kDrainPollsPerSpin);
  for_owned_slots(text, layout, context, [&](int location, const std::string& address) {
    const litmus::Location& declared = test.locations[location];
    if (layout.storage[location].drained) {
      write_drain(text, layout.storage[location], declared.initial, address, limit, undrained);
    }
    if (declared.is_mbarrier) text.op("mbarrier.inval.shared.b64 [{}]", address);
  });
  // A copy into a peer's block reads this block's memory until the peer has drained it.
  if (layout.cluster_size > 1 && std::ranges::any_of(layout.storage, &Storage::drained)) write_meeting(text, layout);
}

}  // namespace fenceline::harness

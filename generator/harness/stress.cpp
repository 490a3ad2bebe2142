#include "generator/harness/stress.h"

#include <algorithm>

namespace fenceline::harness {
namespace {

constexpr int kRendezvousPolls = 256;
constexpr int kCongestionBytes = kWarpSize * kCacheLineBytes;
constexpr int kRivalBlocks = 8;  // neighbours in a grid mostly run in one half of the GPU
constexpr std::size_t kMostPreloadedLocations = 3;

// The rank of the block whose shared memory the thread names first.
int first_block_reached(const litmus::Test& test, const Layout& layout, int thread) {
  for (const litmus::Instruction& instruction : test.threads[thread].code) {
    if (instruction.location == litmus::kNone) continue;
    const int owner = layout.storage[instruction.location].owner;
    if (owner != litmus::kNone) return layout.seats[owner].rank;
  }
  return layout.seats[thread].rank;
}

}  // namespace

std::vector<int> preloadable_locations(const litmus::Test& test, int thread) {
  std::vector<int> locations;
  for (const litmus::Instruction& instruction : test.threads[thread].code) {
    const int location = instruction.op == litmus::Op::Load ? instruction.location : instruction.source;
    if (location != litmus::kNone && test.locations[location].space == litmus::Space::Global &&
        std::ranges::count(locations, location) == 0 && locations.size() < kMostPreloadedLocations) {
      locations.push_back(location);
    }
  }
  return locations;
}

bool can_be_jammed(const litmus::Test& test, int thread) {
  const auto is_global = [&](int location) {
    return location != litmus::kNone && test.locations[location].space == litmus::Space::Global;
  };
  return std::ranges::count_if(test.threads[thread].code, is_global, &litmus::Instruction::location) >= 2;
}

bool starts_bulk_copies(const litmus::Thread& thread) {
  return std::ranges::any_of(thread.code, [](const litmus::Instruction& instruction) {
    return instruction.op == litmus::Op::BulkCopy || instruction.op == litmus::Op::BulkReduce;
  });
}

std::string declare_congestion(const Layout& layout) {
  return layout.has_shared ? fmt::format(".shared .align 128 .b8 congestion[{}];\n", kCongestionBytes) : "";
}

void write_idling(PtxText& text, const std::string& nanoseconds) {
  text.unless(text.flag("setp.eq.u32", nanoseconds, 0), [&] {
    const std::string start = text.word("mov.u32", "%globaltimer_lo");
    const std::string again = text.new_label("idle");
    text.label(again);
    const std::string passed = text.word("sub.u32", text.word("mov.u32", "%globaltimer_lo"), start);
    text.op("@{} bra {}", text.flag("setp.lt.u32", passed, nanoseconds), again);
  });
}

StressWriter::StressWriter(PtxText& text, const Layout& layout) : text_(text), layout_(layout) {
  const std::string warp = text.word("shr.u32", text.word("mov.u32", "%tid.x"), 5);
  const std::string anywhere = text.word("mad.lo.u32", text.word("mov.u32", "%ctaid.x"), kWarpSize, warp);
  random_ = text.word("mad.lo.u32", anywhere, 0x9E3779B1, text.parameter("seed"));
  absorbed_ = text.word("mov.b32", 0);
}

std::string StressWriter::next_random() {
  text_.op("mad.lo.u32 {0}, {0}, 1664525, 1013904223", random_);
  return text_.word("shr.u32", random_, 12);
}

template <typename Body>
void StressWriter::repeat(const std::string& parameter, const Body& body) {
  const std::string left = text_.parameter(parameter);
  text_.unless(text_.flag("setp.eq.u32", left, 0), [&] {
    const std::string again = text_.new_label(parameter);
    text_.label(again);
    text_.line(".pragma \"nounroll\";");
    body();
    text_.op("sub.u32 {0}, {0}, 1", left);
    text_.op("@{} bra {}", text_.flag("setp.ne.u32", left, 0), again);
  });
}

template <typename Body>
void StressWriter::repeat_for(const std::string& cycles, const char* label, const Body& body) {
  const std::string start = text_.word("mov.u32", "%clock");
  const std::string again = text_.new_label(label);
  text_.label(again);
  body();
  const std::string passed = text_.word("sub.u32", text_.word("mov.u32", "%clock"), start);
  text_.op("@{} bra {}", text_.flag("setp.lt.u32", passed, cycles), again);
}

void StressWriter::rendezvous(const std::string& round) {
  const std::string period = text_.parameter("sync");
  const std::string between = text_.word("and.b32", round, text_.word("sub.u32", period, 1));
  text_.unless(text_.flag("setp.eq.or.u32", period, 0, text_.flag("setp.ne.u32", between, 0)), [&] {
    text_.op("barrier.sync 0");
    text_.unless(text_.flag("setp.ne.u32", text_.word("mov.u32", "%tid.x"), 0), [&] {
      const std::string counter = text_.pointer("rendezvous");
      const std::string blocks = text_.parameter("sync_blocks");
      // The period is a power of two.
      const std::string earlier = text_.word("shr.u32", round, text_.word("bfind.u32", period));
      const std::string everyone = text_.word("mad.lo.u32", earlier, blocks, blocks);
      const std::string arrived = text_.new_register(4);
      const std::string done = text_.new_flag();
      text_.op("red.relaxed.gpu.global.add.u32 [{}], 1", counter);
      emit::write_poll(text_,
                       fmt::format("ld.relaxed.gpu.global.u32 {0}, [{1}]; setp.ge.u32 {2}, {0}, {3}", arrived, counter,
                                   done, everyone),
                       done, std::to_string(kRendezvousPolls), text_.flag("mov.pred", 0));
    });
    text_.op("barrier.sync 0");
  });
}

void StressWriter::stress(int thread) {
  const std::string turn = text_.word("and.b32", text_.word("mov.u32", "%smid"), text_.parameter("stress_skip_mask"));
  const std::string by_another = text_.flag("setp.ne.s32", text_.parameter("stress_by"), thread);
  text_.unless(text_.flag("setp.ne.or.u32", turn, 0, by_another), [&] { repeat("stress", [&] { stress_once(); }); });
}

std::string StressWriter::stressed_line(const std::string& number) {
  return text_.wide("mad.wide.u32", text_.word("and.b32", number, text_.parameter("stress_mask")), kCacheLineBytes,
                    text_.pointer("scratch"));
}

void StressWriter::stress_once() {
  const std::string line = text_.word("mad.lo.u32", text_.word("mov.u32", "%laneid"), 0x2545, next_random());
  const std::string address = stressed_line(line);
  const auto wanted = [&](int bit) {
    return text_.flag("setp.ne.u32", text_.word("and.b32", text_.parameter("stress_with"), bit), 0);
  };
  const std::string loaded = text_.word("mov.b32", 0);
  text_.op("@{} st.relaxed.gpu.global.u32 [{}], {}", wanted(kStressStores), address, line);
  text_.op("@{} ld.relaxed.gpu.global.u32 {}, [{}+4]", wanted(kStressLoads), loaded, address);
  text_.op("@{} red.relaxed.gpu.global.xor.b32 [{}+8], {}", wanted(kStressReductions), address, line);
  absorb({loaded});
}

void StressWriter::hammer() {
  const std::string cycles = text_.parameter("hammer");
  text_.unless(text_.flag("setp.eq.u32", cycles, 0), [&] {
    const auto apart_from_chosen_block = [&](int seed_shift) {
      const std::string share = text_.word("shl.b32", text_.parameter("seed"), seed_shift);
      return text_.word("xor.b32", text_.word("mul.hi.u32", share, text_.word("mov.u32", "%nctaid.x")),
                        text_.word("mov.u32", "%ctaid.x"));
    };
    const std::string is_slow = text_.flag("setp.eq.u32", apart_from_chosen_block(0), 0);
    const std::string is_idle = text_.flag("setp.ge.and.u32", apart_from_chosen_block(16), kRivalBlocks, "!" + is_slow);
    text_.unless(is_idle, [&] {
      repeat_for(cycles, "hammer", [&] {
        const std::string lane = text_.word("mov.u32", "%laneid");
        const std::string line = next_random();
        // Lanes that add to one word take turns, and longest for half floats.
        text_.op("@{} red.relaxed.gpu.global.add.noftz.f16x2 [{}], {}", is_slow,
                 stressed_line(text_.word("add.u32", line, lane)), lane);
        text_.op("@!{} red.relaxed.gpu.global.xor.b32 [{}], {}", is_slow,
                 text_.wide("mad.wide.u32", lane, 4, stressed_line(line)), line);
      });
    });
  });
}

std::vector<std::string> StressWriter::preload(const litmus::Test& test, const RoleContext& context, bool late) {
  std::vector<std::string> loaded;
  const std::vector<int> locations = preloadable_locations(test, context.thread);
  if (locations.empty()) return loaded;
  const std::string bits = text_.word("selp.b32", text_.parameter(fmt::format("preload_P{}", context.thread)), 0,
                                      text_.flag("setp.eq.u32", text_.parameter("preload_late"), late ? 1 : 0));
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const std::string wanted = text_.flag("setp.ne.u32", text_.word("and.b32", bits, 1 << i), 0);
    for (int element = 0; element < context.batch; ++element) {
      // An address that the assembler cannot match with the role's own.
      const std::string address =
          text_.wide("mad.wide.u32", context.zero, late ? 0x7002 : 0x7001, context.address(locations[i], element));
      loaded.push_back(text_.word("mov.b32", 0));
      text_.op("@{} ld.global.ca.u32 {}, [{}]", wanted, loaded.back(), address);
    }
  }
  return loaded;
}

void StressWriter::delay(int thread) {
  const std::string fixed = text_.parameter(fmt::format("delay_P{}", thread));
  const std::string jitter = text_.parameter("jitter_mask");
  text_.unless(text_.flag("setp.eq.u32", text_.word("or.b32", fixed, jitter), 0), [&] {
    const std::string cycles = text_.word("add.u32", fixed, text_.word("and.b32", next_random(), jitter));
    repeat_for(cycles, "delay", [] {});
  });
}

void StressWriter::congest(const litmus::Test& test, int thread) {
  const int block = first_block_reached(test, layout_, thread);
  const bool is_remote = block != layout_.seats[thread].rank;
  repeat(fmt::format("congest_P{}", thread), [&] {
    std::string address = text_.word("mad.lo.u32", text_.word("mov.u32", "%laneid"), kCacheLineBytes,
                                     text_.word("mov.u32", "congestion"));
    if (is_remote) address = text_.word("mapa.shared::cluster.u32", address, block);
    text_.op("st.volatile.shared{}.u32 [{}], {}", is_remote ? "::cluster" : "", address, random_);
  });
}

void StressWriter::backlog(int thread) {
  has_backlog_ = true;
  repeat(fmt::format("backlog_P{}", thread), [&] {
    const std::string first_line = text_.word("and.b32", next_random(), -kCongestionBytes / kCacheLineBytes);
    const std::string address = stressed_line(first_line);
    text_.op("@{} cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {}",
             text_.flag("setp.eq.u32", text_.word("mov.u32", "%laneid"), 0), address,
             text_.word("mov.u32", "congestion"), kCongestionBytes);
  });
}

void StressWriter::absorb(const std::vector<std::string>& loaded) {
  text_.op("mov.b32 {}, {}", absorbed_, write_mix(text_, absorbed_, loaded));
}

void StressWriter::finish() {
  if (has_backlog_) {
    text_.op("cp.async.bulk.commit_group");
    text_.op("cp.async.bulk.wait_group 0");
  }
  const std::string never = text_.flag("setp.ne.u32", text_.word("and.b32", absorbed_, text_.parameter("zero")), 0);
  text_.op("@{} st.global.u32 [{}], {}", never, text_.pointer("scratch"), absorbed_);
}

}  // namespace fenceline::harness

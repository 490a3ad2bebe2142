#include "generator/harness/tensor_memory.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "litmus/mnemonics.h"
#include "litmus/traits.h"

namespace fenceline::harness {
namespace {

using litmus::Op;

constexpr int kPickerBytes = 256;  // two core matrices along K; each row of the first starts with a 1
constexpr int kColumnsAddressOffset = kPickerBytes;
constexpr int kDrainMbarriersOffset = kColumnsAddressOffset + 8;

// ISA 9.7.16.4.1. No swizzle and no stride, so every eight rows are the same core matrix.
constexpr std::uint64_t kDescriptorConstant = std::uint64_t{1} << 46;
constexpr std::uint64_t kNextCoreMatrixAlongK = std::uint64_t{8} << 16;
// ISA 9.7.16.4.2: unsigned bytes into .s32. N is 8 and M 128, or in a pair 32 and 256.
constexpr std::uint32_t kInstructionDescriptor = 2 << 4 | 1 << 17 | 8 << 24;
constexpr std::uint32_t kInstructionDescriptorOfAPair = 2 << 4 | 4 << 17 | 16 << 24;

const char* cta_group(bool is_pair) { return is_pair ? "cta_group::2" : "cta_group::1"; }

void write_commit(PtxText& text, bool is_pair, const std::string& mbarrier, const std::vector<std::string>& mask = {}) {
  const std::string opcode = fmt::format("tcgen05.commit.{}.mbarrier::arrive::one.shared::cluster", cta_group(is_pair));
  if (mask.empty()) return text.op("{}.b64 [{}]", opcode, mbarrier);
  text.op("{}.multicast::cluster.b64 [{}], {}", opcode, mbarrier, text.sized(2, "mov.b16", mask[0]));
}

std::string tmem_scratch(PtxText& text) { return text.word("mov.u32", "tmem_scratch"); }

std::string allocated_columns(PtxText& text) {
  return text.word("ld.shared.u32", fmt::format("[{}+{}]", tmem_scratch(text), kColumnsAddressOffset));
}

std::vector<int> tmem_owned_by(const Layout& layout, int thread) {
  std::vector<int> locations;
  for (int location = 0; location < std::ssize(layout.storage); ++location) {
    const Storage& storage = layout.storage[location];
    if (storage.column != litmus::kNone && storage.owner == thread) locations.push_back(location);
  }
  return locations;
}

// A block's first thread owns its locations. Both blocks of a pair allocate, even if one has none.
bool allocates(const Layout& layout, int thread) {
  if (!layout.is_pair) return !tmem_owned_by(layout, thread).empty();
  return layout.tmem_columns > 0 &&
         std::ranges::find(layout.seats, layout.seats[thread].rank, &Seat::rank) == layout.seats.begin() + thread;
}

void write_tmem_store(PtxText& text, const std::string& address, const std::string& value) {
  text.op("tcgen05.st.sync.aligned.32x32b.x1.b32 [{}], {{{}}}", address, value);
}

void write_tmem_load(PtxText& text, const std::string& result, const std::string& address) {
  text.op("tcgen05.ld.sync.aligned.32x32b.x1.b32 {{{}}}, [{}]", result, address);
}

void write_tmem_mma(PtxText& text, const emit::OperandNames& names, bool reads_tmem, bool is_pair) {
  const std::string picker =
      text.wide("or.b64", write_operand_descriptor(text, tmem_scratch(text)), kNextCoreMatrixAlongK);
  const std::string factors = reads_tmem ? fmt::format("[{}], {}", names.source, picker)
                              : is_pair  ? fmt::format("{}, {}", names.source, picker)
                                         : fmt::format("{}, {}", picker, names.source);
  const std::string shape = text.word("mov.b32", is_pair ? kInstructionDescriptorOfAPair : kInstructionDescriptor);
  text.op("tcgen05.mma.{}.kind::i8 [{}], {}, {}, {}", cta_group(is_pair), names.location, factors, shape,
          text.flag("mov.pred", 1));
}

}  // namespace

std::string declare_tmem_scratch(const Layout& layout) {
  if (!layout.keeps_lanes) return "";
  return fmt::format(".shared .align 128 .b8 tmem_scratch[{}];\n", kDrainMbarriersOffset + 8 * layout.seats.size());
}

void write_convergence(PtxText& text) { text.op("bar.warp.sync 0xffffffff"); }

void write_broadcast(PtxText& text, const std::string& reg) {
  if (!text.is_wide(reg)) return text.op("shfl.sync.idx.b32 {0}, {0}, 0, 31, 0xffffffff", reg);
  const std::string low = text.low_word(reg);
  const std::string high = text.low_word(text.wide("shr.u64", reg, 32));
  write_broadcast(text, low);
  write_broadcast(text, high);
  text.op("mov.b64 {}, {{{}, {}}}", reg, low, high);
}

std::string write_tmem_address(PtxText& text, const Storage& storage) {
  return text.word("add.u32", allocated_columns(text), storage.column);
}

std::string write_operand_descriptor(PtxText& text, const std::string& slot) {
  return text.wide("or.b64", text.wide("cvt.u64.u32", text.word("bfe.u32", slot, 4, 14)), kDescriptorConstant);
}

void write_tcgen05(PtxText& text, const litmus::Test& test, const litmus::Instruction& instruction,
                   const emit::OperandNames& names) {
  const char* group = cta_group(instruction.in_pair);
  switch (instruction.op) {
    case Op::TmemLoad: return write_tmem_load(text, names.results[0], names.location);
    case Op::TmemStore: return write_tmem_store(text, names.location, names.values[0]);
    case Op::TmemCopy:
      return text.op("tcgen05.cp.{}.{} [{}], {}", group, instruction.narrow ? "4x256b" : "32x128b.warpx4",
                     names.location, names.source);
    case Op::TmemMma:
      return write_tmem_mma(text, names, test.locations[instruction.source].space == litmus::Space::Tmem,
                            instruction.in_pair);
    case Op::TmemShift: return text.op("tcgen05.shift.{}.down [{}]", group, names.location);
    case Op::TmemCommit: return write_commit(text, instruction.in_pair, names.mbarrier, names.values);
    default:
      text.op("{}{}", litmus::mnemonic_of(instruction), litmus::traits_of(instruction.op).waits ? ".sync.aligned" : "");
  }
}

void write_tmem_drain(PtxText& text, const litmus::Thread& thread, const Layout& layout, const RoleContext& context) {
  if (std::ranges::any_of(thread.code, litmus::has_cta_group, &litmus::Instruction::op)) {
    text.unless(context.companion, [&] {
      const std::string mbarrier = text.word("add.u32", tmem_scratch(text), kDrainMbarriersOffset + 8 * context.thread);
      const std::string done = text.new_flag();
      text.op("mbarrier.init.shared.b64 [{}], 1", mbarrier);
      write_commit(text, layout.is_pair, mbarrier);
      emit::write_poll(text, fmt::format("mbarrier.try_wait.parity.shared.b64 {}, [{}], 0", done, mbarrier), done, "",
                       "");
      text.op("mbarrier.inval.shared.b64 [{}]", mbarrier);
    });
  }
  write_convergence(text);
  text.op("tcgen05.wait::ld.sync.aligned");
  text.op("tcgen05.wait::st.sync.aligned");
}

void write_tmem_setup(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context) {
  if (!allocates(layout, context.thread)) return;
  const std::string lane = text.word("mov.u32", "%laneid");
  const std::string starts_row = text.flag("setp.eq.u32", text.word("and.b32", lane, 17), 0);
  const std::string share = text.word("mad.lo.u32", lane, kPickerBytes / kWarpSize, tmem_scratch(text));
  text.op("st.shared.u64 [{}], {}", share, text.wide("selp.b64", 1, 0, starts_row));
  text.op("fence.proxy.async.shared::cta");
  write_convergence(text);
  text.op("tcgen05.alloc.{}.sync.aligned.shared::cta.b32 [{}+{}], {}", cta_group(layout.is_pair), tmem_scratch(text),
          kColumnsAddressOffset, layout.tmem_columns);
  write_convergence(text);
  for (const int location : tmem_owned_by(layout, context.thread)) {
    const std::string address = write_tmem_address(text, layout.storage[location]);
    write_tmem_store(text, address, text.word("mov.b32", test.locations[location].initial));
  }
  text.op("tcgen05.wait::st.sync.aligned");
}

void write_tmem_readout(PtxText& text, const Layout& layout, const RoleContext& context) {
  const std::vector<int> locations = tmem_owned_by(layout, context.thread);
  if (locations.empty()) return;
  write_convergence(text);
  for (const int location : locations) {
    const std::string value = text.new_register(4);
    write_tmem_load(text, value, write_tmem_address(text, layout.storage[location]));
    text.op("tcgen05.wait::ld.sync.aligned");
    text.op("@!{} st.shared.u32 [{}], {}", context.companion, context.address(location, 0), value);
  }
}

void write_tmem_release(PtxText& text, const Layout& layout, const RoleContext& context) {
  if (!allocates(layout, context.thread)) return;
  const std::string columns = allocated_columns(text);
  write_convergence(text);
  text.op("tcgen05.dealloc.{}.sync.aligned.b32 {}, {}", cta_group(layout.is_pair), columns, layout.tmem_columns);
}

}  // namespace fenceline::harness

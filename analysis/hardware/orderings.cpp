// The fields are those that published studies of Volta and later found, checked against nvdisasm by a test.
#include "analysis/hardware/orderings.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <vector>

namespace fenceline::hardware {
namespace {

constexpr unsigned kMembar = 0x192;
constexpr unsigned kCacheControl = 0x18f;
constexpr unsigned kBranch = 0x147;
constexpr auto kAccessOpcodes = std::to_array<unsigned>({
    0x180, 0x181, 0x184,                       // LD, LDG, LDS
    0x185, 0x186, 0x188,                       // ST, STG, STS
    0x18a, 0x18b, 0x18c, 0x18d, 0x1a8, 0x1a9,  // ATOM, ATOMS and ATOMG, each also as CAS
    0x18e, 0x1ae, 0x1a7,                       // REDG, LDGSTS, SYNCS
    0x1b4, 0x1b5, 0x1b6, 0x1ba, 0x1bb,         // UTMALDG, UTMASTG, UTMAREDG, UBLKCP, UBLKRED
    0x1bd, 0x1be,                              // STAS, REDAS
    0x11a, 0x11d, 0x1c7,                       // DEPBAR, BAR, UCGABAR
});

struct EncodedInstruction {
  std::uint64_t low;
  std::uint64_t high;

  unsigned opcode() const { return low & 0x1ff; }
  bool never_runs() const { return (low >> 12 & 15) == 15; }  // @!PT
  bool is_gpu_fence() const { return opcode() == kMembar && (high >> 12 & 7) >= 2; }
  bool flushes_l1() const { return opcode() == kCacheControl && (high >> 23 & 15) == 4; }
  bool has_gpu_scope() const { return (high >> 13 & 15) >= 7; }
  // BRA.DIV leads to a copy of what follows, for a warp whose lanes have parted.
  bool branches() const { return opcode() == kBranch && (high >> 27 & 1) == 0; }
  // A load counts on one of six scoreboards until it returns, and 7 stands for none.
  unsigned scoreboard() const { return high >> 46 & 7; }
  bool waits_for(unsigned scoreboard) const { return ((high >> 52 & 63) >> scoreboard & 1) != 0; }
};

int first_wait_after(const std::vector<EncodedInstruction>& code, int load) {
  for (int place = load + 1; place < std::ssize(code); ++place) {
    if (code[place].waits_for(code[load].scoreboard())) return place;
    if (code[place].branches()) break;
  }
  return kNone;
}

}  // namespace

Orderings read_orderings(std::string_view code, const std::map<std::size_t, int>& lines) {
  std::vector<EncodedInstruction> encoded(code.size() / sizeof(EncodedInstruction));
  code.copy(reinterpret_cast<char*>(encoded.data()), encoded.size() * sizeof(EncodedInstruction));
  Orderings orderings;
  // From the end, so that the first of several copies counts.
  for (int place = static_cast<int>(encoded.size()); place-- > 0;) {
    const EncodedInstruction& instruction = encoded[place];
    const auto next = lines.upper_bound(place * sizeof(EncodedInstruction));
    if (next == lines.begin() || instruction.never_runs()) continue;
    Ordering& own = orderings[std::prev(next)->second];
    if (instruction.is_gpu_fence()) own.drain = place;
    if (instruction.flushes_l1()) own.flush = place;
    if (std::ranges::count(kAccessOpcodes, instruction.opcode()) == 0) continue;
    own.access = place;
    own.bypasses_l1 = instruction.has_gpu_scope();
    own.awaited_at = first_wait_after(encoded, place);
  }
  return orderings;
}

}  // namespace fenceline::hardware

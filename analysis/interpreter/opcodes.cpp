#include "analysis/interpreter/opcodes.h"

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "analysis/interpreter/special_registers.h"

namespace fenceline::interpreter {
namespace {

auto all_families() {
  return std::array{arithmetic_opcodes(),     bit_opcodes(),      floating_point_opcodes(), comparison_opcodes(),
                    move_opcodes(),           control_opcodes(),  memory_opcodes(),         atomic_opcodes(),
                    warp_opcodes(),           barrier_opcodes(),  mbarrier_opcodes(),       copy_opcodes(),
                    tensor_opcodes(),         matrix_opcodes(),   wgmma_opcodes(),          tcgen05_opcodes(),
                    launch_control_opcodes(), multimem_opcodes(), stack_opcodes(),          surface_opcodes()};
}

std::string_view describe(Fidelity fidelity) {
  switch (fidelity) {
    case Fidelity::Exact: return "exact";
    case Fidelity::ExactOrUnknown: return "exact or unknown";
    case Fidelity::Unknown: return "unknown";
    default: return "no effect";
  }
}

// Neighbours that have the same to say share a line.
std::string table_of(const OpcodeFamily& family) {
  std::string table = fmt::format("\n## {}\n\n| Instructions | Modelled as | Remarks |\n|---|---|---|\n", family.title);
  for (std::size_t at = 0; at < family.opcodes.size();) {
    const Opcode& first = family.opcodes[at];
    std::string names;
    for (; at < family.opcodes.size() && family.opcodes[at].fidelity == first.fidelity &&
           family.opcodes[at].remark == first.remark;
         ++at) {
      names += fmt::format("{}`{}`", names.empty() ? "" : ", ", family.opcodes[at].name);
    }
    table += fmt::format("| {} | {} | {} |\n", names, describe(first.fidelity), first.remark);
  }
  return table;
}

}  // namespace

const Opcode* find_opcode(std::string_view opcode) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Opcode*> index;
    for (const OpcodeFamily& family : all_families()) {
      for (const Opcode& row : family.opcodes) index.emplace(row.name, &row);
    }
    return index;
  }();
  constexpr std::size_t kLongestName = 40;
  for (std::size_t end = opcode.size(); end != std::string_view::npos && end != 0; end = opcode.rfind('.', end - 1)) {
    if (end > kLongestName) continue;
    if (const auto row = by_name.find(opcode.substr(0, end)); row != by_name.end()) return row->second;
  }
  return nullptr;
}

std::span<const UnmodelledForm> unmodelled_forms() {
  static constexpr auto kForms = std::to_array<UnmodelledForm>({
      {"An asynchronous store to global memory", "st.async.release.gpu.global.u32"},
      {"An asynchronous reduction in global memory", "red.async.release.gpu.global.add.u32"},
      {"A formatted store to a surface, whose size only the surface knows", "sust.p.2d.b32.trap"},
      {"A shuffle with no `.sync`, which sm_70 and later lack", "shfl.up.b32"},
      {"A vote with no `.sync`, which sm_70 and later lack", "vote.all.pred"},
  });
  return kForms;
}

std::string support_page() {
  std::string page = R"(# PTX support

The instructions that the [checker](checker.md) and the simulator run. This page is generated from the opcode tables in
`analysis/interpreter/ops/`; `FENCELINE_UPDATE_DOCS=1 build/fenceline_tests --gtest_filter='SupportPage.*'` rewrites it.

| Modelled as | Meaning |
|---|---|
| exact | Values, addresses and ordering follow the ISA. |
| exact or unknown | The ISA leaves the last bits to the hardware, so a result that needs rounding is unknown. |
| unknown | The instruction touches no memory, and its result is unknown. |
| no effect | A hint. |

An unknown value may be stored and computed with. Where one steers a branch or chooses an address, the checker treats it
[like a buffer's contents](guesses.md#values-that-are-not-modelled-exactly).

The verdict is `inconclusive` when a thread runs an instruction that is not listed, or a memory or synchronization
instruction with a qualifier that is not modelled; the report names it. [These](#not-modelled) are the ones
that PTX ISA 9.1 has. Arithmetic with a type or qualifier that is not modelled gives an unknown result.

The budget counts one step for each instruction that a warp runs, and one more for each 512 bytes that a bulk copy, a
`wgmma` or a `tcgen05` operation moves.

## The simulator

`run --backend sim` runs a test's harness on a device made of these instructions. Warps and divergent lanes take
random turns, and asynchronous operations read their source and write their result at any time before the wait that
covers them. The same `--seed` and `--instances` give the same counts.

| It shows | It does not show |
|---|---|
| Any order of the threads' instructions | Reordered loads and stores: memory is sequentially consistent |
| A late, missing or miscounted wait; a source or stage reused too soon | The effect of a missing proxy fence or too narrow a scope |

`model` and `check` cover the second column. Tests with host threads or two GPUs are skipped.
)";
  for (const OpcodeFamily& family : all_families()) page += table_of(family);
  page += R"(
## Not modelled

`scripts/ptx-gaps.py` holds this page against the ISA's index, and names any instruction that it lacks.

| Form | Example |
|---|---|
)";
  for (const UnmodelledForm& form : unmodelled_forms()) page += fmt::format("| {} | `{}` |\n", form.what, form.opcode);
  page +=
      "\nNor are tensor maps with an interleaved layout, a 96-byte swizzle, an 8-byte flip, or rows narrower than "
      "their swizzle.\n";
  return page + "\n## Special registers\n\n" + special_register_list() + "\n";
}

}  // namespace fenceline::interpreter

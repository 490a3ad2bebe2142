#include "analysis/diagnose/own_lines.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.h"

namespace fenceline::diagnose {
namespace {

using Chain = std::vector<SourcePosition>;  // outermost first

bool is_in_library(const SourcePosition& position) {
  constexpr auto kFolders = std::to_array<std::string_view>(
      {"-linux/include/", "/cuda/include/", "/cccl/", "/include/cuda/", "/include/cooperative_groups", "/include/c++/",
       "/cub/", "/thrust/", "/cute/", "/cutlass/arch/", "/triton/language/"});
  return std::ranges::any_of(kFolders, [&](std::string_view folder) { return contains(position.file, folder); });
}

bool uses_memory_of_others(std::string_view opcode) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"ld.", "st.", "ldmatrix", "stmatrix", "atom", "red.", "cp.", "bar", "mbarrier", "wgmma", "tcgen05"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return opcode.starts_with(start); }) &&
         !contains(opcode, ".param") && !contains(opcode, ".local") && !contains(opcode, ".const");
}

// The calls that all of a function's accesses and barriers lie in, if they part further in.
Chain calls_holding_all(const ptx::Module& module, const ptx::Function& function) {
  Chain common;
  bool is_first = true;
  bool they_part = false;
  for (const ptx::Instruction& instruction : function.instructions) {
    if (!uses_memory_of_others(instruction.opcode)) continue;
    const Chain inside_out = module.source_chain(instruction);
    // The compiler gives line 0, and no call site, to what it has merged.
    if (inside_out.empty()) continue;
    if (std::exchange(is_first, false)) common.assign(inside_out.rbegin(), inside_out.rend());
    const auto end = std::mismatch(common.begin(), common.end(), inside_out.rbegin(), inside_out.rend()).first;
    they_part |= end != common.end();
    common.erase(end, common.end());
    if (common.empty()) break;
  }
  return they_part ? common : Chain{};
}

// A helper is defined before its call. What it calls back to, further down the same file, is a lambda in that call.
std::size_t lambda_within(const Chain& chain, std::size_t call) {
  const auto lies_below = [&](std::size_t frame) {
    return chain[frame].file == chain[call].file && chain[frame].line > chain[call].line;
  };
  for (std::size_t frame = call + 1; frame < chain.size(); ++frame) {
    if (lies_below(frame)) return frame == call + 1 ? call : lambda_within(chain, frame);
  }
  return call;
}

}  // namespace

Site OwnLines::site(int function, int instruction) const {
  const ptx::Instruction& found = module_.functions[function].instructions[instruction];
  Site site{function, instruction, found.opcode, module_.position_of(found), module_.source_chain(found)};
  if (site.source.size() < 2) return site;
  const auto [calls, is_new] = forwarding_calls_.try_emplace(function);
  if (is_new) calls->second = calls_holding_all(module_, module_.functions[function]);
  const Chain chain(site.source.rbegin(), site.source.rend());
  std::size_t own = 0;
  while (own < calls->second.size() && own + 1 < chain.size() && chain[own] == calls->second[own] &&
         !is_in_library(chain[own + 1]))
    ++own;
  site.outer_calls = lambda_within(chain, own);
  return site;
}

}  // namespace fenceline::diagnose

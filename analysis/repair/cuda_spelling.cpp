#include "analysis/repair/cuda_spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "analysis/repair/cuda_outline.h"
#include "support/text.h"

namespace fenceline::repair {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kBuiltIns{{
    {"bar.sync 0;", "__syncthreads();"},
    {"barrier.sync 0;", "__syncthreads();"},
    {"bar.warp.sync -1;", "__syncwarp();"},
    {"bar.warp.sync 0xffffffff;", "__syncwarp();"},
    {"fence.acq_rel.cta;", "__threadfence_block();"},
    {"fence.sc.cta;", "__threadfence_block();"},
    {"fence.acq_rel.gpu;", "__threadfence();"},
    {"fence.sc.gpu;", "__threadfence();"},
    {"fence.acq_rel.sys;", "__threadfence_system();"},
    {"fence.sc.sys;", "__threadfence_system();"},
    {"membar.gl;", "__threadfence();"},
    {"barrier.cluster.arrive; barrier.cluster.wait;", "__cluster_barrier_arrive(); __cluster_barrier_wait();"},
}};

// The adjacent string literals that start at or after `from`.
std::string assembly_from(std::string_view text, std::size_t from) {
  std::string assembly;
  for (std::size_t open = text.find('"', from); open < text.size() && text[open] == '"';) {
    const std::size_t close = std::min(text.find('"', open + 1), text.size());
    assembly += text.substr(open + 1, close - open - 1);
    open = text.find_first_not_of(" \t\n", close + 1);
  }
  boost::replace_all(assembly, "\\n", " ");
  boost::replace_all(assembly, "\\t", " ");
  return boost::replace_all_copy(squeezed(assembly), " ;", ";");
}

std::optional<std::string> wrapper_call(const std::string& instruction, const std::vector<Wrapper>& wrappers) {
  const std::size_t blank = instruction.find(' ');
  const std::string opcode = instruction.substr(0, blank);
  for (const Wrapper& wrapper : wrappers) {
    if (wrapper.parameters > 0) continue;
    const bool covers = wrapper.assembly == instruction ||
                        (wrapper.assembly == "fence.proxy.async;" && instruction.starts_with("fence.proxy.async."));
    if (covers && !wrapper.is_template) return fmt::format("{}{}();", wrapper.scope, wrapper.name);
    if (wrapper.is_template && wrapper.assembly == opcode + " %0;") {
      return fmt::format("{}{}<{}>();", wrapper.scope, wrapper.name,
                         instruction.substr(blank + 1, instruction.size() - blank - 2));
    }
  }
  return std::nullopt;
}

std::optional<std::string> pipeline_primitive(std::string_view instruction) {
  constexpr std::string_view kWait = "cp.async.wait_group ";
  if (instruction == "cp.async.commit_group;") return "__pipeline_commit();";
  if (!instruction.starts_with(kWait)) return std::nullopt;
  instruction.remove_suffix(1);
  return fmt::format("__pipeline_wait_prior({});", instruction.substr(kWait.size()));
}

}  // namespace

std::vector<Wrapper> find_wrappers(std::string_view text) {
  const CudaOutline outline = outline_cuda(text);
  const std::string with_literals = without_comments(text);
  std::vector<Wrapper> wrappers;
  for (const CudaFunction& function : outline.functions) {
    const std::string_view body =
        std::string_view(outline.code).substr(function.body_begin, function.body_end - function.body_begin);
    const std::size_t first = std::min(find_word(body, "asm", 0, body.size()), body.find("__asm"));
    if (first == std::string_view::npos || std::ranges::count(body, ';') > 4) continue;
    if (find_word(body, "asm", first + 1, body.size()) != std::string_view::npos) continue;
    if (function.parameters.empty() && contains(body, "__sync")) continue;
    wrappers.push_back({function.scope, function.name, function.is_template, function.parameters.size(),
                        assembly_from(with_literals, function.body_begin + first)});
  }
  return wrappers;
}

std::optional<Spelling> spell_in_cuda(const std::string& instructions, const std::vector<Wrapper>& wrappers,
                                      std::string_view text) {
  if (instructions.find_first_of("%[\"") != std::string::npos) return std::nullopt;
  const std::string plain = fmt::format(R"(asm volatile("{}" ::: "memory");)", instructions);
  const auto built_in =
      std::ranges::find(kBuiltIns, instructions, &std::pair<std::string_view, std::string_view>::first);
  if (built_in != kBuiltIns.end()) return Spelling{std::string(built_in->second), plain};
  std::optional<std::string> call = wrapper_call(instructions, wrappers);
  if (!call && contains(text, "__pipeline_memcpy_async")) call = pipeline_primitive(instructions);
  return Spelling{call.value_or(plain), plain};
}

std::vector<std::pair<std::string, std::string>> library_substitutions(const std::string& from, const std::string& to) {
  std::vector<std::pair<std::string, std::string>> words;
  if (const std::string old_order(order_of(from)), order(order_of(to)); old_order != order) {
    for (const char* prefix : {"memory_order_", "sem_"}) words.emplace_back(prefix + old_order, prefix + order);
    words.emplace_back("ATOMIC_" + boost::to_upper_copy(old_order), "ATOMIC_" + boost::to_upper_copy(order));
  }
  if (const std::string_view scope = scope_of(to); scope != scope_of(from)) {
    const bool system = scope == "sys";
    words.emplace_back("__threadfence_block", system ? "__threadfence_system" : "__threadfence");
    words.emplace_back("__threadfence_cluster", system ? "__threadfence_system" : "__threadfence");
    words.emplace_back("thread_scope_block", system ? "thread_scope_system" : "thread_scope_device");
    words.emplace_back("THREAD_SCOPE_BLOCK", system ? "THREAD_SCOPE_SYSTEM" : "THREAD_SCOPE_DEVICE");
    words.emplace_back("scope_cta", fmt::format("scope_{}", scope));
    if ((roles_of(from) & kStrongWrite) != 0) words.emplace_back("_block(", system ? "_system(" : "(");
  }
  if (contains(from, ".read") && !contains(to, ".read")) words.emplace_back("wait_group_read", "wait_group");
  return words;
}

}  // namespace fenceline::repair

#include "workflows/check/coverage.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "analysis/diagnose/own_lines.h"
#include "analysis/interpreter/program.h"
#include "analysis/repair/roles.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

using results::Need;
using SiteCopies = std::vector<checker::Site>;

// A barrier that reduces computes a value too, so it cannot just go.
bool can_be_taken_out(const std::string& opcode) {
  using namespace repair;
  constexpr Roles kWaits = kCopyWait | kBulkWait | kWgmmaWait | kMbarrierWait | kGridWait | kTensorWait;
  constexpr Roles kOrders = kBarrier | kWarpSync | kClusterBarrier | kFence | kProxyFence | kWgmmaFence | kTensorFence;
  return (roles_of(opcode) & (kWaits | kOrders)) != 0 && !contains(opcode, ".red");
}

bool is_same_source(const checker::Site& one, const checker::Site& other) {
  return one.opcode == other.opcode && one.source == other.source && (!one.source.empty() || one.ptx == other.ptx);
}

std::vector<SiteCopies> synchronization_of(const ptx::Module& module, const ptx::Function& kernel) {
  interpreter::Memory memory;
  const interpreter::Program program = interpreter::link(module, kernel, interpreter::load_variables(module, memory));
  const diagnose::OwnLines lines(module);
  std::vector<SiteCopies> found;
  for (std::uint32_t op = 0; op < program.ops.size(); ++op) {
    const ptx::Instruction* instruction = program.instruction_of(op);
    if (instruction == nullptr || !can_be_taken_out(instruction->opcode)) continue;
    checker::Site site = lines.site(program.ops[op].function, program.ops[op].instruction);
    const auto known =
        std::ranges::find_if(found, [&](const SiteCopies& each) { return is_same_source(each[0], site); });
    (known == found.end() ? found.emplace_back() : *known).push_back(std::move(site));
  }
  return found;
}

// In place, so that every other instruction keeps its number. A wait on an mbarrier succeeds at once.
void take_out(ptx::Instruction& instruction) {
  const ptx::Operand zero{.kind = ptx::Operand::Kind::Integer};
  const bool has_result = (repair::roles_of(instruction.opcode) & repair::kMbarrierWait) != 0;
  instruction.opcode = has_result ? "setp.eq.u32" : "pmevent";
  instruction.operands = has_result ? std::vector{instruction.operands[0], zero, zero} : std::vector{zero};
}

bool some_copy_ran(const SiteCopies& copies, const checker::Report& report) {
  const auto idle = std::ranges::find(report.caveats, checker::Caveat::Topic::NeverExecuted, &checker::Caveat::topic);
  return idle == report.caveats.end() || std::ranges::any_of(copies, [&](const checker::Site& copy) {
           return std::ranges::none_of(idle->sites, [&](const checker::Site& site) {
             return site.function == copy.function && site.instruction == copy.instruction;
           });
         });
}

// The first of `found` that is between other lines than any of `known`.
const checker::Finding* first_new(const std::vector<checker::Finding>& found,
                                  const std::vector<checker::Finding>& known) {
  const auto lines_of = [](const checker::Finding& each) {
    return std::set{to_string(each.first.site.position()), to_string(each.second.value_or(each.first).site.position())};
  };
  const auto fresh = std::ranges::find_if(found, [&](const checker::Finding& finding) {
    return std::ranges::none_of(known, [&](const auto& other) { return lines_of(other) == lines_of(finding); });
  });
  return fresh == found.end() ? nullptr : &*fresh;
}

std::pair<Need, std::string> need_for(const SiteCopies& copies, Kernel kernel, const checker::Report& whole,
                                      const checker::Options& options) {
  if (!whole.ran_to_its_end()) return {Need::Unknown, "the launch did not run to its end"};
  if (!some_copy_ran(copies, whole)) return {Need::NeverRan, ""};
  const auto code = std::make_shared<DeviceCode>(DeviceCode{.module = kernel.code->module});
  for (const checker::Site& copy : copies)
    take_out(code->module.functions[copy.function].instructions[copy.instruction]);
  kernel.code = code;
  checker::Report without;
  try {
    without = check_kernel(kernel, options);
  } catch (const InputError& error) {
    return {Need::Unknown, error.what()};
  }
  const checker::Finding* finding = first_new(without.hazards, whole.hazards);
  if (finding == nullptr) finding = first_new(without.notes, whole.notes);
  if (finding != nullptr) return {Need::Needed, finding->message};
  if (!without.hazards.empty()) return {Need::Unknown, "the launch has a hazard with it too"};
  if (!without.doubts.empty()) return {Need::Unknown, without.doubts[0].message};
  return {Need::Unneeded, ""};
}

}  // namespace

void add_coverage(std::vector<results::CoveredSite>& coverage, const Kernel& kernel, const checker::Report& whole,
                  checker::Options options) {
  if (whole.hazards.empty()) options.most_hazards = 1;
  options.most_steps = steps_for_variants(whole, options);
  const ptx::Module& module = kernel.code->module;
  for (const SiteCopies& copies : synchronization_of(module, module.kernel(kernel.launch.kernel))) {
    const auto known = std::ranges::find_if(
        coverage, [&](const results::CoveredSite& each) { return is_same_source(each.site, copies[0]); });
    results::CoveredSite& covered =
        known == coverage.end() ? coverage.emplace_back(results::CoveredSite{copies[0]}) : *known;
    if (covered.need == Need::Needed) continue;
    std::pair<Need, std::string> here = need_for(copies, kernel, whole, options);
    if (here.first > covered.need) std::tie(covered.need, covered.because) = std::move(here);
  }
  std::ranges::stable_sort(coverage, {}, [](const results::CoveredSite& each) {
    return std::tie(each.site.position().file, each.site.position().line);
  });
}

}  // namespace fenceline::workflows

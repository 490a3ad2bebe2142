#include "results/check/checked_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace fenceline::results {
namespace {

std::string describe_index(const Extent& index) {
  if (index.y == 0 && index.z == 0) return std::to_string(index.x);
  return fmt::format("({},{},{})", index.x, index.y, index.z);
}

}  // namespace

checker::Verdict CheckedFile::verdict() const {
  if (!hazards.empty()) return checker::Verdict::Hazard;
  return is_complete() ? checker::Verdict::Clean : checker::Verdict::Inconclusive;
}

std::size_t CheckedFile::new_hazards() const { return std::ranges::count(hazards, false, &FileFinding::known); }

bool CheckedFile::is_complete() const {
  return !failure && std::ranges::all_of(launches, [](const CheckedLaunch& launch) {
    return launch.report.doubts.empty() && launch.report.verdict != checker::Verdict::Inconclusive &&
           !launch.stopped_early;
  });
}

const SourcePosition& CheckedFile::position_of(const checker::Site& site) const {
  return language == Language::Ptx ? site.ptx : site.position();
}

std::string describe(const checker::ThreadId& thread) {
  if (!thread.name.empty()) return thread.name;
  if (!thread.launch.empty())
    return fmt::format("thread {} of block {} of {}", describe_index(thread.thread), describe_index(thread.block),
                       thread.launch);
  return fmt::format("thread {} of block {}{}", describe_index(thread.thread), describe_index(thread.block),
                     thread.in_predecessor ? " of the kernel before" : "");
}

std::string describe(const checker::Access& access) {
  return fmt::format("{} ({}) by {}", access.what, access.site.opcode, describe(access.thread));
}

std::string describe(const checker::Bytes& bytes) {
  std::string object = fmt::format("{} {}", bytes.space, bytes.object);
  if (bytes.size == 0) return object;
  return fmt::format("{}, bytes {} to {}", object, bytes.offset, bytes.offset + bytes.size - 1);
}

std::string_view to_string(checker::Role role) {
  using checker::Role;
  constexpr std::array<std::pair<Role, std::string_view>, 9> kNames{{{Role::Wait, "wait"},
                                                                     {Role::Commit, "commit"},
                                                                     {Role::Barrier, "barrier"},
                                                                     {Role::Release, "release"},
                                                                     {Role::Acquire, "acquire"},
                                                                     {Role::Expect, "expect"},
                                                                     {Role::Cause, "cause"},
                                                                     {Role::Call, "call"},
                                                                     {Role::Repair, "repair"}}};
  const auto* const found = std::ranges::find(kNames, role, &std::pair<Role, std::string_view>::first);
  return found == kNames.end() ? "synchronization" : found->second;
}

std::string_view to_string(checker::RepairTrial trial) {
  switch (trial) {
    case checker::RepairTrial::Passed: return "tried";
    case checker::RepairTrial::Failed: return "unconfirmed";
    case checker::RepairTrial::Untried: break;
  }
  return "untried";
}

}  // namespace fenceline::results

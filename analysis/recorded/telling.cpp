#include "analysis/recorded/telling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <utility>

namespace fenceline::recorded {
namespace {

using diagnose::Finding;
using diagnose::Kind;
using OperationKind = Operation::Kind;

constexpr std::size_t kMostFramesShown = 3;

std::string base_name(const std::string& path) { return std::filesystem::path(path).filename(); }

SourcePosition position_of(const recording::Frame& frame) {
  if (!frame.file.empty()) return {frame.file, frame.line};
  return {fmt::format("{}+0x{:x}", frame.object, frame.offset)};
}

std::string_view noun_of(const Operation& operation, bool writes) {
  switch (operation.kind) {
    case OperationKind::Copy: return "copy";
    case OperationKind::Memset: return "memset";
    case OperationKind::Launch: return "launch";
    case OperationKind::Allocation: return "allocation";
    case OperationKind::Release: return "free";
    case OperationKind::HostAccess: break;
  }
  return writes ? "write" : "read";
}

// One side of a clash.
class Party {
 public:
  Party(const Use& use, const Workload& work, const Wording& wording)
      : use(use), operation(work.operation(use.operation)), work_(work), wording_(wording) {}

  bool is_host() const {
    return operation.kind == OperationKind::HostAccess || work_.transcript.is_on_host(operation.task);
  }
  std::string stream() const { return work_.transcript.stream_name(operation.task); }
  std::string kernel() const { return wording_.kernel_name(work_.launches[use.operation]->code->name); }

  bool has_peer_in_stream_of(const Party& other) const {
    const timeline::Timeline& tasks = work_.transcript.timeline();
    return use.touch != nullptr &&
           std::ranges::any_of(work_.showings[use.operation]->members, [&](const Launched* member) {
             return tasks[work_.operation(member->operation).task].stream == tasks[other.operation.task].stream;
           });
  }

  // "the launch of k at main.cu:21".
  std::string call() const {
    const std::string at = wording_.at(operation.caller);
    const std::string what = use.touch != nullptr ? "the launch of " + kernel()
                             : operation.kind == OperationKind::HostAccess
                                 ? fmt::format("the host's {}", noun_of(operation, use.writes))
                                 : fmt::format("the {}", noun_of(operation, use.writes));
    return at.empty() ? what : fmt::format("{} at {}", what, at);
  }

  std::string phrase() const {
    std::string whole = is_host() ? call() : fmt::format("{} ({})", call(), stream());
    if (use.touch == nullptr) return whole;
    const SourcePosition& position = use.touch->example.site.position();
    return fmt::format("the {} at {}:{} in {}", use.touch->example.what, base_name(position.file), position.line,
                       whole);
  }

  void describe(diagnose::Access& access, Finding& finding) const {
    std::vector<diagnose::RelatedSite> stack = wording_.stack_of(operation.caller);
    if (use.touch != nullptr) {
      access = use.touch->example;
      access.thread = {.name = fmt::format("{} in {}", kernel(), stream())};
    } else {
      access = {.what = std::string(noun_of(operation, use.writes)), .writes = use.writes, .asynchronous = !is_host()};
      if (!stack.empty()) access.site = stack[0].site;
      if (!stack.empty()) stack.erase(stack.begin());
      access.site.opcode =
          operation.kind == OperationKind::HostAccess || operation.caller.name.empty() ? "host" : operation.caller.name;
      access.thread.name =
          fmt::format("host thread {}{}", operation.caller.thread, is_host() ? "" : ", in " + stream());
    }
    for (diagnose::RelatedSite& call : stack) {
      const auto is_same = [&](const diagnose::RelatedSite& known) {
        return known.site.position() == call.site.position();
      };
      if (std::ranges::none_of(finding.related, is_same)) finding.related.push_back(std::move(call));
    }
  }

  const Use& use;
  const Operation& operation;

 private:
  const Workload& work_;
  const Wording& wording_;
};

std::string wait_for(const Party& first, const Party& second) {
  if (first.stream() == "a graph" && second.stream() == "a graph")
    return "give the second node a dependency on the first; under capture, record an event after the one and wait for "
           "it before the other";
  if (second.is_host())
    return fmt::format("before {}, synchronize with {}, or with an event recorded after {}", second.call(),
                       first.stream() == "a graph" ? "the graph's stream" : first.stream(), first.call());
  return fmt::format("record an event after {}, and make {} wait for it; or put both in one stream", first.call(),
                     second.stream());
}

void say(Finding& finding, Kind kind, std::string message) {
  finding.kind = kind;
  finding.message = std::move(message);
}

void explain_clash(Finding& finding, const Party& first, const Party& second, const Workload& work) {
  finding.missing_edge = fmt::format("the end of {} must come before {}", first.call(), second.call());
  finding.repair = wait_for(first, second);
  const timeline::Timeline& tasks = work.transcript.timeline();
  if (first.operation.kind == OperationKind::Release) {
    say(finding, Kind::OutsideAllocation, fmt::format("{} uses memory after {}", second.phrase(), first.phrase()));
    finding.missing_edge = "each use must come before the free";
    finding.repair = fmt::format("move {} below {}, and order it after that", first.call(), second.call());
  } else if (second.operation.kind == OperationKind::Release) {
    say(finding, Kind::OutsideAllocation,
        fmt::format("{} can release memory that {} still uses", second.phrase(), first.phrase()));
  } else if (first.operation.kind == OperationKind::Allocation) {
    say(finding, Kind::OutsideAllocation, fmt::format("{} can run before {}", second.phrase(), first.phrase()));
  } else if (first.operation.seems_blocking && first.use.writes) {
    say(finding, Kind::UnfinishedCopy,
        fmt::format("{} returns before it is done, so {} can overtake it", first.phrase(), second.phrase()));
  } else if (second.is_host()) {
    const bool is_early = first.use.touch == nullptr && first.use.writes && !second.use.writes;
    say(finding, is_early ? Kind::UnfinishedCopy : Kind::BufferReused,
        fmt::format("{} touches bytes that {} may not have {} yet", second.phrase(), first.phrase(),
                    first.use.writes ? "written" : "read"));
  } else if (tasks[second.operation.task].prerequisite &&
             tasks[first.operation.task].stream == tasks[second.operation.task].stream) {
    say(finding, Kind::MissingGridWait,
        fmt::format("{} can run before {}, as the launch is programmatic", second.phrase(), first.phrase()));
    finding.repair =
        "put griddepcontrol.wait before the access, and in every kernel between the two; do not load that data by "
        "ld.global.nc";
  } else {
    say(finding, Kind::MissingStreamOrder, fmt::format("nothing orders {} with {}", first.phrase(), second.phrase()));
    if (!first.has_peer_in_stream_of(second) && !second.has_peer_in_stream_of(first)) return;
    finding.missing_edge =
        "the two streams signal to each other, but no release and acquire lie between these accesses";
    finding.repair =
        "signal after the one access and wait before the other, with a release and an acquire whose scope holds both; "
        "volatile orders nothing";
  }
}

}  // namespace

std::string Wording::at(const Caller& caller) const {
  const std::vector<recording::Frame> frames = frames_of(caller.site);
  if (frames.empty()) return "";
  const recording::Frame& frame = frames[0];
  if (!frame.file.empty()) return fmt::format("{}:{}", base_name(frame.file), frame.line);
  const std::string address = base_name(position_of(frame).file);
  return frame.function.empty() ? address
                                : fmt::format("{} in {}", address, frame.function.substr(0, frame.function.find('(')));
}

std::string Wording::name_of(const Allocation& allocation) const {
  const std::string where = allocation.name.empty() ? at(allocation.caller) : allocation.name;
  return fmt::format("allocation {}{}", allocation.number + 1, where.empty() ? "" : " (" + where + ")");
}

std::vector<diagnose::RelatedSite> Wording::stack_of(const Caller& caller) const {
  std::vector<diagnose::RelatedSite> stack;
  for (const recording::Frame& frame : frames_of(caller.site)) {
    if (stack.size() == kMostFramesShown || (!stack.empty() && frame.file.empty())) break;
    stack.push_back(
        {diagnose::Role::Call, {.opcode = caller.name, .ptx = position_of(frame), .source = {position_of(frame)}}});
  }
  return stack;
}

Finding finding_of(const Clash& clash, const Workload& work, const Wording& wording) {
  const Party first(clash.first, work, wording);
  const Party second(clash.second, work, wording);
  constexpr std::array<std::string_view, 5> kSpaces{"global", "pinned", "managed", "global", "global"};
  Finding finding{.bytes = diagnose::Bytes{std::string(kSpaces[static_cast<std::size_t>(clash.allocation->kind)]),
                                           wording.name_of(*clash.allocation), clash.offset, clash.bytes}};
  first.describe(finding.first, finding);
  second.describe(finding.second.emplace(), finding);
  explain_clash(finding, first, second, work);
  return finding;
}

}  // namespace fenceline::recorded

#include "workflows/check/check_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/host/host_checker.h"
#include "analysis/ptx/reader.h"
#include "generator/harness/layout.h"
#include "generator/harness/single_instance.h"
#include "litmus/flow.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/traits.h"
#include "support/unsupported.h"
#include "workflows/check/alias_paths.h"

namespace fenceline::workflows {
namespace {

using litmus::Op;

constexpr std::size_t kStatesToRestate = 5000;
constexpr std::size_t kStatesToAcquit = 20'000;

void name_thread_of(checker::Access& access, const litmus::Test& test) {
  const SourcePosition& position = access.site.position();
  for (std::size_t thread = 0; thread < test.threads.size(); ++thread) {
    for (const litmus::Instruction& instruction : test.threads[thread].code) {
      if (instruction.cell.line == position.line && instruction.cell.column == position.column) {
        access.thread.name = fmt::format("P{}", thread);
      }
    }
  }
}

// The kernel calls location x "global_x" or "shared_x".
std::string location_name(const std::string& variable) {
  const bool has_prefix = variable.starts_with("global_") || variable.starts_with("shared_");
  return variable.substr(has_prefix ? variable.find('_') + 1 : 0);
}

// The kernel knows tensor memory by its lanes and columns.
void name_tmem_of(checker::Finding& finding, const litmus::Test& test, const harness::Layout& layout) {
  const int column =
      static_cast<int>(finding.bytes->offset / 4 / layout.location_columns()) * layout.location_columns();
  const auto storage = std::ranges::find(layout.storage, column, &harness::Storage::column);
  if (storage != layout.storage.end())
    finding.bytes = {"tensor", test.locations[storage - layout.storage.begin()].name, 0, 4};
}

void restate_in_terms_of(const litmus::Test& test, const harness::Layout& layout, checker::Report& report) {
  report.kernel = test.name;
  for (std::vector<checker::Finding>* findings : {&report.hazards, &report.notes}) {
    for (checker::Finding& finding : *findings) {
      name_thread_of(finding.first, test);
      if (finding.second) name_thread_of(*finding.second, test);
      if (finding.bytes) finding.bytes->object = location_name(finding.bytes->object);
      if (finding.bytes && finding.bytes->space == "tensor") name_tmem_of(finding, test, layout);
    }
  }
  // A test fixes its own inputs and placement, and its kernel has code that no thread is meant to run.
  std::erase_if(report.caveats,
                [](const checker::Caveat& caveat) { return caveat.topic != checker::Caveat::Topic::Schedules; });
}

// A barrier does not wait for a thread of the test that has ended, but the kernel's threads go on to its epilogue.
constexpr const char* kEarlyEnd =
    "a thread can end while others wait for it at a barrier; 'fenceline model' judges such a test";

void discard_hangs_of_the_kernel(const harness::Layout& layout, checker::Report& report) {
  const auto is_hang = [](const checker::Finding& hazard) {
    return hazard.kind == checker::Kind::Deadlock || hazard.kind == checker::Kind::DivergentBarrier;
  };
  const bool may_hang_alone = layout.has_uncounted_barriers || layout.has_stand_ins();
  if (may_hang_alone && std::erase_if(report.hazards, is_hang) > 0 && report.hazards.empty()) {
    throw Unsupported(kEarlyEnd);
  }
}

// A stand-in for such a thread adds order, which may hide a race. At a cluster barrier it is relaxed, so it publishes
// only what a fence has released. Returns the test without the barriers that it may have made stronger.
litmus::Test without_doubtful_barriers(litmus::Test test, const harness::Layout& layout) {
  using Name = std::tuple<Op, int, litmus::Value>;
  const auto name_at = [&](int thread, const litmus::Instruction& use) {
    if (use.op == Op::ClusterArrive || use.op == Op::ClusterWait) return Name{Op::ClusterArrive, 0, 0};
    const int block = test.threads[thread].placement.cta;
    return use.op == Op::WarpSync ? Name{use.op, block, 0} : Name{Op::BarrierSync, block, use.operands[0].constant};
  };
  std::set<Name> doubtful;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    const bool has_fence = std::ranges::count(test.threads[thread].code, Op::Fence, &litmus::Instruction::op) > 0;
    for (const harness::StandIn& stand_in : layout.seats[thread].stand_ins) {
      if (stand_in.op == Op::WarpSync || (stand_in.op == Op::ClusterArrive && has_fence)) {
        doubtful.insert(name_at(thread, {.op = stand_in.op}));
      }
      for (const auto& [place, barrier] : layout.barriers) {
        const litmus::Thread& user = test.threads[place.first];
        if (barrier.id != stand_in.barrier.id || user.placement.cta != test.threads[thread].placement.cta) continue;
        doubtful.insert(name_at(place.first, user.code[place.second]));
      }
    }
  }
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    std::erase_if(test.threads[thread].code, [&](const litmus::Instruction& each) {
      return litmus::is_barrier(each.op) && doubtful.contains(name_at(thread, each));
    });
  }
  return test;
}

// The kernel's epilogue expects whatever bytes the test did not, which hides that they can hold up an earlier phase.
void require_bytes_to_be_expected(const litmus::Test& test, const harness::Layout& layout) {
  for (const litmus::Thread& thread : test.threads) {
    for (const litmus::Instruction& instruction : thread.code) {
      if (instruction.op != Op::MbarrierWait || layout.storage[instruction.mbarrier].unexpected_copies <= 0) continue;
      throw Unsupported("an mbarrier gets more bytes than it expects; 'fenceline model' says whether its waits end");
    }
  }
}

// A reduction acquires nothing (ISA 8.11.1), but the atom that a kernel has for one that asks to would.
litmus::Test without_acquiring_reductions(litmus::Test test) {
  for (litmus::Thread& thread : test.threads) {
    for (litmus::Instruction& instruction : thread.code) {
      if (instruction.op != Op::Reduction) continue;
      if (instruction.order == litmus::Order::Acquire) instruction.order = litmus::Order::Relaxed;
      if (instruction.order == litmus::Order::AcqRel) instruction.order = litmus::Order::Release;
    }
  }
  return test;
}

checker::Report check_as_kernel(const litmus::Test& test, const checker::Options& options) try {
  harness::SingleInstance single = harness::emit_single_instance(without_acquiring_reductions(test));
  interpreter::Launch launch{.grid = single.shape.grid, .block = single.shape.block, .cluster = single.shape.cluster};
  for (harness::SingleInstance::Buffer& buffer : single.buffers) {
    launch.arguments.push_back(
        {std::to_string(launch.arguments.size()), std::nullopt, interpreter::Pointer{buffer.name}});
    launch.buffers.push_back({buffer.name, std::move(buffer.contents)});
  }
  checker::Options as_modelled = options;
  as_modelled.volatile_is_relaxed = true;
  as_modelled.folds_consequences = false;
  checker::Report report = checker::check(ptx::read_module(single.ptx, test.file + " (as PTX)"), launch, as_modelled);
  const harness::Layout layout = harness::lay_out(test, true);
  discard_hangs_of_the_kernel(layout, report);
  if (report.verdict == checker::Verdict::Clean) {
    require_bytes_to_be_expected(test, layout);
    const litmus::Test weaker = without_doubtful_barriers(test, layout);
    if (weaker.threads != test.threads && check_as_kernel(weaker, options).verdict != checker::Verdict::Clean) {
      throw Unsupported(kEarlyEnd);
    }
  }
  restate_in_terms_of(test, layout, report);
  return report;
} catch (const Unsupported& reason) {
  return {.verdict = checker::Verdict::Inconclusive,
          .kernel = test.name,
          .doubts = {{checker::Doubt::Cause::UnknownInstruction, reason.what()}}};
}

// With a host thread that launches the threads of each GPU as one kernel.
litmus::Test with_launches(litmus::Test test) {
  std::map<int, std::vector<int>> kernels;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    kernels[test.threads[thread].placement.gpu].push_back(thread);
  }
  litmus::Thread& host = test.threads.emplace_back(litmus::Thread{.placement = {.host = true}});
  for (const auto& [gpu, threads] : kernels) {
    litmus::Instruction& launch = host.code.emplace_back(litmus::instruction_of(Op::Launch));
    launch.launched = threads;
    launch.stream = static_cast<int>(test.streams.size());
    test.streams.push_back({fmt::format("gpu{}", gpu)});
  }
  return test;
}

checker::Report search_schedules(const litmus::Test& test, bool strict = false, const host::Limits& limits = {}) {
  return host::check(with_launches(test), limits, strict);
}

// Sampled runs know only the plainest way in which reads force the order of fence.sc.
bool may_be_ordered_by_sc_fences(const litmus::Test& test, const checker::Report& report) {
  const auto has_sc_fence = [](const litmus::Thread& thread) {
    return std::ranges::count(thread.code, litmus::Order::Sc, &litmus::Instruction::order) > 0;
  };
  const auto is_plain_race = [&](const checker::Finding& hazard) {
    using enum checker::Kind;
    return hazard.kind == MissingBarrier || hazard.kind == MissingWarpSync || hazard.kind == MissingRelease ||
           hazard.kind == MissingAcquire || hazard.kind == NarrowScope || hazard.kind == DataRace ||
           (litmus::uses_tcgen05(test) && hazard.bytes);
  };
  return std::ranges::count_if(test.threads, has_sc_fence) > 1 && std::ranges::all_of(report.hazards, is_plain_race);
}

// Whether the search's hazard is one that the kernel's runs have shown, and let pass with a note. It has notes of
// its own for tensor memory.
bool is_noted(const checker::Finding& hazard, const checker::Report& of_kernel) {
  return std::ranges::any_of(of_kernel.notes, [&](const checker::Finding& note) {
    return hazard.bytes && note.bytes && note.bytes->space != "tensor" && hazard.bytes->object == note.bytes->object;
  });
}

checker::Report search_beyond(const litmus::Test& test, const checker::Report& of_kernel, bool strict,
                              host::Limits limits = {}) {
  if (!of_kernel.notes.empty()) limits.states_with_a_race = limits.states;
  checker::Report of_search = search_schedules(test, strict, limits);
  std::erase_if(of_search.hazards, [&](const checker::Finding& hazard) { return is_noted(hazard, of_kernel); });
  return of_search;
}

// A sampled run is an interleaving but for stale loads, so a search looks for the faults that need more. Where it
// cannot tell, neither can they.
checker::Report confirmed_by_search(const litmus::Test& test, const checker::Report& of_kernel, bool strict) {
  const auto has_strong_operation = [](const litmus::Thread& thread) {
    return std::ranges::any_of(thread.code, [](const litmus::Instruction& each) {
      return each.op == Op::BulkReduce || litmus::is_tcgen05(each.op) ||
             (each.order != litmus::Order::Weak && !litmus::is_barrier(each.op));
    });
  };
  if (std::ranges::none_of(test.threads, has_strong_operation)) return of_kernel;
  checker::Report of_search = search_beyond(test, of_kernel, strict);
  if (!of_search.hazards.empty()) return of_search;
  checker::Report confirmed = of_kernel;
  confirmed.doubts = of_search.doubts;
  if (!confirmed.doubts.empty()) confirmed.verdict = checker::Verdict::Inconclusive;
  return confirmed;
}

// The kernel ends each thread with waits and a commit of its own, which its advice would speak of.
checker::Report in_the_tests_words(const litmus::Test& test, const checker::Report& of_kernel, bool strict) {
  if (!litmus::uses_tcgen05(test)) return of_kernel;
  checker::Report of_search = search_beyond(test, of_kernel, strict, {.states = kStatesToRestate});
  of_search.doubts = of_kernel.doubts;
  return of_search.hazards.empty() ? of_kernel : of_search;
}

// Sampled runs of its kernel follow wgmma and PTX's sizes. A search of all its schedules follows threads that end
// early, reorderings, and the orders of fence.sc.
checker::Report check_plain_test(const litmus::Test& test, const checker::Options& options) {
  checker::Report of_kernel = check_as_kernel(test, options);
  if (of_kernel.verdict == checker::Verdict::Clean) return confirmed_by_search(test, of_kernel, options.strict);
  const bool has_hazard = of_kernel.verdict == checker::Verdict::Hazard;
  if (has_hazard && !may_be_ordered_by_sc_fences(test, of_kernel))
    return in_the_tests_words(test, of_kernel, options.strict);
  if (has_hazard) {
    const host::Exploration found =
        host::explore(with_launches(test), {.states = kStatesToAcquit, .states_with_a_race = 0});
    if (!found.races.empty() || !found.is_complete()) return in_the_tests_words(test, of_kernel, options.strict);
  }
  checker::Report of_search = search_schedules(test, options.strict);
  const bool says_more = of_search.verdict != checker::Verdict::Inconclusive && of_search.verdict != of_kernel.verdict;
  return says_more ? of_search : of_kernel;
}

checker::Finding finding_for(const litmus::Test& test, const Crossing& crossing) {
  const auto access_at = [&](host::Side side) {
    const litmus::Instruction& instruction = host::at(test, side.site);
    return checker::Access{.site = {.opcode = litmus::print(test, instruction),
                                    .ptx = {test.file, instruction.cell.line, instruction.cell.column}},
                           .thread = {.name = fmt::format("P{}", side.site.thread)},
                           .what = side.writes ? "store" : "load",
                           .writes = side.writes};
  };
  const litmus::Location& location = test.locations[crossing.conflict.location];
  const checker::Access first = access_at(crossing.conflict.first);
  const checker::Access second = access_at(crossing.conflict.second);
  return {.kind = checker::Kind::MissingProxyFence,
          .message = fmt::format("{} '{}' and {} '{}' reach {} by different paths", first.thread.name,
                                 first.site.opcode, second.thread.name, second.site.opcode, location.name),
          .missing_edge = fmt::format("a fence for the {} proxy must lie between them", name_of(crossing.lacks)),
          .repair = crossing.lacks == litmus::Proxy::Alias
                        ? "put fence.proxy.alias between them"
                        : "PTX has no such fence, so put them in different kernels, or use ld and st",
          .first = first,
          .second = second,
          .bytes = checker::Bytes{std::string(name_of(location.space)), location.name, 0,
                                  static_cast<std::uint64_t>(location.bytes)}};
}

// A crossing that lacks a fence races if both accesses run: one always does, and the other at least sometimes.
void add_crossings(const litmus::Test& test, const litmus::Test& plain, checker::Report& report) {
  const std::vector<Crossing> crossings = crossings_of(test);
  if (crossings.empty() && !has_strong_proxy_access(test)) return;
  const host::Exploration found = host::explore(with_launches(plain));
  const auto always_runs = [&](host::Side side) {
    return !litmus::is_conditional(test.threads[side.site.thread], side.site.index);
  };
  const auto may_run = [&](host::Side side) { return always_runs(side) || found.executed.contains(side.site); };
  bool is_open = has_strong_proxy_access(test) || !found.is_complete();
  for (const Crossing& crossing : crossings) {
    const auto [first, second, location] = crossing.conflict;
    is_open |= may_run(first) && may_run(second);
    const bool both_run = may_run(first) && may_run(second) && (always_runs(first) || always_runs(second));
    if (both_run && crossing.lacks != litmus::Proxy::Generic) report.hazards.push_back(finding_for(test, crossing));
  }
  if (!is_open && report.hazards.empty()) return;
  report.verdict = report.hazards.empty() ? checker::Verdict::Inconclusive : checker::Verdict::Hazard;
  if (!report.hazards.empty()) return;
  if (checker::Report of_search = search_schedules(test); of_search.verdict != checker::Verdict::Inconclusive) {
    report = std::move(of_search);
    return;
  }
  report.doubts.push_back({checker::Doubt::Cause::UnknownInstruction,
                           "the checker does not follow the order that an alias or a proxy keeps; "
                           "'fenceline model' does"});
}

}  // namespace

checker::Report check_test(const litmus::Test& test, const checker::Options& options) {
  if (litmus::has_host_thread(test)) return host::check(test);
  const litmus::Test plain = on_plain_paths(test);
  checker::Report report = check_plain_test(plain, options);
  if (report.verdict == checker::Verdict::Clean) add_crossings(test, plain, report);
  return report;
}

bool reports_race(const checker::Report& report) {
  return std::ranges::any_of(report.hazards, [](const checker::Finding& hazard) {
    return hazard.second && hazard.bytes && hazard.kind != checker::Kind::Deadlock;
  });
}

}  // namespace fenceline::workflows

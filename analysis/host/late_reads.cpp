#include "analysis/host/late_reads.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "litmus/flow.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::host {
namespace {

using litmus::Instruction;
using litmus::kNone;
using litmus::Op;

int location_read_by(const litmus::Test& test, const Instruction& read) {
  return updates_mbarrier(read) ? read.mbarrier : physical_location(test, read.location);
}

bool is_strong_read(const Instruction& instruction) {
  return updates_mbarrier(instruction) ||
         (is_access(instruction.op) && instruction.op != Op::Store && instruction.order != litmus::Order::Weak);
}

bool can_wake_others(const Instruction& instruction) {
  return (traits_of(instruction.op).writes && instruction.order != litmus::Order::Weak) ||
         (instruction.mbarrier != kNone && instruction.op != Op::MbarrierWait) || is_barrier(instruction.op) ||
         is_host_call(instruction.op);
}

bool changes(const litmus::Test& test, const Instruction& instruction, int location) {
  if (instruction.op == Op::MbarrierWait) return false;
  return instruction.mbarrier == location || lands_on(instruction, location) ||
         (traits_of(instruction.op).writes && physical_location(test, instruction.location) == location);
}

// Whether something that the reader does could have to come before this write of another thread.
bool can_be_held_up(const litmus::Test& test, Site write, int reader) {
  const litmus::Thread& thread = test.threads[write.thread];
  const auto listens = [](const Instruction& above) {
    return is_strong_read(above) || traits_of(above.op).waits || above.op == Op::ReduceAsync ||
           above.op == Op::BulkReduce || above.op == Op::CpAsyncArrive;
  };
  return std::ranges::any_of(std::span(thread.code).first(write.index), listens) ||
         litmus::is_in_loop(thread, write.index) || launch_of(test, write.thread) != launch_of(test, reader) ||
         thread.placement.host;
}

// The instructions below that the thread can run without the read's value, up to a branch on it.
bool runs_ahead_to(const std::vector<Instruction>& code, int index, const auto& is_sought) {
  std::vector<int> unknown = litmus::results_of(code[index]);
  for (const Instruction& below : std::span(code).subspan(index + 1)) {
    if (std::ranges::none_of(unknown, [&](int number) { return names_register(below, number); })) {
      if (is_sought(below)) return true;
    } else if (traits_of(below.op).jumps) {
      return false;
    } else {
      std::ranges::copy(litmus::results_of(below), std::back_inserter(unknown));
    }
  }
  return false;
}

}  // namespace

bool gains_by_staying_open(const litmus::Test& test, Site site) {
  const std::vector<Instruction>& code = test.threads[site.thread].code;
  if (!is_strong_read(code[site.index])) return false;
  const int location = location_read_by(test, code[site.index]);
  if (runs_ahead_to(code, site.index, [&](const Instruction& below) { return lands_on(below, location); })) return true;
  const auto is_late_rival = [&](Site other) {
    return other.thread != site.thread && changes(test, at(test, other), location) &&
           can_be_held_up(test, other, site.thread);
  };
  return runs_ahead_to(code, site.index, can_wake_others) && std::ranges::any_of(all_sites(test), is_late_rival);
}

bool may_read_release(const litmus::Test& test, Site site) {
  const int location = location_read_by(test, at(test, site));
  const auto is_releasing_fence = [](const Instruction& each) { return each.op == Op::Fence && releases(each.order); };
  return std::ranges::any_of(all_sites(test), [&](Site other) {
    return other.thread != site.thread && changes(test, at(test, other), location) &&
           (releases(at(test, other).order) ||
            std::ranges::any_of(test.threads[other.thread].code, is_releasing_fence));
  });
}

}  // namespace fenceline::host

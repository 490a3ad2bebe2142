#include "analysis/lifting/machine_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "analysis/lifting/dependencies.h"
#include "analysis/lifting/sass.h"
#include "analysis/ptx/reader.h"
#include "litmus/mnemonics.h"
#include "litmus/printer.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "support/text.h"

namespace fenceline::lifting {
namespace {

using litmus::Instruction;
using litmus::Op;
using Cause = Change::Cause;

std::string quoted_at(const litmus::Test& test, int thread, int index) {
  return fmt::format("P{}: {}", thread, litmus::print(test, test.threads[thread].code[index]));
}

// A word of a litmus mnemonic as PTX has it; empty where PTX need not say it.
std::string_view ptx_word(std::string_view word, const Instruction& instruction) {
  static const std::map<std::string_view, std::string_view> renamed{{"tld", "tex"}, {"cold", "const"}, {"sub", "add"},
                                                                    {"weak", ""},   {"red", ""},       {"generic", ""}};
  if (const auto found = renamed.find(word); found != renamed.end()) return found->second;
  const bool is_type = word.size() > 1 && std::isdigit(word[1]) != 0 && contains("bsu", word.substr(0, 1));
  if (is_type) return word.substr(1);
  const bool has_no_order = instruction.proxy == litmus::Proxy::Surface && litmus::is_update(instruction.op);
  const bool is_order = word == name_of(instruction.order) || word == name_of(instruction.scope);
  const bool is_mbarrier_default = instruction.mbarrier != litmus::kNone && word == "cta";
  return (has_no_order && is_order) || is_mbarrier_default || (litmus::is_barrier(instruction.op) && word == "cta")
             ? ""
             : word;
}

bool touches_data(const Instruction& instruction) { return instruction.location != litmus::kNone; }

// Whether coherence orders two accesses of one thread.
bool keep_order(const Instruction& first, const Instruction& second) {
  const auto is_generic = [](const Instruction& one) {
    return litmus::is_access(one.op) && one.proxy == litmus::Proxy::Generic && !one.non_coherent;
  };
  const bool overlap = first.location == second.location &&
                       first.offset < second.offset + litmus::total_bytes(second) &&
                       second.offset < first.offset + litmus::total_bytes(first);
  const bool are_strong = first.order != litmus::Order::Weak && second.order != litmus::Order::Weak;
  return is_generic(first) && is_generic(second) && overlap &&
         (are_strong || first.op != Op::Load || second.op != Op::Load);
}

bool is_surface(const Instruction& access) { return touches_data(access) && access.proxy == litmus::Proxy::Surface; }

// PTX orders one thread's access to a surface only with such accesses in its block (ISA 8.9.5).
bool shares_surfaces(const litmus::Test& test, const litmus::Thread& thread) {
  return std::ranges::any_of(test.threads, [&](const litmus::Thread& other) {
    return &other != &thread && other.placement.cta == thread.placement.cta &&
           std::ranges::any_of(other.code, is_surface);
  });
}

// By a release after it, an acquire before it, or a barrier.
bool orders_surface_access(const Instruction& first, const Instruction& second) {
  return (is_surface(first) && (releases(second.order) || litmus::is_barrier(second.op))) ||
         (is_surface(second) && (acquires(first.order) || litmus::is_barrier(first.op)));
}

class ThreadReading {
 public:
  ThreadReading(const litmus::Test& test, int thread, const Sass& sass, const SassFlow& flow)
      : test_(test),
        number_(thread),
        thread_(test.threads[thread]),
        sass_(sass),
        flow_(flow),
        dependencies_(dependencies_in(thread_)) {
    for (int index = 0; index < std::ssize(thread_.code); ++index) places_.push_back(places_of(index));
  }

  void add_changes(std::vector<Change>& changes) const {
    for (const std::string& what : lost_dependencies()) changes.push_back({Cause::Harness, what});
    if (const std::string what = sass_fault(as_kernel(), sass_, Losses::None); !what.empty()) {
      changes.push_back({Cause::Assembler, what});
    }
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      if (const std::string what = altered(index); !what.empty()) changes.push_back({Cause::Assembler, what});
    }
    add_forbidden_swaps(changes);
    add_order_changes(changes);
  }

 private:
  std::string quoted(int index) const { return quoted_at(test_, number_, index); }

  // The line table credits a wgmma to its commit, its wait or something between them, which may be the harness's.
  std::vector<int> places_of(int index) const {
    const Instruction& instruction = thread_.code[index];
    const auto from_lines = [&](int first, int end) {
      std::vector<int> places;
      for (int place = 0; place < std::ssize(sass_); ++place) {
        const SassInstruction& sass = sass_[place];
        if (sass.origin >= first && sass.origin < end && stands_for(sass, instruction)) places.push_back(place);
      }
      return places;
    };
    const int own = origin_of(number_, index);
    if (instruction.op != Op::Wgmma) return from_lines(own, own + 1);
    const std::vector<int> places = from_lines(own, origin_of(number_ + 1, 0));
    return places.empty() ? from_lines(kHarnessOrigin, kHarnessOrigin + 1) : places;
  }

  // Location 0 stands for all of global memory, and 1 for shared.
  LiftedKernel as_kernel() const {
    LiftedKernel kernel{.globals = 1};
    int block = 1;
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      Instruction instruction = thread_.code[index];
      block += instruction.label.empty() ? 0 : 1;
      if (!dependencies_[index] || instruction.op == Op::Wgmma) continue;
      if (touches_data(instruction)) {
        instruction.location = test_.locations[instruction.location].space == litmus::Space::Shared ? 1 : 0;
      }
      kernel.code.push_back(instruction);
      kernel.origins.push_back({.text = quoted(index), .id = origin_of(number_, index), .block = block});
    }
    return kernel;
  }

  std::vector<std::string> lost_dependencies() const {
    std::vector<std::string> losses;
    std::map<int, std::vector<bool>> dependents;
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      for (const int read : dependencies_[index].value_or(std::set<int>())) {
        if (places_[read].empty() || thread_.code[index].op == Op::Wgmma) continue;
        if (!dependents.contains(read)) dependents[read] = flow_.dependents_of(places_[read]);
        if (std::ranges::all_of(places_[index], [&](int place) { return dependents[read][place]; })) continue;
        losses.push_back(fmt::format("in the SASS, '{}' does not depend on '{}'", quoted(index), quoted(read)));
      }
    }
    return losses;
  }

  std::string altered(int index) const {
    const Instruction& instruction = thread_.code[index];
    if (instruction.op == Op::Wgmma && places_[index].empty()) {
      return fmt::format("in the SASS, '{}' is missing", quoted(index));
    }
    // The hardware has no 16-bit atomic, and makes one of a loop.
    if (!litmus::is_access(instruction.op) || (litmus::is_update(instruction.op) && instruction.bytes == 2)) return "";
    for (const int place : places_[index]) {
      const SassInstruction& sass = sass_[place];
      if (sass.bytes() != litmus::total_bytes(instruction) || (instruction.mmio && !sass.has("MMIO")) ||
          (instruction.non_coherent && !sass.has("CONSTANT"))) {
        return fmt::format("in the SASS, '{}' is {}", quoted(index), sass.opcode);
      }
    }
    return "";
  }

  bool must_not_swap(int first, int second) const {
    return keep_order(thread_.code[first], thread_.code[second]) ||
           (orders_surface_access(thread_.code[first], thread_.code[second]) && shares_surfaces(test_, thread_));
  }

  // Addresses say which comes first only where no jump intervenes.
  void add_forbidden_swaps(std::vector<Change>& changes) const {
    for (int first = 0; first < std::ssize(thread_.code); ++first) {
      for (int second = first + 1; second < std::ssize(thread_.code) && thread_.code[second].label.empty(); ++second) {
        if (places_[first].empty() || places_[second].empty() || places_[first].front() < places_[second].back())
          continue;
        if (!must_not_swap(first, second)) continue;
        changes.push_back({Cause::Assembler, swapped(first, second)});
      }
    }
  }

  std::string swapped(int first, int second) const {
    return fmt::format("in the SASS, '{}' comes before '{}'", quoted(second), quoted(first));
  }

  void add_order_changes(std::vector<Change>& changes) const {
    const auto is_weak_load = [&](int index) {
      return thread_.code[index].op == Op::Load && thread_.code[index].order == litmus::Order::Weak;
    };
    int earlier = litmus::kNone;
    for (int index = 0; index < std::ssize(thread_.code); ++index) {
      if (!thread_.code[index].label.empty()) earlier = litmus::kNone;
      if (!touches_data(thread_.code[index]) || places_[index].empty()) continue;
      const int before = std::exchange(earlier, index);
      if (before == litmus::kNone) continue;
      const int from = places_[before].front();
      const int to = places_[index].front();
      if (from > to && !(is_weak_load(before) && is_weak_load(index)) &&
          std::ranges::count(changes, swapped(before, index), &Change::what) == 0) {
        changes.push_back({Cause::Freedom, swapped(before, index)});
      }
      for (int place = from; place < to && !may_stand_in(before, index); ++place) {
        if (sass_[place].origin != kHarnessOrigin || !orders_memory(sass_[place])) continue;
        changes.push_back({Cause::Freedom, fmt::format("in the SASS, the harness's {} comes after '{}'",
                                                       sass_[place].opcode, quoted(before))});
      }
    }
  }

  // A thread joins its warp at a block barrier just before a bar.warp.sync.
  bool may_stand_in(int from, int to) const {
    return std::ranges::count(thread_.code.begin() + from, thread_.code.begin() + to, Op::WarpSync, &Instruction::op) >
           0;
  }

  const litmus::Test& test_;
  int number_;
  const litmus::Thread& thread_;
  const Sass& sass_;
  const SassFlow& flow_;
  std::vector<std::optional<std::set<int>>> dependencies_;
  std::vector<std::vector<int>> places_;
};

}  // namespace

std::vector<Change> changes_in_ptx(const litmus::Test& test, const std::string& ptx) {
  const ptx::Module module = ptx::read_module(ptx, "the harness");
  std::map<int, std::string> opcodes;
  for (const ptx::Instruction& instruction : module.kernel("litmus").instructions) {
    if (instruction.location != ptx::kNone)
      opcodes[module.locations[instruction.location].line] += instruction.opcode + " ";
  }
  std::vector<Change> changes;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    for (int index = 0; index < std::ssize(test.threads[thread].code); ++index) {
      const Instruction& instruction = test.threads[thread].code[index];
      if (litmus::is_local(instruction.op)) continue;
      const std::string mnemonic = litmus::mnemonic_of(instruction);
      for (const std::string_view word : split(mnemonic, '.')) {
        if (contains(opcodes[origin_of(thread, index)], ptx_word(word, instruction))) continue;
        changes.push_back(
            {Cause::Harness, fmt::format("in the PTX, '{}' has no '{}'", quoted_at(test, thread, index), word)});
        break;
      }
    }
  }
  return changes;
}

std::vector<Change> changes_in_sass(const litmus::Test& test, Sass sass) {
  const SassFlow flow(sass);
  // The line table loses texture and surface instructions, but not the making of their coordinates.
  for (int place = 0; place < std::ssize(sass); ++place) {
    if (!sass[place].opcode.starts_with("SU") && sass[place].base() != "TLD") continue;
    int producer = flow.producer_of(place);
    while (producer >= 0 && contains(sass[producer].opcode, "MOV")) producer = flow.producer_of(producer);
    if (producer >= 0) sass[place].origin = sass[producer].origin;
  }
  std::vector<Change> changes;
  for (int thread = 0; thread < std::ssize(test.threads); ++thread) {
    ThreadReading(test, thread, sass, flow).add_changes(changes);
  }
  return changes;
}

}  // namespace fenceline::lifting

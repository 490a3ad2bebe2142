#include "analysis/lifting/sass.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <optional>

#include "analysis/ptx/reader.h"
#include "litmus/traits.h"
#include "support/text.h"

namespace fenceline::lifting {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Order;
using litmus::Scope;

bool is_plain_access(const Instruction& lifted) { return litmus::is_access(lifted.op); }

// No fence or barrier of PTX orders these.
bool is_outside_model(const Instruction& lifted) {
  return lifted.non_coherent || lifted.proxy != litmus::Proxy::Generic;
}

// As ptxas 12.9 and 13.0 spell them for sm_75 to sm_120. Empty for what needs no instruction of its own.
std::vector<std::string_view> opcodes_for(const Instruction& lifted) {
  const bool is_load = lifted.op == Op::Load;
  if (is_load && lifted.proxy == litmus::Proxy::Texture) return {"TLD"};
  if (is_load && lifted.proxy == litmus::Proxy::Constant) return {"LDC"};
  if (lifted.proxy == litmus::Proxy::Surface) return {"SULD", "SUST", "SURED"};
  switch (lifted.op) {
    case Op::Load: return {"LD", "LDG", "LDS"};
    case Op::Store: return {"ST", "STG", "STS"};
    case Op::Atomic:
    case Op::Reduction: return {"ATOM", "ATOMG", "ATOMS", "RED", "REDG"};
    case Op::ProxyFence: return {lifted.proxy == litmus::Proxy::Alias ? "MEMBAR" : "FENCE"};
    case Op::BarrierSync:
    case Op::BarrierArrive: return {"BAR"};
    case Op::ClusterArrive: return {"UCGABAR_ARV"};
    case Op::ClusterWait: return {"UCGABAR_WAIT"};
    case Op::CpAsync: return {"LDGSTS"};
    case Op::CpAsyncCommit: return {"LDGDEPBAR"};
    case Op::CpAsyncWaitGroup:
    case Op::CpAsyncWaitAll:
    case Op::BulkWaitGroup: return {"DEPBAR"};
    case Op::CpAsyncArrive: return {"ARRIVES"};
    case Op::MbarrierArrive:
    case Op::MbarrierArriveExpectTx:
    case Op::MbarrierExpectTx:
    case Op::MbarrierWait: return {"SYNCS", "ATOMS", "LDS", "ATOM", "LD"};
    case Op::BulkCopy: return {"UBLKCP", "UTMALDG", "UTMASTG"};
    case Op::BulkReduce: return {"UBLKRED", "UTMAREDG"};
    case Op::StoreAsync: return {"STAS"};
    case Op::ReduceAsync: return {"REDAS"};
    case Op::Wgmma: return {"IGMMA"};
    case Op::WgmmaWaitGroup: return {"WARPGROUP"};
    case Op::TmemLoad: return {"LDTM"};
    case Op::TmemStore: return {"STTM"};
    case Op::TmemCopy: return {"UTCCP"};
    case Op::TmemMma: return {"UTCIMMA"};
    case Op::TmemShift: return {"UTCSHIFT"};
    case Op::TmemCommit: return {"UTCBAR"};
    case Op::GridWait: return {"ACQBULK"};
    default: return {};
  }
}

// Shared memory is coherent as far as it can be reached.
Scope scope_of(const SassInstruction& sass) {
  const std::string_view base = sass.base();
  if (contains(sass.opcode, ".SYS") || base == "LDS" || base == "STS" || base == "ATOMS") return Scope::Sys;
  if (contains(sass.opcode, ".GPU")) return Scope::Gpu;
  return contains(sass.opcode, ".SM") || contains(sass.opcode, ".CTA") ? Scope::Cta : Scope::None;
}

class SassComparison {
 public:
  SassComparison(const LiftedKernel& kernel, const Sass& sass, Losses allowed)
      : kernel_(kernel), code_(kernel.code), sass_(sass), allowed_(allowed) {}

  std::string fault() const {
    std::vector<std::vector<int>> places(code_.size());
    for (std::size_t index = 0; index < code_.size(); ++index) {
      if (const std::string lack = find_parts(index, places[index]); !lack.empty()) {
        return fmt::format("in the SASS, '{}' has {}", kernel_.origins[index].text, lack);
      }
    }
    for (std::size_t first = 0; first < code_.size(); ++first) {
      for (std::size_t second = first + 1; second < code_.size() && is_next_in_line(second); ++second) {
        if (places[first].empty() || places[second].empty() || !must_precede(code_[first], code_[second])) continue;
        if (std::ranges::max(places[second]) > std::ranges::min(places[first])) continue;
        return fmt::format("in the SASS, '{}' comes before '{}'", kernel_.origins[second].text,
                           kernel_.origins[first].text);
      }
    }
    return "";
  }

 private:
  // Addresses say which comes first only within a run of the kernel's own code with no jump.
  bool is_next_in_line(std::size_t index) const {
    const Origin& before = kernel_.origins[index - 1];
    const Origin& own = kernel_.origins[index];
    return code_[index].label.empty() && before.block == own.block && own.block != 0 && before.id <= own.id;
  }

  // A load whose value goes unused may be dropped, an acquire's CCTL apart, and two accesses to one location may be
  // merged.
  bool may_vanish(std::size_t index) const {
    const Instruction& lifted = code_[index];
    if (lifted.op == Op::CpAsyncCommit) return true;
    if ((lifted.op != Op::Load && lifted.op != Op::Store) || releases(lifted.order) || allowed_ == Losses::None)
      return false;
    const auto is_twin = [&](const Instruction& other) {
      return other.location == lifted.location &&
             kernel_.origins[&other - code_.data()].id != kernel_.origins[index].id;
    };
    const auto uses_it = [&](const Instruction& other) {
      return std::ranges::count(other.operands, lifted.result, &litmus::Operand::reg) > 0;
    };
    const auto next_use =
        std::find_if(code_.begin() + static_cast<std::ptrdiff_t>(index) + 1, code_.end(),
                     [&](const Instruction& other) { return uses_it(other) || other.result == lifted.result; });
    return (!acquires(lifted.order) && std::ranges::any_of(code_, is_twin)) ||
           (lifted.op == Op::Load &&
            (next_use == code_.end() || !uses_it(*next_use) || next_use->op == Op::Arithmetic));
  }

  template <typename Predicate>
  std::vector<int> places_of(std::size_t index, Predicate fits) const {
    std::vector<int> places;
    for (int place = 0; place < std::ssize(sass_); ++place) {
      if (sass_[place].origin == kernel_.origins[index].id && fits(sass_[place])) places.push_back(place);
    }
    return places;
  }

  // Returns what is missing. A release is a MEMBAR first, and an acquire beyond the block invalidates L1 after.
  std::string find_parts(std::size_t index, std::vector<int>& places) const {
    const Instruction& lifted = code_[index];
    const std::vector<std::string_view> opcodes = opcodes_for(lifted);
    places = places_of(index, [&](const SassInstruction& sass) { return stands_for(sass, lifted); });
    if (!opcodes.empty() && places.empty() && !may_vanish(index)) return fmt::format("no {}", opcodes[0]);
    if (!litmus::is_access_or_fence(lifted.op)) return "";
    const auto is_wide_enough = [&](int place) { return scope_of(sass_[place]) >= lifted.scope; };
    if (!std::ranges::all_of(places, is_wide_enough)) return "the narrower " + sass_[places[0]].opcode;
    const bool is_shared = lifted.location >= kernel_.globals;
    if (releases(lifted.order)) {
      const std::vector<int> fences = places_of(index, [&](const SassInstruction& sass) {
        return sass.opcode.starts_with(lifted.order == Order::Sc ? "MEMBAR.SC" : "MEMBAR") &&
               scope_of(sass) >= std::min(lifted.scope, is_shared ? Scope::Gpu : Scope::Sys);
      });
      if (fences.empty() || (!places.empty() && fences.front() > places.back()))
        return "no MEMBAR as strong as it needs";
      if (lifted.op == Op::Fence) places = fences;
    }
    if (acquires(lifted.order) && lifted.scope > Scope::Cta && !is_shared) {
      const std::vector<int> flushes =
          places_of(index, [](const SassInstruction& sass) { return sass.opcode.starts_with("CCTL.IVALL"); });
      if (flushes.empty() || (!places.empty() && flushes.back() < places.front())) return "no CCTL.IVALL after it";
      if (places.empty()) places = flushes;
    }
    return "";
  }

  static bool must_precede(const Instruction& first, const Instruction& second) {
    const auto is_barrier = [](const Instruction& one) { return one.op == Op::BarrierSync; };
    const auto is_wait = [](const Instruction& one) {
      return one.op == Op::CpAsyncWaitGroup || one.op == Op::CpAsyncWaitAll || one.op == Op::BulkWaitGroup;
    };
    const auto touches_memory = [](const Instruction& one) {
      return (is_plain_access(one) && !is_outside_model(one)) || litmus::is_async_copy(one.op);
    };
    const bool publishes = releases(second.order) || is_barrier(second) || second.op == Op::BarrierArrive;
    if (publishes && (touches_memory(first) || is_wait(first))) return true;
    if ((acquires(first.order) || is_barrier(first)) && touches_memory(second)) return true;
    if (second.op == Op::Fence && acquires(second.order) && first.order != Order::Weak && first.result != litmus::kNone)
      return true;
    if (first.op == Op::Fence && second.order != Order::Weak && second.op != Op::Load && is_plain_access(second))
      return true;
    if (first.op == Op::CpAsync && (second.op == Op::CpAsyncCommit || second.op == Op::CpAsyncWaitAll)) return true;
    return first.op == Op::CpAsyncCommit && second.op == Op::CpAsyncWaitGroup;
  }

  const LiftedKernel& kernel_;
  const std::vector<Instruction>& code_;
  const Sass& sass_;
  Losses allowed_;
};

}  // namespace

std::string with_origins_as_lines(const std::string& ptx) {
  std::vector<std::size_t> starts;
  for (const ptx::Function& function : ptx::read_module(ptx, "the output").functions) {
    for (const ptx::Instruction& instruction : function.instructions) starts.push_back(instruction.begin);
  }
  std::ranges::sort(starts);
  std::string marked;
  std::size_t copied = 0;
  for (const std::size_t start : starts) {
    marked += ptx.substr(copied, start - copied) + fmt::format("\n.LOC 1 {} 0\n", start);
    copied = start;
  }
  // The compiler's own debug information goes.
  const std::string_view rest = std::string_view(ptx).substr(copied);
  marked += rest.substr(0, rest.find(".section"));
  std::string text;
  for (const std::string_view line : split(marked, '\n')) {
    const std::string_view directive = trim(line).substr(0, trim(line).find_first_of(" \t"));
    if (directive == ".loc" || directive == ".file") continue;
    text += directive == ".target" ? line.substr(0, line.find(',')) : line;
    text += '\n';
  }
  boost::replace_all(text, "\n.LOC ", "\n.loc ");
  // Inline PTX may be newer than the version that clang declares.
  if (const std::size_t at = text.find("\n.version ");
      at != std::string::npos && contains(text, "mbarrier") && std::atof(&text[at + 10]) < 8.55 &&
      (contains(text, "arrive.relaxed.c") || contains(text, "expect_tx.relaxed.c") ||
       contains(text, "parity.relaxed"))) {
    text.replace(at + 10, 3, "8.6");
  }
  return text + ".file 1 \"origins\"\n";
}

bool stands_for(const SassInstruction& sass, const Instruction& instruction) {
  return std::ranges::count(opcodes_for(instruction), sass.base()) > 0;
}

bool orders_memory(const SassInstruction& sass) {
  constexpr std::array<std::string_view, 6> kOrdering{"MEMBAR", "BAR", "CCTL", "FENCE", "UCGABAR_ARV", "UCGABAR_WAIT"};
  return std::ranges::count(kOrdering, sass.base()) > 0;
}

std::string sass_fault(const LiftedKernel& kernel, const Sass& sass, Losses allowed) {
  return SassComparison(kernel, sass, allowed).fault();
}

}  // namespace fenceline::lifting

#include "analysis/repair/ptx_editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "support/text.h"

namespace fenceline::repair {
namespace {

using ptx::Instruction;
using ptx::Operand;

void collect_registers(const Operand& operand, std::set<int>& registers) {
  if (operand.kind == Operand::Kind::Register) registers.insert(operand.index);
  for (const Operand& part : operand.parts) collect_registers(part, registers);
}

bool writes_first_operand(const Instruction& instruction) {
  return !instruction.operands.empty() && instruction.operands[0].kind != Operand::Kind::Address &&
         (!instruction.opcode.starts_with("bar") || contains(instruction.opcode, ".red"));
}

std::set<int> registers_written(const Instruction& instruction) {
  std::set<int> registers;
  if (writes_first_operand(instruction)) collect_registers(instruction.operands[0], registers);
  return registers;
}

void add_registers_read(const Instruction& instruction, std::set<int>& registers) {
  if (instruction.guard != ptx::kNone) registers.insert(instruction.guard);
  for (std::size_t i = writes_first_operand(instruction) ? 1 : 0; i < instruction.operands.size(); ++i) {
    collect_registers(instruction.operands[i], registers);
  }
}

bool adds_constant(const Instruction& instruction) {
  return instruction.opcode.starts_with("add.") && instruction.operands.size() == 3 &&
         instruction.operands[2].kind == Operand::Kind::Integer;
}

void add_new(std::vector<std::string>& list, std::string_view item, std::size_t most) {
  if (list.size() < most && std::ranges::count(list, item) == 0) list.emplace_back(item);
}

class PtxEditor final : public Editor {
 public:
  PtxEditor(const Draft& draft, const ptx::Module& module, const checker::Report& report)
      : Editor(draft, module), code_(without_comments(draft.text())) {
    std::map<int, Visits> executed;
    for (const checker::Executed& ran : report.executed) executed[ran.function][ran.instruction] += ran.threads;
    for (const auto& [function, instructions] : executed) outline(function, instructions);
    std::ranges::sort(statements_, {}, &Statement::begin);
    for (const auto& [function, instructions] : executed) find_spare_addresses(function, instructions);
  }

  std::optional<checker::Site> origin_of(const Statement& statement) const override {
    const Instruction* telling = statement.instruction(~Roles{0});
    return site_of(statement.function, telling != nullptr ? *telling : *statement.instructions.front());
  }

  std::vector<const Statement*> copies_of(const Statement& statement) const override {
    const Instruction& own = *statement.instructions.front();
    const std::vector<SourcePosition> source = module_.source_chain(own);
    std::vector<const Statement*> copies;
    for (const Statement& other : statements_) {
      const Instruction& first = *other.instructions.front();
      if (&other != &statement && !source.empty() && first.opcode == own.opcode &&
          module_.source_chain(first) == source)
        copies.push_back(&other);
    }
    return copies;
  }

  // The parity may be computed after the address, so the gap is where the arithmetic ends.
  std::vector<Gap> gaps_of_lost_waits(const std::vector<const Statement*>& accesses) const override {
    std::vector<Gap> gaps;
    for (const SpareAddress& address : spare_addresses_) {
      const Statement* last = address.sum;
      const auto follows = [&](const Statement* access) { return access->block == last->block && access > last; };
      if (address.is_read && std::ranges::none_of(accesses, follows)) continue;
      const auto is_arithmetic = [&](const Statement& next) {
        return next.block == last->block && next.roles == 0 && next.instructions.size() == 1 &&
               !next.instructions[0]->opcode.starts_with("bra");
      };
      while (last != &statements_.back() && is_arithmetic(last[1])) ++last;
      gaps.push_back({last, true});
    }
    return gaps;
  }

  std::vector<const Statement*> statements_at(const checker::Site& site) const override {
    const auto next = std::ranges::upper_bound(statements_, instruction_at(site).begin, {}, &Statement::begin);
    if (next == statements_.begin() || next[-1].end < instruction_at(site).end) return {};
    return {&next[-1]};
  }

  bool leads_statement(std::string_view line) const override { return trim(line) == "// begin inline asm"; }
  bool trails_statement(std::string_view line) const override { return trim(line) == "// end inline asm"; }

  bool means_the_same_at(const Statement& statement, const Gap& gap) const override {
    std::set<int> read;
    for (const Instruction* instruction : statement.instructions) add_registers_read(*instruction, read);
    const auto [from, to] = std::minmax({statement.begin, gap.offset()});
    return std::ranges::none_of(module_.functions[statement.function].instructions, [&](const Instruction& between) {
      const bool own = between.begin >= statement.begin && between.end <= statement.end;
      return !own && between.begin >= from && between.end <= to &&
             std::ranges::any_of(registers_written(between), [&](int written) { return read.contains(written); });
    });
  }

  std::optional<Spelling> spell(const std::string& instructions) const override {
    const auto same = [&](const Statement& statement) {
      return statement.roles != 0 && instructions.starts_with(statement.instructions[0]->opcode) &&
             draft_.line_at(statement.begin) == draft_.line_at(statement.end) && one_line(statement) == instructions;
    };
    const auto twin = std::ranges::find_if(statements_, same);
    const std::string text = twin == statements_.end() ? instructions : std::string(text_of(*twin));
    return Spelling{text, text};
  }

  // A wait that was lost leaves its address behind, computed and never used.
  std::vector<std::string> guessed_waits(const Gap& gap) const override {
    const ptx::Function& function = module_.functions[gap.statement->function];
    std::vector<std::string> addresses;
    for (const SpareAddress& spare : std::views::reverse(spare_addresses_)) {
      if (spare.sum->function == gap.statement->function && spare.sum->end <= gap.offset())
        add_new(addresses, fmt::format("[{}]", text_in(operand_ranges(*spare.sum->instructions[0])[0])), 2);
    }
    for (const Instruction* earlier : instructions_before(function, gap.offset())) {
      if (!earlier->opcode.starts_with("mbarrier")) continue;
      for (const Splice& operand : operand_ranges(*earlier)) {
        if (text_in(operand).starts_with('[')) add_new(addresses, text_in(operand), 4);
      }
    }
    std::vector<std::string> waits;
    for (const std::string& address : addresses) {
      for (const std::string& parity : parities_at(function, gap.offset())) {
        waits.push_back(fmt::format(
            "{{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, {}, {}; @!done bra again; }}",
            address, parity));
      }
    }
    return waits;
  }

  std::optional<std::string> acquiring_reread(const Statement&) const override { return std::nullopt; }

  std::vector<Splice> set_opcode(const Statement& statement, const std::string& from,
                                 const std::string& to) const override {
    const std::size_t at = code_.find(from, statement.begin);
    if (at >= statement.end) return {};
    return {{at, at + from.size(), to}};
  }

  std::vector<Splice> set_number(const Statement&, const Instruction& instruction, std::uint64_t value) const override {
    if (instruction.operands.empty()) return {};
    const Splice last = operand_ranges(instruction).back();
    return {{last.begin, last.end, std::to_string(value)}};
  }

  std::vector<Splice> other_parities(const Statement& statement) const override {
    const Instruction* wait = statement.instruction(kMbarrierWait);
    if (wait == nullptr || !contains(wait->opcode, ".parity") || wait->operands.size() < 3) return {};
    const Splice now = operand_ranges(*wait)[2];
    std::vector<Splice> splices;
    for (const std::string& parity : parities_at(module_.functions[statement.function], wait->begin)) {
      if (parity != text_in(now)) splices.push_back({now.begin, now.end, parity});
    }
    if (wait->operands[2].kind == Operand::Kind::Register) {
      splices.push_back({wait->begin, wait->end,
                         fmt::format("{{ .reg .b32 flipped; xor.b32 flipped, {}, 1; {}flipped{} }}", text_in(now),
                                     text_in({wait->begin, now.begin}), text_in({now.end, wait->end}))});
    }
    return splices;
  }

  std::vector<Splice> retry_wait(const Statement& statement) const override {
    const Instruction* wait = statement.instruction(kMbarrierWait);
    if (wait == nullptr || wait->guard != ptx::kNone || wait->operands.empty()) return {};
    if (contains(text_in({wait->end, statement.end}), "bra")) return {};
    return {{wait->begin, wait->end,
             fmt::format("{{ again: {} @!{} bra again; }}", text_in({wait->begin, wait->end}),
                         text_in(operand_ranges(*wait)[0]))}};
  }

  std::vector<Splice> drop_condition(const Statement& statement) const override {
    const Instruction& instruction = *statement.instructions.front();
    if (instruction.guard == ptx::kNone) return {};
    return {{instruction.begin, code_.find(instruction.opcode, instruction.begin), ""}};
  }

 private:
  using Visits = std::map<int, std::uint64_t>;  // by instruction

  // A sum that nothing reads but waits that never ran. Or one that is no address itself, though it has the constant of
  // an mbarrier that is waited on.
  struct SpareAddress {
    const Statement* sum = nullptr;
    bool is_read = false;
  };

  void find_spare_addresses(int index, const Visits& executed) {
    const std::vector<Instruction>& all = module_.functions[index].instructions;
    std::set<int> read;
    std::set<int> addresses;
    std::set<int> awaited;
    for (int at = 0; at < std::ssize(all); ++at) {
      const bool is_wait = (roles_of(all[at].opcode) & kMbarrierWait) != 0;
      if (is_wait && all[at].operands.size() > 1) collect_registers(all[at].operands[1], awaited);
      if (is_wait && !executed.contains(at)) continue;
      add_registers_read(all[at], read);
      if (roles_of(all[at].opcode) != 0) add_registers_read(all[at], addresses);
    }
    std::set<std::uint64_t> constants;
    for (const Instruction& sum : all) {
      if (adds_constant(sum) && awaited.contains(sum.operands[0].index)) constants.insert(sum.operands[2].bits);
    }
    for (const Statement& statement : statements_) {
      const Instruction& sum = *statement.instructions[0];
      if (statement.function != index || !sum.opcode.starts_with("add.") || sum.operands.empty()) continue;
      const int result = sum.operands[0].index;
      const bool is_alike = adds_constant(sum) && constants.contains(sum.operands[2].bits);
      if (!read.contains(result) || (is_alike && !addresses.contains(result)))
        spare_addresses_.push_back({&statement, read.contains(result)});
    }
  }

  std::string_view text_in(const Splice& range) const {
    return std::string_view(code_).substr(range.begin, range.end - range.begin);
  }

  std::vector<Splice> operand_ranges(const Instruction& instruction) const {
    std::vector<Splice> ranges;
    std::size_t begin = code_.find(instruction.opcode, instruction.begin) + instruction.opcode.size();
    int depth = 0;
    for (std::size_t at = begin; at < instruction.end; ++at) {
      if (contains("[{(", {&code_[at], 1})) ++depth;
      if (contains("]})", {&code_[at], 1})) --depth;
      if (depth > 0 || (code_[at] != ',' && code_[at] != ';')) continue;
      const std::string_view operand = trim(text_in({begin, at}));
      const auto start = static_cast<std::size_t>(operand.data() - code_.data());
      ranges.push_back({start, start + operand.size()});
      begin = at + 1;
    }
    return ranges;
  }

  // Nearest first.
  static std::vector<const Instruction*> instructions_before(const ptx::Function& function, std::size_t offset) {
    std::vector<const Instruction*> earlier;
    for (const Instruction& instruction : function.instructions) {
      if (instruction.end <= offset) earlier.push_back(&instruction);
    }
    std::ranges::reverse(earlier);
    return earlier;
  }

  // Compilers keep a parity in a register that an xor flips, or take the low bit of a counter. Returns the operand.
  static std::optional<std::size_t> parity_in(const Instruction& instruction, bool is_earlier) {
    if (instruction.operands.size() < 3) return std::nullopt;
    if (contains(instruction.opcode, "_wait.parity")) return 2;
    const Operand& last = instruction.operands.back();
    const bool has_one = last.kind == Operand::Kind::Integer && last.bits == 1;
    if (instruction.opcode == "xor.b32" && (has_one || last.kind == Operand::Kind::Register)) return is_earlier ? 0 : 1;
    const bool takes_low_bit = has_one && (instruction.opcode == "and.b32" || instruction.opcode.starts_with("bfe"));
    return takes_low_bit && is_earlier ? std::optional<std::size_t>(0) : std::nullopt;
  }

  // The registers that waits take their parity from, and those that these are flipped from.
  static std::set<int> phase_registers(const ptx::Function& function) {
    std::set<int> phases;
    for (const Instruction& instruction : std::views::reverse(function.instructions)) {
      if (instruction.operands.size() < 3) continue;
      if (contains(instruction.opcode, "_wait.parity")) collect_registers(instruction.operands[2], phases);
      if (instruction.opcode == "xor.b32" && phases.contains(instruction.operands[0].index))
        collect_registers(instruction.operands[1], phases);
    }
    return phases;
  }

  // Of those that are written before the offset: first what is computed for nothing, or is a phase that is still
  // needed, and then the nearest.
  std::vector<std::string> parities_at(const ptx::Function& function, std::size_t offset) const {
    constexpr std::size_t kMostRegisters = 4;
    const std::set<int> phases = phase_registers(function);
    std::set<int> written;
    std::set<int> read;
    std::set<int> read_later;
    for (const Instruction& instruction : function.instructions) {
      if (instruction.end <= offset) written.merge(registers_written(instruction));
      add_registers_read(instruction, instruction.end <= offset ? read : read_later);
    }
    std::multimap<std::pair<bool, std::size_t>, std::string_view> ranked;
    for (const Instruction& instruction : function.instructions) {
      const bool is_earlier = instruction.end <= offset;
      const std::optional<std::size_t> at = parity_in(instruction, is_earlier);
      if (!at || instruction.operands[*at].kind != Operand::Kind::Register) continue;
      const int parity = instruction.operands[*at].index;
      if (!written.contains(parity)) continue;
      const bool is_likely = read_later.contains(parity) ? phases.contains(parity) : !read.contains(parity);
      ranked.emplace(std::pair(!is_likely, is_earlier ? offset - instruction.end : instruction.end - offset),
                     text_in(operand_ranges(instruction)[*at]));
    }
    std::vector<std::string> parities;
    for (const auto& [rank, name] : ranked) add_new(parities, name, kMostRegisters);
    parities.insert(parities.end(), {"0", "1"});
    return parities;
  }

  // An inner { } block is one statement, since its labels and registers end with it.
  Statement statement_from(const ptx::Function& function, std::size_t& next) const {
    const std::vector<Instruction>& all = function.instructions;
    Statement statement{.begin = all[next].begin, .end = all[next].end};
    const int depth = all[next].depth;
    for (int open = 0; open < depth && statement.begin > 0;) {
      const char letter = code_[--statement.begin];
      open += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    }
    for (int open = depth; open > 0 && statement.end < code_.size();) {
      const char letter = code_[statement.end++];
      open += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    }
    while (next < all.size() && all[next].end <= statement.end) statement.instructions.push_back(&all[next++]);
    return statement;
  }

  void outline(int index, const Visits& executed) {
    const ptx::Function& function = module_.functions[index];
    std::set<std::size_t> block_starts;
    std::map<std::size_t, std::size_t> loop_ends;  // by the loop's first instruction
    for (std::size_t i = 0; i < function.instructions.size(); ++i) {
      const Instruction& branch = function.instructions[i];
      if (!branch.opcode.starts_with("bra") || branch.depth > 0 || branch.operands.empty()) continue;
      if (branch.operands[0].kind != Operand::Kind::Label) continue;
      const auto target = static_cast<std::size_t>(function.labels[branch.operands[0].index].instruction);
      block_starts.insert({target, i + 1});
      if (target <= i) loop_ends[target] = i;
    }
    for (std::size_t next = 0; next < function.instructions.size();) {
      const std::size_t first = next;
      Statement statement = statement_from(function, next);
      if (first == 0 || block_starts.contains(first)) ++blocks_;
      if (!executed.contains(static_cast<int>(first))) continue;
      statement.function = index;
      statement.block = blocks_;
      statement.threads = executed.at(static_cast<int>(first));
      for (const Instruction* instruction : statement.instructions) statement.roles |= roles_of(instruction->opcode);
      for (const auto& [start, end] : loop_ends) {
        if (start <= first && first <= end) ++statement.loop_depth;
        if (first == end + 1 && statement.roles == 0) statement.roles = kControl;
      }
      statements_.push_back(std::move(statement));
    }
  }

  std::string code_;
  int blocks_ = 0;
  std::vector<SpareAddress> spare_addresses_;
};

}  // namespace

std::unique_ptr<Editor> make_ptx_editor(const Draft& draft, const ptx::Module& module, const checker::Report& report) {
  return std::make_unique<PtxEditor>(draft, module, report);
}

}  // namespace fenceline::repair

#include "analysis/repair/ptx_editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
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

void add_new(std::vector<std::string>& list, std::string_view item, std::size_t most) {
  if (list.size() < most && std::ranges::count(list, item) == 0) list.emplace_back(item);
}

class PtxEditor final : public Editor {
 public:
  PtxEditor(const Draft& draft, const ptx::Module& module, const checker::Report& report)
      : Editor(draft, module), code_(without_comments(draft.text())) {
    std::map<int, std::set<int>> executed;
    for (const checker::Executed& ran : report.executed) executed[ran.function].insert(ran.instruction);
    for (const auto& [function, instructions] : executed) outline(function, instructions);
    std::ranges::sort(statements_, {}, &Statement::begin);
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
      return statement.roles != 0 && draft_.line_at(statement.begin) == draft_.line_at(statement.end) &&
             one_line(statement) == instructions;
    };
    const auto twin = std::ranges::find_if(statements_, same);
    const std::string text = twin == statements_.end() ? instructions : std::string(text_of(*twin));
    return Spelling{text, text};
  }

  // A wait that was lost leaves its address behind, computed and never used.
  std::vector<std::string> guessed_waits(const Gap& gap) const override {
    const ptx::Function& function = module_.functions[gap.statement->function];
    std::set<int> read;
    for (const Instruction& instruction : function.instructions) add_registers_read(instruction, read);
    std::vector<std::string> addresses;
    for (const Instruction* earlier : instructions_before(function, gap.offset())) {
      const std::set<int> written = registers_written(*earlier);
      if (earlier->opcode.starts_with("add") && written.size() == 1 && !read.contains(*written.begin())) {
        add_new(addresses, fmt::format("[{}]", text_in(operand_ranges(*earlier)[0])), 2);
      }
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

  // Compilers keep a parity in a register that an xor flips, or take the low bit of a counter.
  std::vector<std::string> parities_at(const ptx::Function& function, std::size_t offset) const {
    std::vector<std::string> parities;
    for (const Instruction* earlier : instructions_before(function, offset)) {
      const bool low_bit = (earlier->opcode == "and.b32" || earlier->opcode.starts_with("bfe")) &&
                           earlier->operands.back().kind == Operand::Kind::Integer &&
                           earlier->operands.back().bits == 1;
      if (low_bit || earlier->opcode == "xor.b32") add_new(parities, text_in(operand_ranges(*earlier)[0]), 3);
    }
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

  void outline(int index, const std::set<int>& executed) {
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
};

}  // namespace

std::unique_ptr<Editor> make_ptx_editor(const Draft& draft, const ptx::Module& module, const checker::Report& report) {
  return std::make_unique<PtxEditor>(draft, module, report);
}

}  // namespace fenceline::repair

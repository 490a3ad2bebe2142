#include "analysis/repair/cuda_editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/repair/cuda_outline.h"
#include "support/text.h"

namespace fenceline::repair {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_integer_literal(std::string_view text) {
  return !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == kNowhere;
}

// `expression`, whose value is `now`, changed so that its value is `wanted`: "STAGES - 1" becomes "STAGES - 2".
std::string lowered_to(std::string_view expression, std::uint64_t now, std::uint64_t wanted) {
  if (wanted >= now || is_integer_literal(expression)) return std::to_string(wanted);
  const std::size_t minus = expression.rfind('-');
  if (minus != kNowhere && is_integer_literal(trim(expression.substr(minus + 1)))) {
    const std::uint64_t taken = std::stoull(std::string(expression.substr(minus + 1)));
    return fmt::format("{} - {}", trim(expression.substr(0, minus)), taken + now - wanted);
  }
  return fmt::format("{} - {}", expression, now - wanted);
}

class CudaEditor final : public Editor {
 public:
  CudaEditor(const Draft& draft, const ptx::Module& module, const checker::Report& report, const CudaContext& context)
      : Editor(draft, module), context_(context) {
    CudaOutline outline = outline_cuda(draft.text());
    code_ = std::move(outline.code);
    functions_ = std::move(outline.functions);
    statements_ = std::move(outline.statements);
    for (const auto& [number, name] : module.files) {
      std::error_code ignored;
      if (name == context.path || std::filesystem::equivalent(name, context.path, ignored)) own_names_.insert(name);
    }
    for (const checker::Executed& ran : report.executed) {
      attribute(module.functions[ran.function].instructions[ran.instruction]);
    }
  }

  std::vector<const Statement*> statements_at(const checker::Site& site) const override {
    const ptx::Instruction& instruction = instruction_at(site);
    std::vector<const Statement*> found;
    for (const SourcePosition& position : module_.source_chain(instruction)) {
      const int index = innermost_at(position);
      if (index >= 0) found.insert(found.begin(), &statements_[index]);
    }
    if (found.empty() || instruction.opcode == "ret") return last_of_function(instruction);
    return found;
  }

  bool leads_statement(std::string_view line) const override {
    return trim(line).starts_with("//") || (trim(line).starts_with('#') && contains(line, "pragma")) ||
           trim(line).starts_with("_Pragma");
  }
  bool trails_statement(std::string_view) const override { return false; }

  // Any name of the statement that is assigned on the way may change it.
  bool means_the_same_at(const Statement& statement, const Gap& gap) const override {
    const std::size_t from = std::min(statement.end, gap.offset());
    const std::size_t to = std::max(statement.begin, gap.offset());
    for (std::size_t at = code_.find_first_of("=+", from); at < to; at = code_.find_first_of("=+", at + 1)) {
      if (code_[at] == '+' ? code_[at + 1] != '+' : code_[at + 1] == '=') continue;
      const std::string_view name = name_before(code_, contains("+-^&|", {&code_[at - 1], 1}) ? at - 1 : at);
      if (!name.empty() && find_word(code_, name, statement.begin, statement.end) != kNowhere) return false;
    }
    return true;
  }

  std::optional<Spelling> spell(const std::string& instructions) const override {
    return spell_in_cuda(instructions, context_.wrappers, code_);
  }

  std::vector<std::string> guessed_waits(const Gap& gap) const override {
    std::vector<std::string> waits = library_waits();
    for (const Wrapper& wrapper : context_.wrappers) {
      if (!contains(wrapper.assembly, "_wait.parity") || wrapper.parameters != 2) continue;
      const char* form = contains(wrapper.assembly, "bra") ? "{}{}({}, {});" : "while (!{}{}({}, {})) {{}}";
      for (const std::string& mbarrier : mbarriers_named(gap)) {
        for (const std::string& parity : parities_at(*gap.statement)) {
          waits.push_back(fmt::format(fmt::runtime(form), wrapper.scope, wrapper.name, mbarrier, parity));
        }
      }
    }
    return waits;
  }

  std::optional<std::string> acquiring_reread(const Statement& poll) const override {
    const ptx::Instruction* load = poll.instruction(kStrongRead);
    if (load == nullptr || !load->opcode.starts_with("ld.")) return std::nullopt;
    for (const Splice& callee : other_wrappers(poll, load->opcode, with_order(load->opcode, "acquire"))) {
      if (code_[callee.end] != '(') continue;
      return callee.text + squeezed(code_.substr(callee.end, past_closing(code_, callee.end) - callee.end)) + ";";
    }
    return std::nullopt;
  }

  std::vector<Splice> set_opcode(const Statement& statement, const std::string& from,
                                 const std::string& to) const override {
    std::vector<Splice> splices = other_wrappers(statement, from, to);
    const std::string& text = draft_.text();
    if (const std::size_t at = text.find(from, statement.begin); at < statement.end) {
      splices.push_back({at, at + from.size(), to});
    }
    for (const auto& [word, replacement] : library_substitutions(from, to)) {
      std::size_t at = code_.find(word, statement.begin);
      // A scope is often part of a type, which was declared further up.
      if (at >= statement.end) at = word.starts_with("thread_scope") ? code_.rfind(word, statement.begin) : kNowhere;
      if (at != kNowhere) splices.push_back({at, at + word.size(), replacement});
    }
    return splices;
  }

  std::vector<Splice> set_number(const Statement& statement, const ptx::Instruction& instruction,
                                 std::uint64_t value) const override {
    const std::optional<Splice> place = last_operand(statement, instruction);
    if (!place || instruction.operands.empty()) return {};
    std::vector<Splice> splices;
    if ((roles_of(instruction.opcode) & kMbarrierExpect) == 0) {
      splices.push_back({place->begin, place->end, lowered_to(place->text, instruction.operands.back().bits, value)});
      return splices;
    }
    // The copies' own size expressions stay right when the tile changes.
    for (const std::string& size : copy_sizes_near(statement)) splices.push_back({place->begin, place->end, size});
    splices.push_back({place->begin, place->end, std::to_string(value)});
    return splices;
  }

  std::vector<Splice> other_parities(const Statement& statement) const override {
    const ptx::Instruction* wait = statement.instruction(kMbarrierWait);
    if (wait == nullptr || !contains(wait->opcode, ".parity")) return {};
    const std::optional<Splice> place = last_operand(statement, *wait);
    if (!place) return {};
    std::vector<std::string> parities = parities_at(statement);
    if (!is_integer_literal(place->text)) parities.push_back(fmt::format("({}) ^ 1", place->text));
    std::vector<Splice> splices;
    for (const std::string& parity : parities) {
      if (parity != place->text) splices.push_back({place->begin, place->end, parity});
    }
    return splices;
  }

  std::vector<Splice> retry_wait(const Statement& wait) const override {
    const std::string call = one_line(wait);
    if (!call.ends_with(");") || (!contains(call, "try") && !contains(call, "test"))) return {};
    return {{wait.begin, wait.end, fmt::format("while (!{}) {{}}", call.substr(0, call.size() - 1))}};
  }

  std::vector<Splice> drop_condition(const Statement& statement) const override {
    if (statement.parent < 0) return {};
    const Statement& branch = statements_[statement.parent];
    const bool alone = std::ranges::count(statements_, statement.parent, &Statement::parent) == 1;
    if (!alone || !text_of(branch).starts_with("if")) return {};
    return {{branch.begin, branch.end, one_line(statement)}};
  }

 private:
  std::size_t offset_of(const SourcePosition& position) const {
    if (!own_names_.contains(position.file) || position.line < 1) return kNowhere;
    const auto line = static_cast<std::size_t>(position.line - 1);
    if (line >= draft_.lines().size()) return kNowhere;
    const std::size_t begin = draft_.lines()[line].begin;
    const std::size_t first = draft_.indentation_at(begin).size();
    const auto column = static_cast<std::size_t>(std::max(position.column, 1) - 1);
    return begin + (column < first || column >= draft_.line_text(line).size() ? first : column);
  }

  int innermost_at(const SourcePosition& position) const {
    const std::size_t offset = offset_of(position);
    int index =
        static_cast<int>(std::ranges::upper_bound(statements_, offset, {}, &Statement::begin) - statements_.begin()) -
        1;
    while (index >= 0 && statements_[index].end <= offset) index = statements_[index].parent;
    return index;
  }

  // For an exit, whose line is a closing brace or, once merged, any return.
  std::vector<const Statement*> last_of_function(const ptx::Instruction& instruction) const {
    const std::vector<SourcePosition> chain = module_.source_chain(instruction);
    const std::size_t offset = chain.empty() ? kNowhere : offset_of(chain.back());
    std::vector<const Statement*> last;
    for (const Statement& statement : statements_) {
      const CudaFunction& function = functions_[statement.function];
      if (statement.parent < 0 && function.body_begin <= offset && offset < function.body_end) last = {&statement};
    }
    return last;
  }

  void attribute(const ptx::Instruction& instruction) {
    const Roles roles = roles_of(instruction.opcode) & ~kControl;
    if (roles == 0) return;
    for (const SourcePosition& position : module_.source_chain(instruction)) {
      for (int index = innermost_at(position); index >= 0; index = statements_[index].parent) {
        statements_[index].roles |= roles;
        statements_[index].instructions.push_back(&instruction);
      }
    }
  }

  std::vector<Splice> other_wrappers(const Statement& statement, const std::string& from, const std::string& to) const {
    const auto wraps = [](const Wrapper& wrapper, const std::string& opcode) {
      return contains(wrapper.assembly, opcode + " ") || contains(wrapper.assembly, opcode + ";");
    };
    std::vector<Splice> splices;
    for (const Wrapper& used : context_.wrappers) {
      const std::size_t at = find_word(code_, used.name, statement.begin, statement.end);
      if (at == kNowhere || !wraps(used, from) || from == to) continue;
      for (const Wrapper& other : context_.wrappers) {
        if (wraps(other, to) && other.parameters == used.parameters) {
          splices.push_back({at, at + used.name.size(), other.name});
        }
      }
    }
    return splices;
  }

  Splice range_of(std::string_view part_of_code) const {
    const auto begin = static_cast<std::size_t>(part_of_code.data() - code_.data());
    return {begin, begin + part_of_code.size(), std::string(part_of_code)};
  }

  // The arguments of the statement's first call.
  std::vector<std::string_view> call_arguments(const Statement& statement) const {
    for (std::size_t open = code_.find('(', statement.begin); open < statement.end; open = code_.find('(', open + 1)) {
      const std::string_view callee = name_before(code_, open);
      if (callee == "if") open = past_closing(code_, open) - 1;
      if (callee != "if" && callee != "while") return arguments_at(code_, open);
    }
    return {};
  }

  // Where the source gives the instruction's last operand, and what it says there.
  std::optional<Splice> last_operand(const Statement& statement, const ptx::Instruction& instruction) const {
    const std::string& text = draft_.text();
    if (const std::size_t opcode = text.find(instruction.opcode, statement.begin); opcode < statement.end) {
      const std::size_t end = text.find(';', opcode);
      const std::string_view operand = name_before(text, end);
      const auto begin = static_cast<std::size_t>(operand.data() - text.data());
      if (text[begin - 1] != '%') return Splice{begin, begin + operand.size(), std::string(operand)};
      std::size_t open = code_.find('(', statement.begin);
      std::optional<Splice> input;
      for (open = code_.find('(', open + 1); open < statement.end; open = code_.find('(', past_closing(code_, open))) {
        input = range_of(trim(std::string_view(code_).substr(open + 1, past_closing(code_, open) - open - 2)));
      }
      return input;
    }
    std::vector<std::string_view> arguments = call_arguments(statement);
    const std::size_t angle = code_.find('<', statement.begin);
    const bool counts = (roles_of(instruction.opcode) & (kCopyWait | kBulkWait | kWgmmaWait)) != 0;
    if (counts && angle < statement.end && past_closing(code_, angle) <= statement.end) {
      arguments = arguments_at(code_, angle);
    }
    return arguments.empty() ? std::nullopt : std::optional(range_of(arguments.back()));
  }

  std::vector<std::string> copy_sizes_near(const Statement& expect) const {
    std::string sum;
    for (const Statement& copy : statements_) {
      if (copy.block != expect.block || !copy.has(kAsyncOperation)) continue;
      const std::vector<std::string_view> arguments = call_arguments(copy);
      if (arguments.size() == 4) sum += (sum.empty() ? "" : " + ") + squeezed(arguments[2]);
    }
    return sum.empty() ? std::vector<std::string>{} : std::vector{sum};
  }

  std::vector<std::string> mbarriers_named(const Gap& gap) const {
    std::vector<std::string> names;
    for (const Statement& statement : statements_) {
      const bool uses = statement.has(kMbarrierInit | kMbarrierArrive | kMbarrierExpect | kMbarrierWait);
      if (!uses || statement.has(kWork) || statement.function != gap.statement->function) continue;
      const std::vector<std::string_view> arguments = call_arguments(statement);
      if (!arguments.empty() && !contains(arguments[0], ";") && std::ranges::count(names, arguments[0]) == 0) {
        names.emplace(names.begin(), arguments[0]);
      }
    }
    return names;
  }

  // What the counters of the enclosing loops give, alone or divided by the number of stages.
  std::vector<std::string> parities_at(const Statement& statement) const {
    const CudaFunction& function = functions_[statement.function];
    std::vector<std::string> parities;
    for (const char* name : {"phase", "parity"}) {
      if (find_word(code_, name, function.body_begin, statement.begin) != kNowhere) parities.emplace_back(name);
    }
    for (int index = statement.parent; index >= 0; index = statements_[index].parent) {
      const Statement& loop = statements_[index];
      const std::size_t equals = code_.find('=', loop.begin);
      if (!text_of(loop).starts_with("for") || equals >= loop.end) continue;
      const std::string counter(name_before(code_, equals));
      std::vector<std::string> rounds{counter};
      for (const std::string& stages : divisors_in(function)) rounds.push_back(fmt::format("{} / {}", counter, stages));
      for (const std::string& round : rounds) parities.push_back(round + " % 2");
      for (const std::string& round : rounds) parities.push_back(fmt::format("({} + 1) % 2", round));
    }
    parities.insert(parities.end(), {"0", "1"});
    return parities;
  }

  std::set<std::string> divisors_in(const CudaFunction& function) const {
    std::set<std::string> divisors;
    for (std::size_t at = code_.find('%', function.body_begin); at < function.body_end; at = code_.find('%', at + 1)) {
      const auto begin = code_.begin() + static_cast<std::ptrdiff_t>(code_.find_first_not_of(' ', at + 1));
      const std::string divisor(begin, std::find_if_not(begin, code_.end(), is_name_letter));
      if (!divisor.empty() && divisors.size() < 3) divisors.insert(divisor);
    }
    if (divisors.empty()) divisors.insert("2");
    return divisors;
  }

  std::vector<std::string> library_waits() const {
    std::vector<std::string> waits;
    if (const std::size_t at = code_.find(".producer_commit"); at != kNowhere) {
      waits.push_back(fmt::format("{}.consumer_wait();", name_before(code_, at)));
    }
    const std::size_t copy = find_word(code_, "memcpy_async", 0, code_.size());
    const std::size_t open = code_.find('(', copy);
    if (open == kNowhere) return waits;
    if (const std::vector<std::string_view> arguments = arguments_at(code_, open); !arguments.empty()) {
      waits.push_back(fmt::format("{}.arrive_and_wait();", squeezed(arguments.back())));
      waits.push_back(fmt::format("cooperative_groups::wait({});", squeezed(arguments.front())));
    }
    return waits;
  }

  const CudaContext& context_;
  std::string code_;
  std::vector<CudaFunction> functions_;
  std::set<std::string> own_names_;
};

}  // namespace

std::unique_ptr<Editor> make_cuda_editor(const Draft& draft, const ptx::Module& module, const checker::Report& report,
                                         const CudaContext& context) {
  return std::make_unique<CudaEditor>(draft, module, report, context);
}

}  // namespace fenceline::repair

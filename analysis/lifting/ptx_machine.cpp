#include "analysis/lifting/ptx_machine.h"

#include <algorithm>
#include <boost/algorithm/string/trim_all.hpp>
#include <charconv>

#include "analysis/ptx/reader.h"
#include "support/text.h"

namespace fenceline::lifting {
namespace {

using Kind = ptx::Operand::Kind;

constexpr std::size_t kIndexMask = (1 << 20) - 1;
constexpr std::size_t kLargestPrivateVariable = 1 << 16;

std::string ptx_listing(const std::string& text, const ptx::Function& function) {
  std::multimap<int, std::string> labels;
  for (const ptx::Label& label : function.labels) labels.emplace(label.instruction, label.name);
  std::string listing;
  for (int index = 0; index < std::ssize(function.instructions); ++index) {
    for (auto [label, end] = labels.equal_range(index); label != end; ++label) listing += label->second + ":\n";
    const ptx::Instruction& instruction = function.instructions[index];
    listing +=
        "  " + boost::trim_fill_copy(text.substr(instruction.begin, instruction.end - instruction.begin), " ") + "\n";
  }
  return listing;
}

}  // namespace

Opcode::Opcode(std::string_view text) : words_(split(text, '.')) {
  for (std::string_view& word : words_) word = word.substr(0, word.find("::"));
}

bool Opcode::has(std::string_view word) const {
  return std::find(words_.begin() + 1, words_.end(), word) != words_.end();
}

int Opcode::bits(int from_last) const {
  const std::string_view word = type(from_last);
  int bits = 1;
  if (!word.empty()) std::from_chars(word.data() + 1, word.data() + word.size(), bits);
  return std::clamp(bits, 1, 128);
}

litmus::Order Opcode::order(litmus::Order otherwise) const {
  constexpr std::array kWords{"weak", "relaxed", "acquire", "release", "acq_rel", "sc"};
  const auto found = std::ranges::find_if(kWords, [&](const char* word) { return has(word); });
  return found == kWords.end() ? otherwise : static_cast<litmus::Order>(found - kWords.begin());
}

litmus::Scope Opcode::scope(litmus::Scope otherwise) const {
  constexpr std::array kWords{"cta", "cluster", "gpu", "sys"};
  const auto found = std::ranges::find_if(kWords, [&](const char* word) { return has(word); });
  return found == kWords.end() ? otherwise : static_cast<litmus::Scope>(found - kWords.begin() + 1);
}

void PtxMachine::lift(std::size_t entry, LiftedKernel& kernel) {
  tracer_.state.pc = entry << 20;
  kernel.listing = ptx_listing(text_, function());
  for (std::size_t index = 0; index < function().parameter_count; ++index) {
    tracer_.store_private(kPrivateWindow + address_of(function().parameter(index)), 8,
                          Word::of(Tracer::parameter(index)));
  }
  tracer_.run([this] { step(); }, kernel);
}

void PtxMachine::step() {
  const std::size_t index = tracer_.state.pc & kIndexMask;
  if (index >= function().instructions.size()) return leave_function();
  instruction_ = &function().instructions[index];
  tracer_.origin.id = static_cast<int>(instruction_->begin);
  const auto is_earlier = [&](const ptx::Label& label) { return label.instruction <= static_cast<int>(index); };
  tracer_.origin.block =
      tracer_.state.returns.empty() ? 1 + static_cast<int>(std::ranges::count_if(function().labels, is_earlier)) : 0;
  tracer_.origin.text =
      boost::trim_fill_copy(text_.substr(instruction_->begin, instruction_->end - instruction_->begin - 1), " ");
  const ptx::Operand guard{
      .kind = Kind::Register, .negated = instruction_->guard_negated, .index = instruction_->guard};
  if (guard.index == ptx::kNone || Tracer::constant(value_of(guard), "predicate") != 0) {
    const Opcode opcode(instruction_->opcode);
    if (transfer_control(opcode)) return;
    if (!access_memory(opcode)) compute(opcode);
  }
  ++tracer_.state.pc;
}

bool PtxMachine::transfer_control(const Opcode& opcode) {
  const auto label = [&](std::size_t index) -> const ptx::Label& {
    if (operand(index).kind != Kind::Label) throw Unliftable("its target is no label");
    return function().labels[operand(index).index];
  };
  const auto go_to = [&](const ptx::Label& target) { tracer_.jump(function_index() << 20 | target.instruction); };
  if (opcode.base() == "bra") {
    go_to(label(0));
  } else if (opcode.base() == "brx") {
    const std::uint64_t choice = Tracer::constant(value(0), "index");
    if (choice >= label(1).targets.size()) throw Unliftable("its index is past its list");
    go_to(function().labels[label(1).targets[choice]]);
  } else if (opcode.base() == "call") {
    call();
  } else if (opcode.base() == "ret") {
    leave_function();
  } else if (opcode.base() == "exit") {
    tracer_.finish();
  } else {
    return false;
  }
  return true;
}

void PtxMachine::copy_parameter(std::uint64_t from, std::uint64_t to, std::size_t bytes) {
  for (std::size_t byte = 0; byte < bytes; ++byte)
    tracer_.write(kPrivateWindow + to + byte, tracer_.read(kPrivateWindow + from + byte));
}

// Variables have fixed addresses, so a function cannot call itself.
void PtxMachine::call() {
  const auto target = std::ranges::find(instruction_->operands, Kind::Function, &ptx::Operand::kind);
  if (target == instruction_->operands.end() || !module_.functions[target->index].has_body) {
    throw Unliftable("it calls a function that the output does not define");
  }
  const ptx::Function& callee = module_.functions[target->index];
  tracer_.state.returns.push_back(tracer_.state.pc);
  if (std::ranges::any_of(tracer_.state.returns,
                          [&](std::size_t pc) { return static_cast<int>(pc >> 20) == target->index; })) {
    throw Unliftable("it is a recursive call");
  }
  const std::vector<ptx::Operand>& arguments = instruction_->operands.back().parts;
  for (std::size_t index = 0; index < std::min(callee.parameter_count, arguments.size()); ++index) {
    if (arguments[index].kind != Kind::LocalVariable) throw Unliftable("it passes an argument in a register");
    copy_parameter(value_of(arguments[index]).bits, address_of(callee.parameter(index)), callee.parameter(index).bytes);
  }
  tracer_.state.pc = static_cast<std::size_t>(target->index) << 20;
}

void PtxMachine::leave_function() {
  if (tracer_.state.returns.empty()) return tracer_.finish();
  const ptx::Function& callee = function();
  std::map<std::uint64_t, Word>& cells = tracer_.state.cells;
  cells.erase(cells.lower_bound(function_index() << 20), cells.lower_bound((function_index() + 1) << 20));
  tracer_.state.pc = tracer_.state.returns.back();
  tracer_.state.returns.pop_back();
  const ptx::Operand& results = function().instructions[tracer_.state.pc & kIndexMask].operands.front();
  for (std::size_t index = 0; index < std::min(callee.result_count, results.parts.size()); ++index) {
    if (results.parts[index].kind != Kind::LocalVariable) throw Unliftable("it returns a value in a register");
    copy_parameter(address_of(callee.variables[index]), value_of(results.parts[index]).bits,
                   callee.variables[index].bytes);
  }
  for (const ptx::Variable& variable : callee.variables) {
    if (variable.space == ptx::Space::Shared) continue;
    const std::uint64_t start = kPrivateWindow + address_of(variable);
    cells.erase(cells.lower_bound(start), cells.lower_bound(start + variable.bytes));
  }
  ++tracer_.state.pc;
}

// Within the variable's own space. The module's constants are private too: no other thread of a test can name them.
std::uint64_t PtxMachine::address_of(const ptx::Variable& variable) {
  if (variable.space == ptx::Space::Shared) {
    for (std::size_t index = 0; index < signature_.shared.size(); ++index) {
      // A mangled name ends in the length of the plain one, and the plain one.
      const std::string& name = signature_.shared[index].name;
      if (variable.name.ends_with(std::to_string(name.size()) + name) || variable.name == name)
        return index * kArrayBytes;
    }
    return signature_.shared.size() * kArrayBytes;
  }
  const auto [entry, is_new] = addresses_.try_emplace(&variable, private_bytes_);
  if (is_new) private_bytes_ += (std::min(variable.bytes, kLargestPrivateVariable) + 31) / 16 * 16;
  return entry->second;
}

const ptx::Operand& PtxMachine::operand(std::size_t index) const {
  if (index >= instruction_->operands.size()) throw Unliftable("it lacks an operand");
  return instruction_->operands[index];
}

std::uint64_t PtxMachine::cell_of(const ptx::Operand& reg) const {
  if (reg.kind == Kind::Sink) return function_index() << 20 | kIndexMask;
  if (reg.kind != Kind::Register) throw Unliftable("its result is no register");
  return function_index() << 20 | reg.index;
}

Word PtxMachine::value_of(const ptx::Operand& given) {
  switch (given.kind) {
    case Kind::Register: {
      const Word word = tracer_.read(cell_of(given));
      return given.negated && word.is_constant() ? Word::of(word.bits == 0 ? 1 : 0) : word;
    }
    case Kind::Integer:
    case Kind::Float:
    case Kind::Double: return Word::of(given.bits);
    case Kind::Special:
      if (contains(given.name, "ntid")) return Word::of(given.name.ends_with('x') ? kLanes : 1);
      return contains(given.name, "tid") || contains(given.name, "laneid") ? Word::of(0) : Word();
    case Kind::LocalVariable: return Word::of(address_of(function().variables[given.index]) + given.bits);
    case Kind::ModuleVariable: {
      const ptx::Variable& variable = module_.variables[given.index];
      if (variable.space == ptx::Space::Shared) return Word::of(address_of(variable) + given.bits);
      const std::uint64_t start = kPrivateWindow + address_of(variable);
      for (std::size_t byte = 0;
           byte < std::min(variable.bytes, kLargestPrivateVariable) && variable.relocations.empty(); ++byte) {
        const std::uint64_t initial = byte < variable.initial.size() ? std::to_integer<int>(variable.initial[byte]) : 0;
        tracer_.state.cells.try_emplace(start + byte, Word::of(initial));
      }
      return Word::of(start + given.bits);
    }
    default: return {};
  }
}

void PtxMachine::assign(const ptx::Operand& target, Word word) {
  if (target.kind == Kind::Sink) return;
  const std::uint64_t cell = cell_of(target);
  const int bits = function().register_bits[target.index];
  if (word.is_constant() && bits < 64) word.bits &= (std::uint64_t{1} << bits) - 1;
  tracer_.write(cell, word.is_constant() || bits >= 32 ? word : Word());
}

std::vector<LiftedKernel> lift_ptx(const std::string& output, const std::vector<Signature>& signatures) {
  std::vector<LiftedKernel> kernels(signatures.size());
  ptx::Module module;
  try {
    module = ptx::read_module(output, "the output");
  } catch (const InputError& error) {
    for (LiftedKernel& kernel : kernels) kernel.obstacle = error.what();
    return kernels;
  }
  std::map<std::string_view, std::size_t> entries;
  for (std::size_t index = 0; index < module.functions.size(); ++index) {
    if (module.functions[index].has_body) entries[module.functions[index].name] = index;
  }
  for (std::size_t index = 0; index < signatures.size(); ++index) {
    if (const auto entry = entries.find(signatures[index].kernel); entry != entries.end()) {
      PtxMachine(output, module, signatures[index]).lift(entry->second, kernels[index]);
    } else {
      kernels[index].obstacle = "the output has no kernel " + signatures[index].kernel;
    }
  }
  return kernels;
}

}  // namespace fenceline::lifting

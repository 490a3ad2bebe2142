#include <fmt/core.h>

#include <algorithm>

#include "litmus/reader.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "litmus/wording.h"

namespace fenceline::litmus {
namespace {

std::string_view operand_meaning(char letter) {
  switch (letter) {
    case 'r': return "REGISTER";
    case 'x': return "LOCATION";
    case 'y': return "SOURCE";
    case 'm': return "MBARRIER";
    case 'n': return "NUMBER";
    case 'L': return "LABEL";
    case 'p': return "PREDICATE";
    case 's': return "STREAM";
    case 'e': return "EVENT";
    case 'h': return "HANDLE";
    case 'K': return "THREAD, STREAM";
    default: return "VALUE";
  }
}

std::string usage_of(const Mnemonic& mnemonic, std::string_view letters) {
  std::string usage = letters.starts_with('p') ? std::string(mnemonic.form->name) : mnemonic_of(mnemonic.instruction);
  bool optional = false;
  for (std::size_t index = 0; index < letters.size(); ++index) {
    if (letters[index] == '?') {
      optional = true;
      continue;
    }
    const std::string operand = fmt::format("{} {}", index == 0 ? "" : ",", operand_meaning(letters[index]));
    usage += optional ? "[" + operand + "]" : operand;
  }
  return usage;
}

bool ends_cell(const Token& token) { return token.is("|") || token.is(";"); }

}  // namespace

void Reader::read_rows() {
  const std::size_t columns = test_.threads.size();
  while (gpu_ptx_ ? !scanner_.peek().is("scopetree") : !at_condition()) {
    for (std::size_t column = 0; column < columns; ++column) {
      column_ = static_cast<int>(column);
      read_cell();
      const bool last = column + 1 == columns;
      if (scanner_.accept(last ? ";" : "|")) continue;
      if (!ends_cell(scanner_.peek())) scanner_.fail_expecting(last ? "';' to end the row" : "'|' to end the cell");
      scanner_.fail(scanner_.peek().cell,
                    fmt::format("this row has too {} cells; it needs {}, one for each thread, between '|' and "
                                "ended by ';'",
                                last ? "many" : "few", columns));
    }
  }
  if (open_waits_.empty()) return;
  column_ = open_waits_.begin()->first;
  read_end_of_wait();
}

void Reader::append(Instruction instruction) {
  std::vector<Instruction>& code = test_.threads[column_].code;
  if (code.size() == kMostInstructions) {
    scanner_.fail(instruction.cell, fmt::format("a thread may have at most {} instructions", kMostInstructions));
  }
  code.push_back(std::move(instruction));
}

void Reader::read_cell() {
  if (open_waits_.contains(column_) && !ends_cell(scanner_.peek())) return read_end_of_wait();
  if (scanner_.peek().kind == Token::Kind::Word && scanner_.peek_second().is(":")) {
    const Token label = scanner_.name("a label");
    scanner_.next();
    append({.op = Op::Label, .label = std::string(label.text), .cell = label.cell});
  }
  if (!ends_cell(scanner_.peek())) read_guarded_instruction();
}

Instruction Reader::read_instruction() {
  const Thread& thread = test_.threads[column_];
  if (scanner_.peek().kind != Token::Kind::Word) scanner_.fail_expecting("an instruction, '|' or ';'");
  const Token word = scanner_.next();
  Mnemonic mnemonic = read_mnemonic(scanner_, word, thread.placement.host);
  part_counts_.clear();
  if (word.is("ld")) {
    read_load_or_move(mnemonic);
  } else {
    read_operands(mnemonic);
  }
  size_access(mnemonic);
  check_parts(mnemonic.instruction);
  check_spaces(mnemonic, thread.placement);
  if (!mnemonic.typed && is_local(mnemonic.instruction.op)) untyped_.insert({word.cell.line, word.cell.column});
  return std::move(mnemonic.instruction);
}

// With a value in place of a location, a bare `ld` sets a register.
void Reader::read_load_or_move(Mnemonic& mnemonic) {
  Instruction& instruction = mnemonic.instruction;
  read_parts('r', instruction);
  scanner_.expect(",", "and a location or a value");
  const bool moves = scanner_.at_constant() || at_register();
  if (moves) instruction.op = Op::Move;
  read_operand(moves ? 'a' : 'x', instruction);
}

void Reader::check_parts(const Instruction& instruction) const {
  const auto parts = static_cast<std::size_t>(part_count(instruction));
  if (std::ranges::all_of(part_counts_, [&](std::size_t count) { return count == parts; })) return;
  scanner_.fail(instruction.cell,
                parts == 1
                    ? "braces hold the parts of a vector or a .b128; add .v2 or .v4, or remove them"
                    : fmt::format("{} has values of {} parts; write them in braces, as in {}", mnemonic_of(instruction),
                                  parts, parts == 2 ? "{r0, r1}" : "{r0, r1, r2, r3}"));
}

// A state space says where the operands are, destination first.
void Reader::check_spaces(Mnemonic& mnemonic, const Placement& placement) const {
  Instruction& instruction = mnemonic.instruction;
  std::vector<int> operands{instruction.location != kNone ? instruction.location : instruction.mbarrier};
  if (instruction.source != kNone) operands.push_back(instruction.source);
  if (mnemonic.spaces.size() > operands.size())
    scanner_.fail(instruction.cell, "this names a state space too many; remove one");
  if (mnemonic.spaces.size() < operands.size()) return;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const Location& location = test_.locations[operands[index]];
    const std::string& space = mnemonic.spaces[index];
    if ((location.space == Space::Shared) != (space != "global")) {
      scanner_.fail(instruction.cell, fmt::format("{} is in {} memory, not {}; change its declaration or the qualifier",
                                                  location.name, name_of(location.space), space));
    }
    const bool own = location.cta == placement.cta;
    if (space == "shared::cta" && !own) {
      scanner_.fail(instruction.cell, fmt::format("{} is in another block; use .shared::cluster", location.name));
    }
    const Group group = traits_of(instruction.op).group;
    if (space != "shared::cluster" || !own || group == Group::Bulk || group == Group::Remote || group == Group::Tcgen05)
      continue;
    if (group == Group::CpAsync || instruction.op == Op::MbarrierWait) {
      scanner_.fail(instruction.cell,
                    fmt::format("{} cannot be .shared::cluster; use .shared::cta", mnemonic.form->name));
    }
    instruction.cluster_window = true;
  }
}

void Reader::read_operands(Mnemonic& mnemonic) {
  Instruction& instruction = mnemonic.instruction;
  std::string_view letters = mnemonic.form->operands;
  if (instruction.op == Op::Atomic && instruction.operation == Operator::Cas) letters = "rxaa";
  const auto fail = [&](std::string_view cause) {
    scanner_.fail(scanner_.peek().cell, fmt::format("{}; write '{}'", cause, usage_of(mnemonic, letters)));
  };
  // PTX's sink, in place of the state that an arrival returns.
  const bool arrives = instruction.op == Op::MbarrierArrive || instruction.op == Op::MbarrierArriveExpectTx;
  if (arrives && find_location("_") == kNone && scanner_.accept("_")) scanner_.expect(",", "and the mbarrier");
  bool optional = false;
  for (std::size_t index = 0; index < letters.size(); ++index) {
    optional |= letters[index] == '?';
    if (letters[index] == '?') continue;
    if (optional && !scanner_.peek().is(",")) break;
    if (ends_cell(scanner_.peek())) fail("an operand is missing");
    if (index > 0 && !scanner_.accept(",")) fail("expected ',' but found " + scanner_.peek().quoted());
    read_parts(letters[index], instruction);
  }
  if (mnemonic.multicast) read_multicast_operands(instruction);
  if (instruction.in_pair && is_tmem_pipe(instruction.op)) read_peer_operands(instruction);
  if (scanner_.peek().is(",") || scanner_.at_constant()) fail("there is one operand too many");
}

void Reader::read_multicast_operands(Instruction& instruction) {
  const bool is_commit = instruction.op == Op::TmemCommit;
  while (instruction.in_other_blocks.size() < kMostThreads && scanner_.accept(",")) {
    const int location = is_commit ? kNone : location_operand();
    if (!is_commit) scanner_.expect(",", "and the mbarrier of this destination");
    instruction.in_other_blocks.push_back({location, mbarrier_operand()});
  }
  if (!instruction.in_other_blocks.empty()) return;
  scanner_.fail_expecting(is_commit ? "a second mbarrier, as in 'tcgen05.commit.multicast m, m2'"
                                    : "a second destination, as in 'cp.async.bulk.multicast s, g, m, s2, m2'");
}

void Reader::read_peer_operands(Instruction& instruction) {
  const auto next = [&] {
    scanner_.expect(",", "and the same operands in the peer block, as in 'tcgen05.mma.cta_group::2 t, s, t2, s2'");
    return location_operand();
  };
  BlockOperands peer{.location = next()};
  if (instruction.source != kNone) peer.source = next();
  instruction.in_other_blocks.push_back(peer);
}

void Reader::read_parts(char letter, Instruction& instruction) {
  if (letter != 'r' && letter != 'a') return read_operand(letter, instruction);
  const bool braced = scanner_.accept("{");
  std::size_t count = 0;
  do {
    read_operand(letter, instruction);
  } while (++count < 4 && braced && scanner_.accept(","));
  if (braced) scanner_.expect("}", "after two or four parts");
  part_counts_.push_back(count);
}

void Reader::read_operand(char letter, Instruction& instruction) {
  operand_cells_[{instruction.cell.line, instruction.cell.column, instruction.operands.size()}] = scanner_.peek().cell;
  switch (letter) {
    case 'r':
      (instruction.result == kNone ? instruction.result : instruction.more_results.emplace_back()) = read_register();
      break;
    case 'x': instruction.location = location_operand(&instruction); break;
    case 'y': instruction.source = location_operand(); break;
    case 'm': instruction.mbarrier = mbarrier_operand(); break;
    case 'L': instruction.label = scanner_.name("a label").text; break;
    case 's': instruction.stream = stream_operand(); break;
    case 'e': instruction.event = declared_operand(test_.events, "event"); break;
    case 'h': instruction.handle = declared_operand(test_.handles, "handle"); break;
    case 'K': read_kernel(instruction); break;
    case 'p': open_waits_.insert_or_assign(column_, read_predicate()); break;
    case 'n':
      instruction.operands.push_back(Operand::of_constant(scanner_.number("a constant", 0, kLargestNumber)));
      break;
    default:
      if (!scanner_.at_constant() && !at_register()) scanner_.fail_expecting("a number or a register (r0, r1, ...)");
      instruction.operands.push_back(at_register() ? Operand::of_register(read_register())
                                                   : Operand::of_constant(scanner_.constant()));
  }
}

void Reader::read_kernel(Instruction& instruction) {
  do {
    instruction.launched.push_back(thread_number(scanner_.name("a thread to launch, such as P1")));
    scanner_.expect(",", "and a stream or handle ('default' is the legacy stream)");
  } while (numbered(scanner_.peek().text, 'p'));
  if (std::ranges::count(test_.handles, scanner_.peek().text) > 0) {
    instruction.handle = declared_operand(test_.handles, "handle");
  } else {
    instruction.stream = stream_operand();
  }
}

// A location that is not declared is global and starts at 0.
int Reader::location_operand(Instruction* access) {
  const bool bracketed = scanner_.accept("[");
  const bool in_register = gpu_ptx_ && bracketed && at_register();
  if (!in_register && at_register()) scanner_.fail_expecting("a location (for an address dependency write x[r0])");
  int location = in_register ? read_address_register(access) : find_location(scanner_.peek().text);
  if (!in_register) {
    const Token name = scanner_.name("a location");
    if (location == kNone) location = add_location({.name = std::string(name.text)}, name.cell);
  }
  const auto read_offset = [&] {
    if (access != nullptr && access->offset == 0 && scanner_.accept("+"))
      access->offset = scanner_.number("a byte offset", 0, 15);
  };
  read_offset();
  if (access != nullptr && scanner_.accept("[")) {
    access->address_register = read_register();
    scanner_.expect("]", "after the register");
    read_offset();
  }
  if (bracketed) scanner_.expect("]", "after the location");
  return location;
}

int Reader::mbarrier_operand() {
  const Cell cell = scanner_.peek().cell;
  const int index = location_operand();
  const Location& location = test_.locations[index];
  if (!location.is_mbarrier) {
    scanner_.fail(cell, fmt::format("{0} is not an mbarrier; declare it as 'mbarrier {0}=COUNT;'", location.name));
  }
  return index;
}

int Reader::stream_operand() {
  const Token name = scanner_.peek();
  std::vector<std::string> names;
  names.reserve(test_.streams.size());
  for (const Stream& stream : test_.streams) names.push_back(stream.name);
  if (!name.is("default") && !name.is("per_thread")) return declared_operand(names, "stream");
  const Stream stream{lower_case(scanner_.next().text),
                      name.is("default") ? StreamKind::Legacy : StreamKind::PerThread};
  const auto index = static_cast<std::size_t>(std::ranges::find(names, stream.name) - names.begin());
  if (index == names.size()) test_.streams.push_back(stream);
  return static_cast<int>(index);
}

int Reader::declared_operand(const std::vector<std::string>& names, std::string_view kind) {
  const Token name = scanner_.name(fmt::format("the name of the {}", kind));
  const auto found = std::ranges::find(names, name.text);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::vector<std::string> choices = names;
  for (const char* const implicit : {"default", "per_thread"}) {
    if (kind == "stream" && std::ranges::count(names, implicit) == 0) choices.emplace_back(implicit);
  }
  scanner_.fail(name.cell, fmt::format("{0} {1} is not declared; add '{0} {1};' to the initial state{2}", kind,
                                       name.text, choices.empty() ? "" : ", or use " + one_of(choices)));
}

}  // namespace fenceline::litmus

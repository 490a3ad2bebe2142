#include "analysis/ptx/reader.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>
#include <system_error>
#include <tuple>
#include <utility>

#include "analysis/ptx/commented_calls.h"
#include "analysis/ptx/constants.h"
#include "analysis/ptx/declarations.h"
#include "analysis/ptx/lexer.h"
#include "analysis/ptx/names.h"
#include "analysis/ptx/operands.h"
#include "analysis/ptx/pointers.h"

namespace fenceline::ptx {
namespace {

constexpr int kDeepestBlock = 256;

class ModuleReader {
 public:
  ModuleReader(std::string_view text, const std::string& file) : text_(text), lexer_(text, file), names_(lexer_) {
    module_.file = file;
  }

  Module read() && {
    read_version();
    while (!lexer_.at(Token::Kind::End)) read_module_statement();
    commented_calls_.name_files(module_);
    return std::move(module_);
  }

 private:
  int read_number() { return static_cast<int>(read_count(lexer_, std::numeric_limits<int>::max())); }

  void skip_statement() {
    while (!lexer_.at(Token::Kind::End) && !lexer_.at(";")) lexer_.take();
    lexer_.expect(";");
  }

  void read_version() {
    if (!lexer_.accept(".version")) lexer_.fail(lexer_.peek(), "a PTX file starts with .version; is this one PTX?");
    const Token number = lexer_.expect(Token::Kind::Number, "a version such as 8.0");
    const char* end = number.text.data() + number.text.size();
    std::uint8_t major = 0;
    std::uint8_t minor = 0;
    const char* dot = std::from_chars(end - number.text.size(), end, major).ptr;
    if (dot == end || *dot != '.') lexer_.fail(number, "expected a version such as 8.0");
    std::from_chars(dot + 1, end, minor);
    module_.version = major * 10 + minor;
  }

  void read_target() {
    module_.target = lexer_.expect(Token::Kind::Word, "a target such as sm_80").text;
    while (lexer_.accept(",")) lexer_.expect(Token::Kind::Word, "a target option");
  }

  std::string read_string() {
    const std::string_view quoted = lexer_.expect(Token::Kind::String, "a name in quotes").text;
    std::string text;
    for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
      // NVRTC writes each byte of a letter beyond ASCII in octal.
      const std::string_view digits = quoted.substr(at + 1, 3);
      if (unsigned char byte = 0;
          quoted[at] == '\\' && digits.size() == 3 &&
          std::from_chars(digits.begin(), digits.end(), byte, 8) == std::from_chars_result{digits.end(), std::errc{}}) {
        text += static_cast<char>(byte);
        at += digits.size();
        continue;
      }
      const bool escapes = quoted[at] == '\\' && (quoted[at + 1] == '\\' || quoted[at + 1] == '"');
      text += quoted[escapes ? ++at : at];
    }
    return text;
  }

  void read_file() {
    const int number = read_number();
    std::string name = read_string();
    if (lexer_.at(Token::Kind::String)) name += "/" + read_string();
    module_.files[number] = std::move(name);
    while (lexer_.accept(",")) read_integer(lexer_);
  }

  void skip_section() {
    lexer_.take();
    lexer_.expect("{");
    while (!lexer_.at(Token::Kind::End) && !lexer_.at("}")) lexer_.take();
    lexer_.expect("}");
  }

  void read_module_statement() {
    if (lexer_.accept(".target")) return read_target();
    if (lexer_.accept(".file")) return read_file();
    if (lexer_.accept(".loc")) return read_location();
    if (lexer_.accept(".section")) return skip_section();
    if (lexer_.accept(".pragma")) return skip_statement();
    if (lexer_.accept(".alias")) return read_alias();
    if (lexer_.accept(".address_size")) {
      const Token size = lexer_.peek();
      if (read_number() != 64) lexer_.fail(size, "only 64-bit addresses are supported; compile with -m64");
      return;
    }
    const bool is_extern = lexer_.accept(".extern");
    while (lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".common")) continue;
    if (lexer_.at(".entry") || lexer_.at(".func")) return read_function();
    if (!is_state_space(lexer_.peek())) lexer_.fail_expected("a directive such as .entry");
    read_declaration(lexer_, names_, module_.variables, Operand::Kind::ModuleVariable, is_extern);
  }

  void read_alias() {
    const Token alias = lexer_.expect(Token::Kind::Word, "a name");
    lexer_.expect(",");
    const Token name = lexer_.expect(Token::Kind::Word, "a name");
    const auto function = function_numbers_.find(name.text);
    if (function == function_numbers_.end()) lexer_.fail(name, "an alias must name a function");
    names_.declare_in_module(alias.text, Operand::Kind::Function, function->second);
    lexer_.expect(";");
  }

  std::size_t read_parameters(Function& function) {
    const std::size_t before = function.variables.size();
    if (!lexer_.accept("(") || lexer_.accept(")")) return 0;
    do {
      read_parameter(lexer_, names_, function);
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return function.variables.size() - before;
  }

  Extent read_extent() {
    Extent extent{.x = static_cast<std::uint32_t>(read_number())};
    if (lexer_.accept(",")) extent.y = read_number();
    if (lexer_.accept(",")) extent.z = read_number();
    return extent;
  }

  void read_tuning(Function& function) {
    while (lexer_.at(Token::Kind::Directive)) {
      const std::string_view directive = lexer_.take().text;
      if (directive == ".reqntid") function.required_block = read_extent();
      if (directive == ".maxntid") function.largest_block = read_extent();
      if (directive == ".reqnctapercluster") function.required_cluster = read_extent();
      if (directive == ".maxclusterrank") function.largest_cluster = read_number();
      if (directive == ".maxnreg") function.most_registers = read_number();
      if (directive == ".minnctapersm") function.least_resident_blocks = read_number();
      function.needs_cluster |= directive == ".explicitcluster";
      function.grid_counts_clusters |= directive == ".blocksareclusters";
      if (directive == ".pragma") skip_statement();
      if (lexer_.at(Token::Kind::Number)) read_extent();
    }
  }

  void read_function() {
    Function function{.line = lexer_.peek().line};
    function.is_kernel = lexer_.take().text == ".entry";
    names_.open_function(function);
    if (!function.is_kernel) function.result_count = read_parameters(function);
    const Token name = lexer_.expect(Token::Kind::Word, "the function's name");
    function.name = name.text;
    const auto [entry, is_new] = function_numbers_.try_emplace(name.text, static_cast<int>(module_.functions.size()));
    const int number = entry->second;
    if (is_new) module_.functions.emplace_back();
    names_.declare_in_module(name.text, Operand::Kind::Function, number);
    function.parameter_count = read_parameters(function);
    read_tuning(function);
    if (!lexer_.accept(";")) read_body(function);
    names_.close_block();

    Function& earlier = module_.functions[number];
    if (earlier.has_body && function.has_body) {
      lexer_.fail(name, fmt::format("'{}' is already defined on line {}", function.name, earlier.line));
    }
    if (!earlier.has_body) earlier = std::move(function);
  }

  void read_body(Function& function) {
    lexer_.expect("{");
    function.has_body = true;
    location_ = kNone;
    while (names_.depth() > 0 || !lexer_.accept("}")) read_body_statement(function);
  }

  void read_body_statement(Function& function) {
    if (lexer_.at(Token::Kind::Word) || lexer_.at("@")) return read_label_or_instruction(function);
    if (lexer_.accept(".loc")) return read_location();
    if (lexer_.accept(".file")) return read_file();
    if (lexer_.accept(".pragma")) return skip_statement();
    if (lexer_.accept("}")) return names_.close_block();
    if (lexer_.accept(";")) return;
    if (names_.depth() == kDeepestBlock) lexer_.fail(lexer_.peek(), "blocks are nested too deeply");
    if (lexer_.accept("{")) return names_.open_block();
    const bool is_extern = lexer_.accept(".extern");
    if (!is_state_space(lexer_.peek())) lexer_.fail_expected("an instruction or '}'");
    read_declaration(lexer_, names_, function.variables, Operand::Kind::LocalVariable, is_extern);
  }

  using Coordinates = std::tuple<int, int, int>;

  int add_location(const Coordinates& coordinates, int inlined_at) {
    const auto [file, line, column] = coordinates;
    module_.locations.push_back({file, line, column, inlined_at});
    return latest_locations_[coordinates] = static_cast<int>(module_.locations.size()) - 1;
  }

  // inlined_at names the latest .loc with those coordinates, which may itself have been inlined.
  void read_location() {
    const std::size_t begin = lexer_.peek().offset;
    const Coordinates here{read_number(), read_number(), read_number()};
    int inlined_at = kNone;
    if (!lexer_.at(",")) inlined_at = commented_calls_.add(text_.substr(begin, lexer_.peek().offset - begin), module_);
    while (lexer_.accept(",")) {
      if (lexer_.accept("inlined_at")) {
        const Coordinates call{read_number(), read_number(), read_number()};
        const auto known = latest_locations_.find(call);
        inlined_at = known == latest_locations_.end() ? add_location(call, kNone) : known->second;
      } else {
        lexer_.expect("function_name");
        lexer_.take();
        if (lexer_.at("+")) read_integer(lexer_);
      }
    }
    location_ = add_location(here, inlined_at);
  }

  void read_label(Function& function, const Token& name) {
    const int label = names_.define_label(name);
    if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) return skip_statement();
    if (!lexer_.accept(".branchtargets")) return;
    do {
      const int target = names_.use_label(lexer_.expect(Token::Kind::Word, "a label"));
      function.labels[label].targets.push_back(target);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void read_guard(Instruction& instruction) {
    instruction.guard_negated = lexer_.accept("!");
    const Token name = lexer_.expect(Token::Kind::Word, "a predicate");
    const std::optional<Operand> guard = names_.find(name.text);
    if (!guard || guard->kind != Operand::Kind::Register) {
      lexer_.fail(name, fmt::format("'{}' is not a declared predicate register", name.text.substr(0, 200)));
    }
    instruction.guard = guard->index;
  }

  void read_label_or_instruction(Function& function) {
    const Token start = lexer_.peek();
    Instruction instruction{.line = start.line,
                            .column = start.column,
                            .begin = start.offset,
                            .depth = names_.depth(),
                            .location = location_};
    if (lexer_.accept("@")) read_guard(instruction);
    const Token word = lexer_.expect(Token::Kind::Word, "an opcode");
    if (instruction.guard == kNone && lexer_.accept(":")) return read_label(function, word);
    instruction.opcode = word.text;
    while (lexer_.at(Token::Kind::Directive)) instruction.opcode += lexer_.take().text;
    instruction.operands = read_operands(lexer_, names_, word.text.starts_with("call"));
    instruction.end = lexer_.expect(";").offset + 1;
    function.instructions.push_back(std::move(instruction));
  }

  std::string_view text_;
  Lexer lexer_;
  Names names_;
  Module module_;
  std::unordered_map<std::string_view, int> function_numbers_;
  std::map<Coordinates, int> latest_locations_;
  int location_ = kNone;
  CommentedCalls commented_calls_;
};

}  // namespace

Module read_module(std::string_view text, const std::string& file) {
  if (text.size() > kMostPtxBytes) throw InputError({file}, "the PTX is larger than 256 MiB; split the module");
  Module module = ModuleReader(text, file).read();
  mark_pointer_parameters(module);
  return module;
}

}  // namespace fenceline::ptx

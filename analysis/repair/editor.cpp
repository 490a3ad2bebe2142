#include "analysis/repair/editor.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace fenceline::repair {
namespace {

std::size_t past(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

std::size_t end_of_logical_line(std::string_view text, std::size_t at) {
  do {
    at = std::min(text.find('\n', at + 1), text.size());
  } while (at < text.size() && text[at - 1] == '\\');
  return at;
}

std::size_t end_of_literal(std::string_view text, std::size_t quote) {
  if (text[quote] == '"' && quote > 0 && text[quote - 1] == 'R') {
    const std::string_view delimiter = text.substr(quote + 1, text.find('(', quote) - quote - 1);
    return past(text, ")" + std::string(delimiter) + "\"", quote);
  }
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != text[quote] && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

}  // namespace

const ptx::Instruction* Statement::instruction(Roles wanted) const {
  const auto fits = [&](const ptx::Instruction* candidate) { return (roles_of(candidate->opcode) & wanted) != 0; };
  const auto found = std::ranges::find_if(instructions, fits);
  return found == instructions.end() ? nullptr : *found;
}

bool Editor::has(Roles roles) const {
  return std::ranges::any_of(statements_, [&](const Statement& statement) { return statement.has(roles); });
}

std::string_view Editor::text_of(const Statement& statement) const {
  return std::string_view(draft_.text()).substr(statement.begin, statement.end - statement.begin);
}

std::string Editor::one_line(const Statement& statement) const {
  return squeezed(without_comments(text_of(statement)));
}

const ptx::Instruction& Editor::instruction_at(const checker::Site& site) const {
  return module_.functions[site.function].instructions[site.instruction];
}

checker::Site Editor::site_of(int function, const ptx::Instruction& instruction) const {
  return own_lines_.site(function, static_cast<int>(&instruction - module_.functions[function].instructions.data()));
}

std::string without_comments(std::string_view text, bool literals_too) {
  std::string result(text);
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    const bool separates_digits = at > 0 && std::isxdigit(static_cast<unsigned char>(text[at - 1])) != 0;
    bool blank = true;
    if (rest.starts_with("//") || (literals_too && rest[0] == '#')) {
      end = end_of_logical_line(text, at);
    } else if (rest.starts_with("/*")) {
      end = past(text, "*/", at + 2);
    } else if (rest[0] == '"' || (rest[0] == '\'' && !separates_digits)) {
      end = end_of_literal(text, at);
      blank = literals_too;
    } else {
      end = at + 1;
      blank = false;
    }
    if (blank) std::replace_if(&result[at], &result[end], [](char letter) { return letter != '\n'; }, ' ');
  }
  return result;
}

std::string squeezed(std::string_view text) {
  std::string result;
  for (const char letter : trim(text)) {
    const bool blank = std::isspace(static_cast<unsigned char>(letter)) != 0;
    if (!blank || !result.ends_with(' ')) result += blank ? ' ' : letter;
  }
  return result;
}

}  // namespace fenceline::repair

#include "analysis/ptx/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace fenceline::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }

}  // namespace

Lexer::Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
  // NVRTC and the driver hand out PTX with its terminator.
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  advance();
}

Token Lexer::take() {
  const Token taken = token_;
  advance();
  return taken;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

Token Lexer::expect(std::string_view text) {
  if (!at(text)) fail_expected(fmt::format("'{}'", text));
  return take();
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expected(what);
  return take();
}

void Lexer::fail(const Token& token, const std::string& message) const {
  throw InputError({file_, token.line, token.column}, message);
}

void Lexer::fail_expected(std::string_view what) const {
  if (at(Token::Kind::End)) fail(token_, fmt::format("the file ends where {} should be; is it cut short?", what));
  fail(token_, fmt::format("expected {}, not '{}'", what, token_.text.substr(0, 60)));
}

void Lexer::mark_start() {
  token_.offset = next_;
  token_.line = line_;
  token_.column = static_cast<int>(next_ - line_start_) + 1;
}

void Lexer::skip_block_comment() {
  mark_start();
  const std::size_t end = text_.find("*/", next_ + 2);
  if (end == std::string_view::npos) fail(token_, "this comment is never closed; is the file cut short?");
  for (; next_ < end + 2; ++next_) {
    if (text_[next_] != '\n') continue;
    ++line_;
    line_start_ = next_ + 1;
  }
}

void Lexer::skip_blanks() {
  for (;;) {
    const char c = ahead();
    if (c == '\n') {
      ++line_;
      line_start_ = ++next_;
    } else if (c == ' ' || c == '\t' || c == '\r' || c == '\f') {
      ++next_;
    } else if (c == '/' && ahead(1) == '/') {
      next_ = std::min(text_.find('\n', next_), text_.size());
    } else if (c == '/' && ahead(1) == '*') {
      skip_block_comment();
    } else {
      return;
    }
  }
}

void Lexer::scan_word() {
  const bool is_directive = ahead() == '.';
  token_.kind = is_directive ? Token::Kind::Directive : Token::Kind::Word;
  for (++next_;;) {
    if (continues_name(ahead()) || (!is_directive && ahead() == '.')) {
      ++next_;
    } else if (ahead() == ':' && ahead(1) == ':') {
      next_ += 2;
    } else {
      return;
    }
  }
}

void Lexer::scan_number() {
  token_.kind = Token::Kind::Number;
  const bool has_prefix = ahead() == '0' && is_letter(ahead(1));
  while (continues_name(ahead()) || ahead() == '.') {
    const bool signed_exponent =
        !has_prefix && (ahead() == 'e' || ahead() == 'E') && (ahead(1) == '-' || ahead(1) == '+');
    next_ += signed_exponent ? 2 : 1;
  }
}

void Lexer::scan_string() {
  token_.kind = Token::Kind::String;
  for (++next_; ahead() != '"'; next_ += ahead() == '\\' ? 2 : 1) {
    if (next_ >= text_.size() || ahead() == '\n') fail(token_, "this string is never closed");
  }
  ++next_;
}

void Lexer::advance() {
  skip_blanks();
  mark_start();
  const char c = ahead();
  if (next_ >= text_.size()) {
    token_.kind = Token::Kind::End;
  } else if (is_digit(c) || (c == '.' && is_digit(ahead(1)))) {
    scan_number();
  } else if (continues_name(c) || ((c == '%' || c == '.') && continues_name(ahead(1)))) {
    scan_word();
  } else if (c == '"') {
    scan_string();
  } else if (c > ' ' && c < 0x7F) {
    token_.kind = Token::Kind::Symbol;
    next_ += (c == '<' || c == '>') && ahead(1) == c ? 2 : 1;
  } else if (c == '\x1B') {
    fail(token_, "a terminal's colour code cannot stand in PTX; save the text without colours");
  } else {
    fail(token_, fmt::format("byte 0x{:02X} cannot stand in PTX; give PTX text, not a cubin or an object file",
                             static_cast<unsigned char>(c)));
  }
  token_.text = text_.substr(token_.offset, next_ - token_.offset);
}

}  // namespace fenceline::ptx

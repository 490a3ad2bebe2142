// PTX tokens, one at a time. Tokens point into the text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace fenceline::ptx {

struct Token {
  enum class Kind : std::uint8_t {
    End,
    Word,       // a name, or an opcode with its qualifiers
    Directive,  // .reg
    Number,
    String,  // with its quotes
    Symbol,  // one character, or a shift
  };

  Kind kind = Kind::End;
  std::string_view text;
  std::size_t offset = 0;
  int line = 1;
  int column = 1;
};

class Lexer {
 public:
  Lexer(std::string_view text, std::string file);

  const Token& peek() const { return token_; }
  bool at(std::string_view text) const { return token_.text == text; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  Token take();
  bool accept(std::string_view text);
  Token expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view what);

  [[noreturn]] void fail(const Token& token, const std::string& message) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

 private:
  char ahead(std::size_t distance = 0) const {
    return next_ + distance < text_.size() ? text_[next_ + distance] : '\0';
  }
  void advance();
  void mark_start();
  void skip_blanks();
  void skip_block_comment();
  void scan_word();
  void scan_number();
  void scan_string();

  std::string_view text_;
  std::string file_;
  std::size_t next_ = 0;
  std::size_t line_start_ = 0;
  int line_ = 1;
  Token token_;
};

}  // namespace fenceline::ptx

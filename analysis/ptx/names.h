// The names in force at a point of a PTX file. Registers are numbered when first used, since compilers declare
// far more than they use. Labels may be used before they are defined, so they are settled when their block closes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/ptx/lexer.h"
#include "analysis/ptx/module.h"

namespace fenceline::ptx {

struct RegisterType {
  std::uint8_t bits = 32;
  int elements = 1;
};

class Names {
 public:
  explicit Names(const Lexer& lexer) : lexer_(lexer), blocks_(1) {}

  void open_function(Function& function);
  void open_block() { blocks_.emplace_back(); }
  void close_block();
  int depth() const { return static_cast<int>(blocks_.size()) - 2; }

  void declare(std::string_view name, Operand::Kind kind, int index);
  void declare_in_module(std::string_view name, Operand::Kind kind, int index);
  // Returns the number of its first element.
  int declare_register(std::string_view name, RegisterType type);
  void declare_registers(std::string_view prefix, std::uint32_t count, RegisterType type);
  int define_label(const Token& name);
  int use_label(const Token& name);

  std::optional<Operand> find(std::string_view name);

 private:
  struct Meaning {
    Operand::Kind kind;
    int index;
    int elements = 1;
  };
  struct Range {
    std::uint32_t count;
    RegisterType type;
  };
  struct LabelUse {
    int index;
    Token first;
    bool defined = false;
  };
  struct Block {
    std::unordered_map<std::string_view, Meaning> meanings;
    std::unordered_map<std::string_view, Range> ranges;
    std::unordered_map<std::string_view, LabelUse> labels;
  };

  Meaning new_register(RegisterType type);
  LabelUse& label_named(const Token& name);
  const Meaning* find_in(Block& block, std::string_view name);
  const Meaning* find_meaning(std::string_view name);
  void close_function(const Block& outermost);

  const Lexer& lexer_;
  Function* function_ = nullptr;
  std::vector<Block> blocks_;
  std::vector<std::pair<int, int>> inherited_labels_;  // a label used in an inner block, and the outer one it means
};

}  // namespace fenceline::ptx

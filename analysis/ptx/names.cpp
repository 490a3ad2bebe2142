#include "analysis/ptx/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace fenceline::ptx {

void Names::open_function(Function& function) {
  function_ = &function;
  open_block();
}

void Names::close_block() {
  const Block closed = std::move(blocks_.back());
  blocks_.pop_back();
  if (blocks_.size() == 1) return close_function(closed);
  for (const auto& [name, use] : closed.labels) {
    if (!use.defined) inherited_labels_.emplace_back(use.index, use_label(use.first));
  }
}

void Names::close_function(const Block& outermost) {
  const Token* undefined = nullptr;
  for (const auto& [name, use] : outermost.labels) {
    if (!use.defined && (undefined == nullptr || use.first.offset < undefined->offset)) undefined = &use.first;
  }
  if (undefined != nullptr)
    lexer_.fail(*undefined, fmt::format("'{}' is not declared", undefined->text.substr(0, 200)));
  for (; !inherited_labels_.empty(); inherited_labels_.pop_back()) {
    const auto [inner, outer] = inherited_labels_.back();
    function_->labels[inner] = function_->labels[outer];
  }
  function_ = nullptr;
}

void Names::declare(std::string_view name, Operand::Kind kind, int index) {
  blocks_.back().meanings.insert_or_assign(name, Meaning{kind, index});
}

void Names::declare_in_module(std::string_view name, Operand::Kind kind, int index) {
  blocks_.front().meanings.insert_or_assign(name, Meaning{kind, index});
}

Names::Meaning Names::new_register(RegisterType type) {
  const int first = static_cast<int>(function_->register_bits.size());
  function_->register_bits.resize(first + type.elements, type.bits);
  return {Operand::Kind::Register, first, type.elements};
}

int Names::declare_register(std::string_view name, RegisterType type) {
  return blocks_.back().meanings.insert_or_assign(name, new_register(type)).first->second.index;
}

void Names::declare_registers(std::string_view prefix, std::uint32_t count, RegisterType type) {
  blocks_.back().ranges.insert_or_assign(prefix, Range{count, type});
}

Names::LabelUse& Names::label_named(const Token& name) {
  const LabelUse fresh{static_cast<int>(function_->labels.size()), name};
  const auto [entry, is_new] = blocks_.back().labels.try_emplace(name.text, fresh);
  if (is_new) function_->labels.push_back({.name = std::string(name.text)});
  return entry->second;
}

int Names::use_label(const Token& name) { return label_named(name).index; }

int Names::define_label(const Token& name) {
  LabelUse& use = label_named(name);
  Label& label = function_->labels[use.index];
  if (use.defined) lexer_.fail(name, fmt::format("the label '{}' is already on line {}", label.name, label.line));
  use.defined = true;
  label.instruction = static_cast<int>(function_->instructions.size());
  label.line = name.line;
  return use.index;
}

const Names::Meaning* Names::find_in(Block& block, std::string_view name) {
  if (const auto known = block.meanings.find(name); known != block.meanings.end()) return &known->second;
  constexpr std::size_t kMostDigits = 10;
  for (std::size_t digits = 1; digits < name.size() && digits <= kMostDigits && !block.ranges.empty(); ++digits) {
    const std::size_t split = name.size() - digits;
    if (name[split] < '0' || name[split] > '9') break;
    const auto range = block.ranges.find(name.substr(0, split));
    if (range == block.ranges.end()) continue;
    std::uint64_t number = 0;
    std::from_chars(name.data() + split, name.data() + name.size(), number);
    if (number < range->second.count)
      return &block.meanings.emplace(name, new_register(range->second.type)).first->second;
  }
  return nullptr;
}

const Names::Meaning* Names::find_meaning(std::string_view name) {
  for (std::size_t level = blocks_.size(); level-- > 0;) {
    if (const Meaning* meaning = find_in(blocks_[level], name)) return meaning;
  }
  return nullptr;
}

std::optional<Operand> Names::find(std::string_view name) {
  const std::size_t dot = name.find('.');
  const Meaning* meaning = find_meaning(name.substr(0, dot));
  if (meaning == nullptr) return std::nullopt;
  if (dot != std::string_view::npos) {
    const std::size_t element = std::string_view("xyzwrgba").find(name.substr(dot + 1));
    if (dot + 2 == name.size() && element != std::string_view::npos &&
        static_cast<int>(element % 4) < meaning->elements) {
      return Operand{.kind = meaning->kind, .index = meaning->index + static_cast<int>(element % 4)};
    }
    return Operand{.kind = Operand::Kind::Special, .name = std::string(name)};  // a video instruction's selector
  }
  if (meaning->elements == 1) return Operand{.kind = meaning->kind, .index = meaning->index};
  Operand vector{.kind = Operand::Kind::Vector};
  for (int element = 0; element < meaning->elements; ++element) {
    vector.parts.push_back({.kind = Operand::Kind::Register, .index = meaning->index + element});
  }
  return vector;
}

}  // namespace fenceline::ptx

// Reads a mnemonic: finds its form, then applies the dotted qualifiers, which may come in any order.
#pragma once

#include <optional>

#include "litmus/mnemonics.h"
#include "litmus/scanner.h"

namespace fenceline::litmus {

struct Mnemonic {
  const Form* form = nullptr;
  Instruction instruction;  // without its operands
  bool multicast = false;
  std::optional<Space> space;  // if a qualifier names one
};

Mnemonic read_mnemonic(const Scanner& scanner, const Token& word, bool on_host);

}  // namespace fenceline::litmus

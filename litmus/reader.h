// The parser's state. Its parts are in parser.cpp, read_declarations.cpp, read_code.cpp and read_condition.cpp.
#pragma once

#include <string>
#include <vector>

#include "litmus/qualifiers.h"
#include "litmus/scanner.h"
#include "litmus/validate.h"

namespace fenceline::litmus {

class Reader {
 public:
  Reader(std::string_view text, const std::string& file) : scanner_(text, file) { test_.file = file; }

  Test read();

 private:
  struct RegisterValue {
    Token thread;
    int number = 0;
    Value value = 0;
  };

  void read_title();
  void read_preamble();
  void read_placements();
  Placement read_placement();

  void read_declarations();
  void read_declaration();
  void read_register_value();
  void read_location(Location location);
  void read_alias(Location& location);
  Token new_name(std::string_view what);
  int add_location(Location location, Cell cell);
  void apply_register_values();

  void read_rows();
  void read_cell(Thread& thread);
  void read_operands(Mnemonic& mnemonic);
  void read_operand(char letter, Instruction& instruction);
  void read_kernel(Instruction& instruction);
  int location_operand(int* address_register = nullptr);
  int mbarrier_operand();
  int stream_operand();
  int declared_operand(const std::vector<std::string>& names, std::string_view kind);

  bool at_condition();
  void read_condition();
  Predicate read_junction(Predicate::Kind kind, int depth);
  Predicate read_factor(int depth);
  Term read_term();
  Variable read_variable();

  bool at_register();
  int read_register();
  int thread_number(const Token& token) const;
  int find_location(std::string_view name) const;

  Scanner scanner_;
  Test test_;
  Origins origins_;
  std::vector<RegisterValue> register_values_;
  int comparisons_ = 0;
};

}  // namespace fenceline::litmus

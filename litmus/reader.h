// The parser's state. Its parts are in parser.cpp and the files read_*.cpp.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "litmus/gpu_ptx.h"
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
    int address = kNone;  // GPU_PTX only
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
  void read_cell();
  Instruction read_instruction();
  void append(Instruction instruction);
  void read_load_or_move(Mnemonic& mnemonic);
  void check_spaces(Mnemonic& mnemonic, const Placement& placement) const;
  void check_parts(const Instruction& instruction) const;
  void read_operands(Mnemonic& mnemonic);
  void read_operand(char letter, Instruction& instruction);
  void read_multicast_operands(Instruction& instruction);
  void read_peer_operands(Instruction& instruction);
  void read_parts(char letter, Instruction& instruction);
  void read_kernel(Instruction& instruction);
  int location_operand(Instruction* access = nullptr);
  int mbarrier_operand();
  int stream_operand();
  int declared_operand(const std::vector<std::string>& names, std::string_view kind);

  Value fitted(Value value, int bytes, Cell cell) const;
  void size_access(Mnemonic& mnemonic) const;
  void size_registers(int index);

  bool at_condition();
  void read_condition();
  Predicate read_junction(Predicate::Kind kind, int depth);
  Predicate read_factor(int depth);
  Predicate sized_comparison(Predicate comparison, Cell cell) const;
  Term read_term();
  Variable read_variable();

  void read_gpu_ptx_body();
  void read_gpu_ptx_threads();
  void read_scope(Placement placement, int depth, std::set<int>& placed);
  void read_memory_map();
  void read_gpu_ptx_register(const Token& thread);
  int read_or_name_register();

  Instruction read_gpu_ptx_instruction();
  Instruction read_cvt(const std::vector<std::string_view>& words);
  void follow_addresses(Instruction& instruction);
  int read_address_register(Instruction* access);

  void read_guarded_instruction();
  Token read_predicate();
  void read_setp(const std::vector<std::string_view>& words);
  void read_end_of_wait();
  Instruction read_bit_operation(const std::vector<std::string_view>& words);
  int fresh_register(Cell cell);
  void remove_needless_copies(int index);

  bool at_register();
  int read_register();
  int thread_number(const Token& token) const;
  int find_location(std::string_view name) const;

  Scanner scanner_;
  Test test_;
  Origins origins_;
  std::optional<GpuPtx> gpu_ptx_;  // if that is the dialect
  std::vector<RegisterValue> register_values_;
  int column_ = 0;  // being read
  // By column and name, the branch that is taken if the predicate is true.
  std::map<std::pair<int, std::string_view>, Instruction> predicates_;
  std::map<int, Token> open_waits_;  // by column, the predicate of a try_wait whose loop is yet to be closed
  std::set<int> named_registers_;    // every rN so far
  std::set<int> fresh_registers_;
  std::set<int> setp_copies_;
  std::set<std::pair<int, int>> untyped_;  // the line and column of each move, sum or branch with no type
  std::vector<std::size_t> part_counts_;   // of each result and value of the instruction being read
  std::map<std::tuple<int, int, std::size_t>, Cell> operand_cells_;  // by the line and column of their instruction
  int comparisons_ = 0;
};

}  // namespace fenceline::litmus

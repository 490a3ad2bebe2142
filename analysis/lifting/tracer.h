// Follows one lane through a kernel and writes down what it does to the test's locations.
//
// Addresses, predicates and masks are always constants, because the path forks at each comparison of a loaded value.
// A loop closes when a backward jump meets a state that the path has had before.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "analysis/lifting/lifting.h"

namespace fenceline::lifting {

class Unliftable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Word {
  // A Loaded word is 32 bits, in the lifted register `bits`. An Opaque one means something to its machine only.
  enum class Kind : std::uint8_t { Unknown, Constant, Loaded, Opaque };

  Kind kind = Kind::Unknown;
  std::uint8_t byte = 0;  // in private memory, which byte of a word that is no constant
  std::uint64_t bits = 0;

  static Word of(std::uint64_t bits) { return {Kind::Constant, 0, bits}; }
  bool is_constant() const { return kind == Kind::Constant; }
  bool is(std::uint64_t value) const { return *this == of(value); }
  bool operator==(const Word&) const = default;
};

// One flat address space, of which the upper half of an address names the part.
inline constexpr std::uint64_t kGlobalWindow = std::uint64_t{1} << 40;
inline constexpr std::uint64_t kSharedWindow = std::uint64_t{2} << 40;
inline constexpr std::uint64_t kPrivateWindow = std::uint64_t{3} << 40;
inline std::uint64_t window_of(std::uint64_t address) { return address >> 40 << 40; }

struct Unfinished {
  bool is_lifted = false;
  std::uint64_t destination = 0;  // the register that a lifted load has yet to fill, or 0
  bool is_second_half = false;    // of an instruction with two addresses, which the hardware counts once

  bool operator==(const Unfinished&) const = default;
};

struct MachineState {
  std::size_t pc = 0;
  std::map<std::uint64_t, Word> cells;  // registers, by the machine's own numbers, and the bytes of private memory
  std::vector<std::size_t> returns;
  std::array<std::vector<Unfinished>, 2> unfinished;  // by Counter, oldest first

  bool operator==(const MachineState&) const = default;
};

class Tracer {
 public:
  explicit Tracer(const Signature& signature) : signature_(signature) {}

  // Calls `step` until every path has ended. `step` runs one instruction and moves `state.pc`.
  // Fills in the code and origins, or the obstacle.
  void run(const std::function<void()>& step, LiftedKernel& kernel);

  MachineState state;
  Origin origin;  // of the instruction that is running

  static std::uint64_t parameter(std::size_t index) { return kGlobalWindow + (index << 20); }
  Word read(std::uint64_t cell) const;
  void write(std::uint64_t cell, Word value);
  static std::uint64_t constant(Word word, const char* use);
  Word load_private(std::uint64_t address, int bytes) const;
  void store_private(std::uint64_t address, int bytes, Word value);

  // Handles a store to private memory or to a result. Returns false for any other address.
  bool store_untested(std::uint64_t address, int bytes, Word value);
  // The slot of the test location at `address`. Throws unless it is lane 0's, whole.
  int location_at(std::uint64_t address, int bytes, int expected_bytes = 4) const;
  static litmus::Operand operand(Word word);

  // With a `destination` cell, the instruction gains a result.
  void emit(litmus::Instruction instruction, std::optional<std::uint64_t> destination = {},
            const AmdEffect& effect = {});
  // 32 bits wide. The result must be written to a cell before the next one is computed.
  Word compute(litmus::Operator operation, Word left, Word right);
  // Of 32-bit words. It may run the instruction again, so nothing may have changed before it.
  bool compare(litmus::Comparison comparison, Word left, Word right, bool is_signed);
  // One poll of an mbarrier, which sets `cell`. A poll that fails must lead to the same one with nothing between.
  void poll(const litmus::Instruction& wait, std::uint64_t cell);
  void jump(std::size_t target);
  void finish();

 private:
  struct Visit {
    MachineState state;
    std::string label;
  };
  struct Path {
    MachineState state;
    std::string label;
    std::size_t visits = 0;
    std::optional<litmus::Instruction> failed_wait;
  };

  int free_register(const std::vector<litmus::Operand>& in_use = {}) const;
  std::string new_label() { return "LC" + std::to_string(labels_++); }
  void follow(const std::function<void()>& step);
  void drop_needless_jumps();

  const Signature& signature_;
  std::vector<litmus::Instruction> code_;
  std::vector<Origin> origins_;
  std::vector<Visit> visits_;
  std::vector<Path> waiting_;
  std::optional<litmus::Instruction> failed_wait_;
  bool takes_branch_ = false;
  bool ended_ = false;
  int labels_ = 0;
  int steps_ = 0;
};

}  // namespace fenceline::lifting

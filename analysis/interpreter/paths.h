// What the text of a Program says of its paths and addresses. Each answer is worked out when it is first wanted.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "analysis/interpreter/program.h"
#include "analysis/interpreter/selections.h"
#include "analysis/ptx/pointers.h"

namespace fenceline::interpreter {

using Ops = boost::container::small_vector<std::uint32_t, 2>;

// Within the op's function: a call is stepped over. None follow a return, an exit, a trap or a failed assertion.
Ops successors_of(const Program& program, std::uint32_t op);

// The two sides of a branch, if they only compute.
struct Detour {
  std::vector<std::uint32_t> ops;
  std::uint32_t join = 0;
};
std::optional<Detour> detour_from(const Program& program, std::uint32_t branch);

// The code between a branch and the first op that all its paths come to. Paths that trap do not count.
struct Fork {
  static constexpr std::uint32_t kNoJoin = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t join = kNoJoin;
  std::vector<Slot> results;  // written within it, and read outside
  bool is_visible = false;    // other threads could tell which path was taken
};

class Paths {
 public:
  explicit Paths(const Program& program);

  // The ops that can run from `starts` on, through calls too, along ops for which `may_enter` holds.
  Ops reachable(Ops starts, std::vector<bool> may_enter) const;
  const Fork& fork_at(std::uint32_t branch);
  bool is_in_loop(std::uint32_t op);

  // Whether it synchronizes, or touches memory that another thread could write.
  bool bears_on_races(std::uint32_t op);
  const ptx::Variable* variable_behind(std::uint32_t op);
  std::optional<std::uint64_t> constant_stored_by(std::uint32_t op);
  const std::optional<Selection>& selection_at(std::uint32_t selp);
  int bits_of(Slot slot) const { return slot >= 0 ? register_bits_[slot] : 64; }

 private:
  const ptx::AddressFlow& addresses_in(int function);
  void find_joins();

  const Program& program_;
  std::vector<std::uint8_t> register_bits_;
  std::vector<std::size_t> joins_;
  std::map<std::uint32_t, Fork> forks_;
  std::map<std::uint32_t, bool> in_loop_;
  std::map<std::uint32_t, std::optional<Selection>> selections_;
  std::map<int, ptx::AddressFlow> addresses_;
  std::map<std::uint32_t, const ptx::Variable*> variables_;
};

}  // namespace fenceline::interpreter

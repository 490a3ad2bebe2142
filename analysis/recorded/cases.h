// The distinct launches of a process. A case is one launch, or several that run side by side, and stands for all that
// differ from it in nothing that can change its verdict.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/recorded/launches.h"
#include "analysis/timeline/kernel_chain.h"

namespace fenceline::recorded {

using Members = std::vector<const Launched*>;

// Each allocation once, in the order in which the members reach them.
std::vector<Reach> reach_of(const Members& members);

struct Case {
  // Bytes that a member writes, so that only its own contents are sure to be from before.
  struct Claim {
    const Launched* member = nullptr;
    Address start = 0;
    Address end = 0;
  };

  Members members;
  std::vector<Reach> reach;
  std::vector<std::string> names;  // by `reach`
  std::vector<Claim> claims;

  // By member. It reads only what never changes, so any thread may call it. Throws InputError.
  std::vector<timeline::KernelLaunch> load(const std::filesystem::path& folder) const;
  // Whether all is recorded of the buffers that can steer it.
  bool knows_what_steers() const;
};

class Cases {
 public:
  using NameOf = std::function<std::string(const Allocation&)>;
  explicit Cases(NameOf name_of) : name_of_(std::move(name_of)) {}

  // Each returns the number of a case, which may be new. The first lets the pointers into an allocation move together,
  // and the allocation have any size; whether the launch then stays within it is for the caller to find out.
  int of_any_place(const Launched& launch);
  int of_exactly(const Members& members, std::vector<Case::Claim> claims = {});

  // None of them moves.
  const std::deque<Case>& all() const { return all_; }

 private:
  int number_of(const Members& members, bool may_move, std::vector<Case::Claim> claims);

  NameOf name_of_;
  std::deque<Case> all_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace fenceline::recorded

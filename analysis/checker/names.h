// Ops, threads and places of a run, in the user's terms.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/checker/conflict.h"
#include "analysis/checker/report.h"
#include "analysis/interpreter/memory.h"

namespace fenceline::checker {

class Names {
 public:
  // `predecessor` may be null.
  Names(const Grid& grid, const Grid* predecessor, const std::vector<interpreter::Region>& regions);

  const Grid& grid() const { return grid_; }
  Site site(std::uint32_t op) const;
  // "k.cu:7"
  std::string at(std::uint32_t op) const;
  // "the copy at k.cu:7"
  std::string phrase(const Side& side) const;
  // "the barrier at k.cu:10"
  std::string phrase(const Entry& entry) const;
  Access access(const Side& side) const;
  Access access(const interpreter::Actor& actor) const;
  Bytes bytes(Place place, std::uint64_t size) const;
  // One number for all the ops that unrolling has made of one piece of source.
  int statement(std::uint32_t op);

 private:
  const Grid& grid_of(const Event& event) const { return event.in_predecessor ? *predecessor_ : grid_; }

  const Grid& grid_;
  const Grid* predecessor_;
  const std::vector<interpreter::Region>& regions_;
  std::map<std::string, int> statement_numbers_;
  std::vector<int> statements_;
};

}  // namespace fenceline::checker

// Ops, threads and places of a run, in the user's terms.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analysis/diagnose/finding.h"
#include "analysis/diagnose/own_lines.h"
#include "analysis/interpreter/kernel_grid.h"
#include "analysis/interpreter/memory.h"
#include "analysis/race/conflict.h"

namespace fenceline::diagnose {

using namespace race;
using interpreter::KernelGrid;

class Names {
 public:
  // By launch. An op that comes alone is one of the last.
  Names(const std::deque<KernelGrid>& grids, const std::vector<interpreter::Region>& regions);

  const KernelGrid& grid() const { return grid_; }
  const KernelGrid& grid_of(const Event& event) const { return grids_[event.launch]; }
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
  Site site_in(const KernelGrid& grid, std::uint32_t op) const;

  const KernelGrid& grid_;
  const std::deque<KernelGrid>& grids_;
  const std::vector<interpreter::Region>& regions_;
  std::map<std::string, int> statement_numbers_;
  std::vector<int> statements_;
  mutable std::map<const ptx::Module*, OwnLines> own_lines_;
};

}  // namespace fenceline::diagnose

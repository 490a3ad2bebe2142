// The two kernels that run a test many times.
//
// `litmus` plays `rounds` rounds of `round_instances` instances, each on fresh locations, and stores each role's part
// of the outcome. `tally` adds the parts into a histogram and resets the locations. Everything that the tuner varies is
// a kernel parameter, except the Variant, so a test is compiled only a few times.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "generator/emit/ptx_text.h"
#include "generator/harness/layout.h"
#include "generator/harness/outcome_coding.h"

namespace fenceline::harness {

inline constexpr int kTallyThreads = 256;
// A tally thread takes this many instances at a time, so `rounds` must be a multiple of it, and of any batch.
inline constexpr int kTallyBatch = 4;

struct Variant {
  bool rotate = false;  // every GPU thread plays every role; needs Layout::can_rotate
  int batch = 1;        // more needs Layout::can_batch
  int first = 0;        // when rotating, the role that is played first; the others follow in a ring
  bool lean = false;    // it has no stress and no delays, and flips values if Layout::can_flip

  auto operator<=>(const Variant&) const = default;
};

struct Harness {
  std::string ptx;
  std::vector<Parameter> litmus_parameters;
  std::vector<Parameter> tally_parameters;
  std::string tally_ptx;  // a module apart, the same for many tests; empty if `ptx` has both kernels

  std::string as_one_module() const;
};

bool flips_values(const Layout& layout, const Variant& variant);

// OutcomeCoding::count_words, or 0 if the tally must visit every instance anyway, to reset its locations.
int count_words_of(const Layout& layout, const OutcomeCoding& coding, const Variant& variant);

// The kernel parameter that says how many groups on from its own a block plays this cluster's roles.
std::string shift_parameter(int cluster);

// The most teams that a block has room for: a power of two, or 0. When rotating, a team is one warp.
int most_teams(const Layout& layout, const Variant& variant);

Harness emit_harness(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding,
                     const Variant& variant);

// The address of a global location for an instance, given the number of instances in earlier rounds.
std::string write_global_address(PtxText& text, const litmus::Location& location, const std::string& earlier,
                                 const std::string& instance);

// The address of an instance's part of the outcome.
std::string write_result_address(PtxText& text, const OutcomeCoding::Part& part, const std::string& index);

// The address of one of the words in which an instance's rounds were counted.
std::string write_count_address(PtxText& text, int word, const std::string& instance);

PtxText write_tally(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding,
                    const Variant& variant);

}  // namespace fenceline::harness

// An outcome as one histogram bin. Each observed variable is a digit: the index of its value in a short list, or one
// past the end for any other value. Each role stores its own digits as a *part*, and the tally kernel adds them up.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "generator/emit/ptx_text.h"
#include "generator/harness/layout.h"

namespace fenceline::harness {

inline constexpr int kMostCountedRounds = 255;

struct OutcomeCoding {
  struct Digit {
    litmus::Variable variable;
    std::vector<litmus::Value> values;  // sorted
    int bytes = 4;
    int thread = litmus::kNone;  // who knows it; the tally kernel reads global memory itself
    std::uint32_t weight = 1;    // within its part
  };
  struct Part {
    int thread = litmus::kNone;
    std::uint32_t codes = 1;  // a stored code of this or more means that the instance gave up, or never ran
    std::uint32_t weight = 1;
    int bytes = 1;
    int offset = 0;  // its array starts at this many bytes for each instance of the launch
  };

  std::vector<Digit> digits;  // in the order of observed_variables
  std::vector<Part> parts;
  std::uint32_t bins = 1;  // bin `bins` counts the instances that gave up
  int result_bytes = 0;    // of one instance
  // Where one role knows the whole of a small outcome, it can count its rounds itself, in this many words with a byte
  // for each bin, and store only those. At most kMostCountedRounds may then pass between two tallies.
  int count_words = 0;

  const Part* part_of(int thread) const;

  // `strays` holds, for each digit, the last value seen outside its list; it stands for all of them.
  litmus::Outcome decode(std::uint32_t bin, std::span<const litmus::Value> strays) const;
  bool has_stray(const litmus::Outcome& outcome) const;
};

// The lists hold every value of an allowed outcome, and those that a forbidden one is likely to show.
// Throws Unsupported if that makes too many bins.
OutcomeCoding choose_coding(const litmus::Test& test, const Layout& layout, const std::set<litmus::Outcome>& allowed);

// Returns `code` plus the digit for `value`. A stray value is stored in the low bytes of its litmus::Value in the array
// at parameter `strays`.
std::string write_digit(PtxText& text, const OutcomeCoding& coding, int digit, const std::string& value,
                        const std::string& code);

}  // namespace fenceline::harness

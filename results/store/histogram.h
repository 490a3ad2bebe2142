// A histogram as the store keeps it: three short texts that SQL can query and that a million rows parse from quickly.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::results {

struct PackedHistogram {
  std::string variables;  // P1:r0,P1:r1
  std::string counts;     // {"0,0":12,"1,0":3}
  // A letter for each count: allowed, forbidden or unknown; a capital if it meets the condition's predicate.
  std::string verdicts;
};

struct Bin {
  std::string_view values;
  std::uint64_t count = 0;
  char letter = 'a';

  bool matches() const { return letter < 'a'; }
  bool is_forbidden() const { return letter == 'f' || letter == 'F'; }
  std::string_view verdict() const;
};

// `outcomes` is as in a `run` record.
PackedHistogram pack_histogram(const nlohmann::ordered_json& outcomes);
void append_outcomes(std::string& json, std::string_view variables, const std::vector<Bin>& bins);

// Fills `bins` with views into `counts`. False if the texts are malformed or disagree.
bool unpack_histogram(std::string_view counts, std::string_view verdicts, std::vector<Bin>& bins);

// "P1:r0=1 P1:r1=0".
std::string outcome_text(std::string_view variables, std::string_view values);

}  // namespace fenceline::results

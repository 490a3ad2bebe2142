// `fix` for a file as it was saved, or a built-in test.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "analysis/repair/change.h"
#include "workflows/check/check_inputs.h"

namespace fenceline::workflows {

struct FixedFile {
  std::string file;
  checker::Verdict verdict = checker::Verdict::Clean;  // after the repair
  std::vector<repair::Change> changes;                 // by line
  std::string reason;                                  // why it is not clean, or a caveat on the repair
  int trials = 0;

  std::string bytes;  // the whole repaired file, encoded as the input was
  std::string patch;
  bool is_patchable = true;
};

// Never writes. Throws InputError or Unavailable. `must_forbid` is for litmus tests: see fix_test.
FixedFile fix_file(const std::string& input, const CheckSettings& settings, double most_seconds,
                   bool must_forbid = false);

nlohmann::ordered_json fix_record(const FixedFile& fixed);

}  // namespace fenceline::workflows

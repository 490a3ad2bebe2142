// JUnit XML, as CI servers read it.
#pragma once

#include <string>
#include <vector>

namespace fenceline::results {

struct JunitCase {
  // What has no verdict is an Error, not "skipped", which CI servers count as passing.
  enum class Result { Passed, Failure, Error };

  std::string name;
  Result result = Result::Passed;
  std::string type;  // these two are for a failure or an error
  std::string message;
  std::string report;
  double seconds = 0;
};

// One suite, named after the command.
std::string junit_xml(const std::string& command, const std::vector<JunitCase>& cases);

}  // namespace fenceline::results

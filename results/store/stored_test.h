#pragma once

#include <string>

namespace fenceline::results {

struct StoredTest {
  std::string name;
  std::string hash;
  std::string language = "litmus";  // or "cu" or "ptx"
  std::string text;
};

}  // namespace fenceline::results

// Small litmus tests, written a thread at a time.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "litmus/parser.h"
#include "support/text.h"

namespace fenceline::testing {

// Each thread is its placement and then its instructions, between semicolons: "cta 0,gpu 0; st.weak x, 1".
inline std::string text_of_columns(const std::string& state, const std::vector<std::string>& threads,
                                   const std::string& condition) {
  std::size_t rows = 0;
  for (const std::string& thread : threads) rows = std::max(rows, split(thread, ';').size());
  std::string text = "PTX Columns\n{ " + state + " }\n";
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t thread = 0; thread < threads.size(); ++thread) {
      const std::vector<std::string_view> cells = split(threads[thread], ';');
      if (row == 0) text += "P" + std::to_string(thread) + "@";
      if (row < cells.size()) text += cells[row];
      text += thread + 1 < threads.size() ? " |" : " ;\n";
    }
  }
  return text + condition + "\n";
}

inline litmus::Test test_of_columns(const std::string& state, const std::vector<std::string>& threads,
                                    const std::string& condition) {
  return litmus::parse(text_of_columns(state, threads, condition));
}

}  // namespace fenceline::testing

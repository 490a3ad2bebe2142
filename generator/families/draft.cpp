#include "generator/families/draft.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/parser.h"
#include "litmus/printer.h"

namespace fenceline::generator {

litmus::Test Draft::finish(const std::string& name) const {
  std::string text = fmt::format("PTX {}\n\"{}\"\n{{", name, description);
  for (const std::string& declaration : declarations) text += declaration + ";";
  text += "}\n";
  std::size_t height = 0;
  for (const DraftThread& thread : threads) height = std::max(height, thread.cells.size() + thread.tail.size());
  for (std::size_t row = 0; row <= height; ++row) {
    for (std::size_t index = 0; index < threads.size(); ++index) {
      const DraftThread& thread = threads[index];
      if (row == 0) {
        text += fmt::format("P{}@{}", index, litmus::print(thread.placement));
      } else if (row <= thread.cells.size()) {
        text += thread.cells[row - 1];
      } else if (row <= thread.cells.size() + thread.tail.size()) {
        text += thread.tail[thread.cells.size() + thread.tail.size() - row];
      }
      text += index + 1 == threads.size() ? ";\n" : "|";
    }
  }
  text += "exists ";
  for (const std::string& part : condition) text += (&part == condition.data() ? "" : " /\\ ") + part;
  return litmus::parse(text, name);
}

}  // namespace fenceline::generator

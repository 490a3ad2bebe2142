#include "analysis/repair/additions.h"

#include <utility>

#include "analysis/repair/costs.h"

namespace fenceline::repair {

std::optional<Change> addition(const Editor& editor, const Gap& gap, const std::string& instruction,
                               const LaunchShape& shape) {
  std::optional<Change> strongest;
  for (const std::string& rung : ladder_from(instruction, shape)) {
    const std::optional<Spelling> spelling = editor.spell(rung);
    std::optional<Change> change = spelling ? insertion(editor, gap, *spelling) : std::nullopt;
    if (!change) break;
    if (strongest) {
      strongest->cheaper.push_back(std::move(*change));
    } else {
      strongest = std::move(change);
    }
  }
  return strongest;
}

std::optional<Proposal> addition_with_twins(const Editor& editor, const Surroundings& around, const LaunchShape& shape,
                                            const Gap& gap, const std::string& instruction, int cost) {
  std::optional<Change> change = addition(editor, gap, instruction, shape);
  if (!change) return std::nullopt;
  Proposal proposal{{std::move(*change)}, cost};
  for (const Statement* copy : editor.copies_of(*gap.statement)) {
    if (around.is_within_run({copy, gap.after})) continue;
    if (std::optional<Change> twin = addition(editor, {copy, gap.after}, instruction, shape))
      proposal.twins.push_back(std::move(*twin));
  }
  return proposal;
}

}  // namespace fenceline::repair

// A kernel's text as statements that can be moved and rewritten, whether it is PTX or CUDA C++.
// The search decides what to try; an editor knows how the language says it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/checker/report.h"
#include "analysis/diagnose/own_lines.h"
#include "analysis/ptx/module.h"
#include "analysis/repair/draft.h"
#include "analysis/repair/roles.h"

namespace fenceline::repair {

struct Statement {
  std::size_t begin = 0;  // in the draft
  std::size_t end = 0;
  int function = 0;
  int block = 0;    // the statements of a block run one after another
  int parent = -1;  // the loop or branch whose body it is in
  int loop_depth = 0;
  bool is_bare_body = false;  // that body has no braces
  std::uint64_t threads = 0;  // how often a thread reached it; 0 if that is not known

  Roles roles = 0;  // of everything in it that ran
  std::vector<const ptx::Instruction*> instructions;

  bool has(Roles wanted) const { return (roles & wanted) != 0; }
  // The first instruction with one of the roles.
  const ptx::Instruction* instruction(Roles wanted) const;
};

// Just before or just after a statement.
struct Gap {
  const Statement* statement = nullptr;
  bool after = false;

  std::size_t offset() const { return after ? statement->end : statement->begin; }
};

// `plain` depends on nothing that the file declares, and stands in if `preferred` does not compile.
struct Spelling {
  std::string preferred;
  std::string plain;
};

class Editor {
 public:
  Editor(const Draft& draft, const ptx::Module& module) : draft_(draft), module_(module), own_lines_(module) {}
  virtual ~Editor() = default;

  const Draft& draft() const { return draft_; }
  // In the order of the text.
  const std::vector<Statement>& statements() const { return statements_; }
  // Whether any statement has one of the roles.
  bool has(Roles roles) const;
  std::string_view text_of(const Statement& statement) const;
  // The statement on one line, without comments.
  std::string one_line(const Statement& statement) const;
  const ptx::Instruction& instruction_at(const checker::Site& site) const;
  checker::Site site_of(int function, const ptx::Instruction& instruction) const;

  // Where the text is compiled from another: the statement's place in that, and the others that were made of it.
  virtual std::optional<checker::Site> origin_of(const Statement& /*statement*/) const { return std::nullopt; }
  virtual std::vector<const Statement*> copies_of(const Statement& /*statement*/) const { return {}; }
  // Where an mbarrier's address is computed and never waited on: for nothing at all, or just before an access.
  virtual std::vector<Gap> gaps_of_lost_waits(const std::vector<const Statement*>& /*accesses*/) const { return {}; }

  // The statements that hold the instruction, from the kernel's own down through inlined functions.
  virtual std::vector<const Statement*> statements_at(const checker::Site& site) const = 0;
  // Whether the line belongs to the statement below it, as a #pragma does, or to the one above it.
  virtual bool leads_statement(std::string_view line) const = 0;
  virtual bool trails_statement(std::string_view line) const = 0;
  // Whether the statement would have the same operands at the gap.
  virtual bool means_the_same_at(const Statement& statement, const Gap& gap) const = 0;

  // `instructions` is PTX, such as "cp.async.wait_group 1;".
  virtual std::optional<Spelling> spell(const std::string& instructions) const = 0;
  // Statements that may wait at the gap for an mbarrier or a library's copy. Most will be wrong.
  virtual std::vector<std::string> guessed_waits(const Gap& gap) const = 0;
  // A statement that reads once more, with acquire, what `poll` read.
  virtual std::optional<std::string> acquiring_reread(const Statement& poll) const = 0;

  // Each returns alternatives.
  virtual std::vector<Splice> set_opcode(const Statement& statement, const std::string& from,
                                         const std::string& to) const = 0;
  // The count of a wait, or the bytes of an expect_tx.
  virtual std::vector<Splice> set_number(const Statement& statement, const ptx::Instruction& instruction,
                                         std::uint64_t value) const = 0;
  virtual std::vector<Splice> other_parities(const Statement& wait) const = 0;
  // Makes a wait that is tried once repeat until it succeeds.
  virtual std::vector<Splice> retry_wait(const Statement& wait) const = 0;
  virtual std::vector<Splice> drop_condition(const Statement& statement) const = 0;

 protected:
  const Draft& draft_;
  const ptx::Module& module_;
  diagnose::OwnLines own_lines_;
  std::vector<Statement> statements_;
};

// The text with comments blanked out, and with `literals_too` also strings and preprocessor lines.
std::string without_comments(std::string_view text, bool literals_too = false);

// One blank for each run of white space, and none at the ends.
std::string squeezed(std::string_view text);

}  // namespace fenceline::repair

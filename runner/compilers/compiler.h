// The compiler under test: source in, PTX or AMD assembly out. It always runs in a process of its own, with no shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/lifting/architecture.h"

namespace fenceline::runner {

struct CompilerChoice {
  std::string via;   // a name, a path, a command, or a template with {input}
  std::string arch;  // empty for the compiler's usual one
  std::vector<std::string> flags;
  double timeout_seconds = 120;
};

struct Compilation {
  enum class Status { Done, Rejected, Crashed, TimedOut };

  Status status = Status::Done;
  std::string output;
  std::string messages;

  // The line of `messages` that says most.
  std::string complaint() const;
};

class Compiler {
 public:
  // Throws Unavailable, with how to get it, if there is no such compiler or it refuses even an empty kernel.
  explicit Compiler(CompilerChoice choice);

  // Safe to call from several threads.
  Compilation compile(const std::string& source, int level, bool needs_headers) const;

  const lifting::Architecture& architecture() const { return architecture_; }
  const std::string& version() const { return version_; }
  double timeout_seconds() const { return choice_.timeout_seconds; }
  int usual_level() const { return kind_ == Kind::Clang || kind_ == Kind::Template ? 2 : 3; }
  // A tool of the compiler's own toolkit, or else of any.
  std::optional<std::filesystem::path> find_tool(const std::string& name) const;

 private:
  enum class Kind { Nvcc, Nvrtc, Clang, Hipcc, Hiprtc, Template };

  void find_command();
  std::vector<Kind> identify();
  std::vector<std::string> flags_for(int level, bool needs_headers, const std::filesystem::path& folder) const;
  std::vector<std::string> command_for(std::vector<std::string> flags, int level, const std::string& input,
                                       const std::string& output) const;
  void compile_with_library(const std::string& source, const std::vector<std::string>& flags,
                            const std::filesystem::path& output) const;

  CompilerChoice choice_;
  Kind kind_ = Kind::Clang;
  std::vector<std::string> command_;
  std::string version_;
  lifting::Architecture architecture_;
  std::optional<Compilation> fails_on_anything_;
};

// Cuts a command into words as a shell would, with its quotes and backslashes, and expands nothing.
std::vector<std::string> command_words(const std::string& text, const std::string& option);

}  // namespace fenceline::runner

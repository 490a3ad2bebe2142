// How a recording lies in its folder:
//   recording.json     its version, and once the program has ended, its status
//   calls-PID.jsonl    a line for each call or call site of one process, in the order in which they were observed
//   blobs/NAME         PTX and the contents of buffers, named for what they hold
//   sources.jsonl      the source lines of the call sites
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/recording/calls.h"

namespace fenceline::recording {

inline constexpr int kVersion = 1;
inline constexpr const char* kFolderVariable = "FENCELINE_RECORDING";  // tells the program's processes where to write
inline constexpr const char* kSourcesName = "sources.jsonl";

// The bounds of one process.
inline constexpr std::uint64_t kMostContentBytes = std::uint64_t{1} << 30;
inline constexpr std::uint64_t kMostCallBytes = std::uint64_t{1} << 30;

struct Site {
  std::uint32_t number = 0;
  std::vector<Frame> frames;
};

using Line = std::variant<Call, Site>;

// With its line end.
std::string text_of(const Line& line);
// Throws InputError, with no position.
Line parse_line(std::string_view text);

}  // namespace fenceline::recording

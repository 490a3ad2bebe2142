// The PTX inside what compilers build: fat binaries, cubins, and the host files that embed them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::runner::capture {

// What to tell the owner of code that has none.
inline constexpr std::string_view kHowToKeepPtx =
    "build it with -lineinfo, or with PTX as in -gencode arch=compute_90,code=compute_90";

// What a program hands to the driver or registers with the runtime, with the size that its own headers give: a fat
// binary (also behind the runtime's wrapper), a cubin, or PTX text.
std::string_view image_at(const void* image);

// The PTX of the image that a GPU of this architecture (90 for sm_90) would be nearest to running. A cubin has it if
// it was built with line information. Throws InputError if the image is damaged.
std::optional<std::string> ptx_for(std::string_view image, int architecture);

// Whether that GPU would run machine code for a later architecture than this PTX's, whose source may differ.
bool has_newer_machine_code(std::string_view image, int architecture, std::string_view ptx);

// Whether a file that starts so is an executable, library, object, archive, fat binary or cubin.
bool is_built_file(std::string_view opening);

struct EmbeddedPtx {
  std::vector<std::string> texts;  // one for each unit of compilation
  std::size_t units_without_ptx = 0;
};

// Of such a file: for `architecture` if one is given, and else the newest. Throws InputError if it is damaged.
EmbeddedPtx ptx_in_file(std::string_view bytes, std::optional<int> architecture);

}  // namespace fenceline::runner::capture

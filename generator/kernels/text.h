// A kernel's code as one file with no includes of ours, and with its launch in the header comment.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "generator/kernels/code.h"

namespace fenceline::kernels {

enum class Language { Cuda, Ptx, Hip };

std::optional<Language> language_named(std::string_view name);
std::string_view extension_of(Language language);

// Throws Unsupported if HIP lacks one of its instructions.
std::string text_of(const Code& code, Language language);

// The launch and the remarks.
std::string header_of(const Code& code);
// What follows the header.
std::string cpp_of(const Code& code, Language language);
std::string ptx_of(const Code& code);

// What that C++ needs, beyond the preamble of the legacy spelling, from a compiler that has no vendor headers.
std::string_view definitions_without_headers(Language language);

}  // namespace fenceline::kernels

// ptxas blanks the .loc and .file lines of the PTX that it keeps. Its two DWARF line tables, from machine code to PTX
// and to the source, give them back.
#pragma once

#include <string>
#include <string_view>

namespace fenceline::runner::capture {

// Every line keeps its number. Tables that are damaged, or do not fit each other, leave the text as it is.
std::string with_source_lines(std::string ptx, std::string_view ptx_table, std::string_view source_table);

}  // namespace fenceline::runner::capture

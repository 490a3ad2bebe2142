// The two DWARF line tables of a cubin: from machine code to PTX, and to the source.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace fenceline::runner::capture {

// ptxas blanks the .loc and .file lines of the PTX that it keeps, and this puts them back. Every line keeps its number.
// Tables that are damaged, or do not fit each other, leave the text as it is.
std::string with_source_lines(std::string ptx, std::string_view ptx_table, std::string_view source_table);

// The line that holds from each address on, in the function that has the most rows. Throws InputError.
std::map<std::size_t, int> lines_of_main_function(std::string_view table);

}  // namespace fenceline::runner::capture

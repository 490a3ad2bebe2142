// NVIDIA's ELF files of machine code. They are read with <elf.h>, since libelf's archive cannot be linked into the
// libraries that programs load.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace fenceline::runner::capture {

// Throws InputError unless the bytes reach that far.
inline std::string_view part_of(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw InputError("its device code is cut short or damaged; build it again");
  return bytes.substr(offset, size);
}

template <typename Value>
Value value_in(std::string_view bytes, std::size_t offset = 0) {
  Value value;
  part_of(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

bool is_cubin(std::string_view bytes);
bool has_machine_code(std::string_view cubin);
std::vector<std::string_view> sections_named(std::string_view cubin, std::string_view start_of_name);
std::size_t cubin_size(const char* cubin);

// The texts that ptxas keeps under -lineinfo: one, or one for each unit that was linked in.
std::vector<std::string> ptx_in_cubin(std::string_view cubin);

}  // namespace fenceline::runner::capture

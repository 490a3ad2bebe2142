#include "runner/capture/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include "runner/capture/line_tables.h"

namespace fenceline::runner::capture {
namespace {

std::vector<Elf64_Shdr> section_headers(std::string_view cubin) {
  const auto header = value_in<Elf64_Ehdr>(cubin);
  if (header.e_shoff == 0) return {};
  // A count too large for the file's header stands in the first section's.
  const std::size_t count = header.e_shnum != 0 ? header.e_shnum : value_in<Elf64_Shdr>(cubin, header.e_shoff).sh_size;
  std::vector<Elf64_Shdr> sections;
  for (std::size_t index = 0; index < count; ++index)
    sections.push_back(value_in<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr)));
  return sections;
}

}  // namespace

std::vector<std::string_view> sections_named(std::string_view cubin, std::string_view start_of_name) {
  const std::vector<Elf64_Shdr> sections = section_headers(cubin);
  const std::size_t names_at = value_in<Elf64_Ehdr>(cubin).e_shstrndx;
  if (names_at >= sections.size()) return {};
  const std::string_view names = part_of(cubin, sections[names_at].sh_offset, sections[names_at].sh_size);
  std::vector<std::string_view> found;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_name < names.size() && names.substr(section.sh_name).starts_with(start_of_name))
      found.push_back(part_of(cubin, section.sh_offset, section.sh_size));
  }
  return found;
}

bool is_cubin(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) && bytes.size() >= sizeof(Elf64_Ehdr) &&
         value_in<Elf64_Half>(bytes, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA;
}

bool has_machine_code(std::string_view cubin) { return !sections_named(cubin, ".text.").empty(); }

std::size_t cubin_size(const char* cubin) {
  const std::string_view endless(cubin, std::numeric_limits<std::ptrdiff_t>::max());
  const auto header = value_in<Elf64_Ehdr>(endless);
  const std::vector<Elf64_Shdr> sections = section_headers(endless);
  std::size_t size = std::max(header.e_shoff + sections.size() * sizeof(Elf64_Shdr),
                              header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB)
      size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

std::vector<std::string> ptx_in_cubin(std::string_view cubin) {
  std::vector<std::string> texts;
  for (const std::string_view lines : sections_named(cubin, ".nv_debug_ptx_txt"))
    std::ranges::replace(texts.emplace_back(lines), '\0', '\n');
  const std::vector<std::string_view> to_ptx = sections_named(cubin, ".nv_debug_line_sass");
  const std::vector<std::string_view> to_source = sections_named(cubin, ".debug_line");
  if (texts.size() == 1 && to_ptx.size() == 1 && to_source.size() == 1)
    texts[0] = with_source_lines(std::move(texts[0]), to_ptx[0], to_source[0]);
  return texts;
}

}  // namespace fenceline::runner::capture

#include "runner/capture/line_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "runner/capture/cubin.h"
#include "support/text.h"

namespace fenceline::runner::capture {
namespace {

struct LineRow {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
  std::uint64_t inlined_at = 0;  // a row of the same function, from 1
};
using FunctionRows = std::vector<LineRow>;

// DWARF 2, section 6.2, with NVIDIA's opcode for inlining. libdw cannot be linked into the libraries that programs
// load.
class LineTable {
 public:
  explicit LineTable(std::string_view bytes) : rest_(part_of(bytes, 4, value_in<std::uint32_t>(bytes))) {
    const std::string_view program =
        rest_.substr(std::min(rest_.size(), kHeaderStart + value_in<std::uint32_t>(rest_, 2)));
    read_header();
    for (rest_ = program; !rest_.empty();) step();
  }

  std::vector<std::string> files;
  std::vector<FunctionRows> functions;

 private:
  static constexpr std::size_t kHeaderStart = 6;
  enum Opcode : std::uint8_t { Extended, Copy, AdvanceAddress, AdvanceLine, SetFile, AddConstant = 8, AddFixed };
  enum ExtendedOpcode : std::uint8_t { EndSequence = 1, SetAddress = 2, InlinedCall = 0x90 };

  std::string_view take(std::size_t count) {
    const std::string_view taken = part_of(rest_, 0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint8_t byte() { return take(1)[0]; }
  std::string_view name() {
    const std::string_view text = take(rest_.find('\0'));
    byte();
    return text;
  }
  std::uint64_t number(bool is_signed = false) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 57; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      if (part < 0x80) return is_signed && part >= 0x40 ? value - (std::uint64_t{1} << (shift + 7)) : value;
    }
    return value;
  }

  void read_header() {
    take(kHeaderStart);
    address_unit_ = byte();
    byte();
    least_line_step_ = static_cast<std::int8_t>(byte());  // NOLINT(bugprone-signed-char-misuse): it is signed.
    line_steps_ = std::max<int>(byte(), 1);
    operand_counts_ = take(byte() - 1);
    std::vector<std::filesystem::path> folders(1);
    for (std::string_view folder = name(); !folder.empty(); folder = name()) folders.emplace_back(folder);
    for (std::string_view file = name(); !file.empty(); file = name()) {
      const std::uint64_t folder = number();
      files.push_back(folders[folder < folders.size() ? folder : 0] / file);
      number();  // its time
      number();  // its size
    }
  }

  void step() {
    const std::size_t opcode = byte();
    const std::size_t first_special = operand_counts_.size() + 1;
    if (opcode >= first_special) {
      row_.address += (opcode - first_special) / line_steps_ * address_unit_;
      row_.line += least_line_step_ + (opcode - first_special) % line_steps_;
      return rows_.push_back(row_);
    }
    switch (opcode) {
      case Extended: return step_extended(take(number()));
      case Copy: return rows_.push_back(row_);
      case AdvanceAddress: row_.address += number() * address_unit_; break;
      case AdvanceLine: row_.line += number(true); break;
      case SetFile: row_.file = number(); break;
      case AddConstant: row_.address += (255 - first_special) / line_steps_ * address_unit_; break;
      case AddFixed: row_.address += value_in<std::uint16_t>(take(2)); break;
      default:
        for (int left = static_cast<std::uint8_t>(operand_counts_[opcode - 1]); left > 0; --left) number();
    }
  }

  void step_extended(std::string_view instruction) {
    const std::string_view after = std::exchange(rest_, instruction);
    const std::uint8_t opcode = byte();
    if (opcode == SetAddress) row_.address = value_in<std::uint32_t>(rest_);
    if (opcode == InlinedCall) row_.inlined_at = number();
    if (opcode == EndSequence) {
      functions.push_back(std::exchange(rows_, {}));
      row_ = {};
    }
    rest_ = after;
  }

  std::string_view rest_;
  std::uint64_t address_unit_ = 1;
  int least_line_step_ = 0;
  int line_steps_ = 1;
  std::string_view operand_counts_;
  LineRow row_;
  FunctionRows rows_;
};

// The directives of the calls that it was inlined into come first.
std::string directives_for(const FunctionRows& rows, std::size_t index) {
  const LineRow& row = rows[index];
  std::string own = fmt::format(".loc {} {} 0", row.file, row.line);
  if (row.inlined_at == 0 || row.inlined_at > index) return own;
  const LineRow& call = rows[row.inlined_at - 1];
  return fmt::format("{} {}, function_name .debug_str, inlined_at {} {} 0", directives_for(rows, row.inlined_at - 1),
                     own, call.file, call.line);
}

// Each goes on the blank line that its own left.
void place_directives(const std::vector<std::string_view>& lines, const FunctionRows& ptx, const FunctionRows& source,
                      std::map<std::size_t, std::string>& directives) {
  for (std::size_t index = 0; index < ptx.size(); ++index) {
    const bool has_code = index + 1 == ptx.size() || ptx[index + 1].address != ptx[index].address;
    const auto after = std::ranges::upper_bound(source, ptx[index].address, {}, &LineRow::address);
    if (!has_code || after == source.begin() || ptx[index].line - 1 >= lines.size()) continue;
    std::size_t blank = ptx[index].line - 1;
    while (blank > 0 && lines[blank] != "{" && !lines[blank].empty()) --blank;
    // The first row of a function is on its opening brace.
    if (lines[blank].empty() && index != 0)
      directives.try_emplace(blank, directives_for(source, after - source.begin() - 1));
  }
}

}  // namespace

std::string with_source_lines(std::string ptx, std::string_view ptx_table, std::string_view source_table) try {
  const LineTable to_ptx(ptx_table);
  const LineTable to_source(source_table);
  if (to_ptx.functions.size() != to_source.functions.size()) return ptx;
  std::vector<std::string_view> lines = split(ptx, '\n');
  std::map<std::size_t, std::string> directives;
  for (std::size_t index = 0; index < to_ptx.functions.size(); ++index)
    place_directives(lines, to_ptx.functions[index], to_source.functions[index], directives);
  for (const auto& [line, text] : directives) lines[line] = text;
  std::string restored = fmt::format("{}", fmt::join(lines, "\n"));
  for (std::size_t index = 0; index < to_source.files.size(); ++index)
    restored += fmt::format(".file {} \"{}\"\n", index + 1, to_source.files[index]);
  return restored;
} catch (const InputError&) {
  return ptx;
}

std::map<std::size_t, int> lines_of_main_function(std::string_view table) {
  const LineTable read(table);
  const auto longest = std::ranges::max_element(read.functions, {}, &FunctionRows::size);
  std::map<std::size_t, int> lines;
  if (longest == read.functions.end()) return lines;
  for (const LineRow& row : *longest) lines[row.address] = static_cast<int>(row.line);
  return lines;
}

}  // namespace fenceline::runner::capture

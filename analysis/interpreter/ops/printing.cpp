#include "analysis/interpreter/ops/printing.h"

#include <fmt/printf.h>

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

namespace fenceline::interpreter {
namespace {

constexpr std::size_t kMostPrintedBytes = 8 << 20;  // a GPU's buffer is bounded too

class Printer {
 public:
  Printer(Step& step, int lane, Word values) : step_(step), lane_(lane), next_(values.bits) {}

  std::string text_at(std::uint64_t address) {
    std::string text;
    while (const auto letter = static_cast<char>(load(address + text.size(), 1))) text += letter;
    return text;
  }

  // From a whole conversion, such as "%-8.3lf". One that is not valid is printed as it stands.
  std::string convert(std::string_view written) {
    std::string form;
    for (const char letter : written) {
      if (letter == '*') form += std::to_string(static_cast<std::int32_t>(take(4)));
      if (std::string_view("*hlzjt").find(letter) == std::string_view::npos) form += letter;
    }
    try {
      return convert_value(
          form, written.find_first_of("lzjt") != std::string_view::npos ? 64 : 32 >> std::ranges::count(written, 'h'));
    } catch (const fmt::format_error&) {
      return std::string(written);
    }
  }

  std::uint64_t taken() const { return taken_; }

 private:
  std::string convert_value(std::string form, int bits) {
    const char kind = form.back();
    const std::string wide = form.substr(0, form.size() - 1) + "ll" + kind;
    const auto integer = [&](bool is_signed) {
      return Type{static_cast<std::uint8_t>(std::max(bits, 8)), is_signed}.extend(take(bits == 64 ? 8 : 4));
    };
    if (kind == '%') return "%";
    if (kind == 'c') return fmt::sprintf(form, static_cast<char>(take(4)));
    if (kind == 'p') return fmt::sprintf(form, std::bit_cast<const void*>(take(8)));
    if (kind == 'd' || kind == 'i') return fmt::sprintf(wide, static_cast<std::int64_t>(integer(true)));
    if (std::string_view("uoxX").find(kind) != std::string_view::npos) return fmt::sprintf(wide, integer(false));
    if (kind != 's') return fmt::sprintf(form, std::bit_cast<double>(take(8)));
    const std::uint64_t address = take(8);
    return fmt::sprintf(form, address == 0 ? "(null)" : text_at(address));
  }

  // 0 once the lane has been halted.
  std::uint64_t load(std::uint64_t address, int bytes) {
    const Place place =
        has_lane(step_.lanes, lane_) ? step_.locate(lane_, Space::Generic, {address}, bytes, bytes, false) : 0;
    if (place == 0) return 0;
    const Word word = step_.load(place, bytes);
    Taint taint;
    taint.add(word.tag, bit_of(lane_));
    step_.halt_unknown(taint, "what is printed");
    return word.bits;
  }

  // Each value is aligned to its size.
  std::uint64_t take(int bytes) {
    ++taken_;
    next_ = (next_ + bytes - 1) / bytes * bytes + bytes;
    return load(next_ - bytes, bytes);
  }

  Step& step_;
  int lane_;
  std::uint64_t next_;
  std::uint64_t taken_ = 0;
};

}  // namespace

Word print_formatted(Step& step, int lane, Word format, Word values) {
  if (format.bits == 0) return {low_bits(32)};
  Printer printer(step, lane, values);
  const std::string form = printer.text_at(format.bits);
  std::string text;
  for (std::size_t at = 0; at < form.size(); ++at) {
    const std::size_t last =
        form[at] == '%' ? form.find_first_not_of("#0123456789-+ .*hlzjt", at + 1) : std::string::npos;
    text += last == std::string::npos ? form.substr(at, 1)
                                      : printer.convert(std::string_view(form).substr(at, last + 1 - at));
    if (last != std::string::npos) at = last;
  }
  std::string& printed = step.machine.outcome.printed;
  if (has_lane(step.lanes, lane) && printed.size() < kMostPrintedBytes) printed += text;
  return {printer.taken()};
}

}  // namespace fenceline::interpreter

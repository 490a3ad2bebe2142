#include "runner/launch/argument.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <span>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

constexpr std::uint64_t kMostBufferBytes = std::uint64_t{1} << 36;
constexpr std::uint64_t kMostContentBytes = std::uint64_t{256} << 20;
constexpr std::uint64_t kMostParameterBytes = 32764;

std::optional<std::uint64_t> read_unsigned(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool reads_as_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return (error == std::errc() && end == text.end()) || read_unsigned(text.substr(text.starts_with('-') ? 1 : 0));
}

std::uint32_t bytes_of_type(std::string_view type) {
  constexpr std::array<std::string_view, 12> kTypes{"i8",  "i16", "i32", "i64",  "u8",  "u16",
                                                    "u32", "u64", "f16", "bf16", "f32", "f64"};
  if (std::ranges::count(kTypes, type) == 0) {
    throw InputError(fmt::format("'{}' is no type; use i8 to i64, u8 to u64, f16, bf16, f32 or f64", type));
  }
  return *read_unsigned(type.substr(type.find_first_of("1368"))) / 8;
}

// The KEY=VALUE list after a value's kind. A bare number is the size.
class ValueKeys {
 public:
  explicit ValueKeys(std::string_view list) {
    if (list.empty()) return;
    for (const std::string_view entry : split(list, ',')) {
      if (read_unsigned(entry)) {
        values_["bytes"] = entry;
      } else if (const std::size_t equals = entry.find('='); equals != std::string_view::npos) {
        values_[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
      } else {
        throw InputError(fmt::format("'{}' needs the form KEY=VALUE", entry));
      }
    }
  }

  std::optional<std::string> take(const std::string& key) {
    known_ += (known_.empty() ? "" : ", ") + key;
    auto entry = values_.extract(key);
    return entry.empty() ? std::nullopt : std::optional(entry.mapped());
  }

  std::string require(const std::string& key) {
    if (auto value = take(key)) return *value;
    throw InputError(fmt::format("it needs {}=...", key));
  }

  void refuse_others() const {
    if (!values_.empty()) throw InputError(fmt::format("there is no key '{}'; use {}", values_.begin()->first, known_));
  }

 private:
  std::map<std::string, std::string> values_;
  std::string known_;
};

std::vector<std::byte> contents_of_file(const std::filesystem::path& path, std::uint64_t most_bytes) {
  const std::string text = read_bytes(path, most_bytes);
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> counting_words(std::optional<std::uint64_t> bytes, std::uint32_t first, std::uint32_t step) {
  if (!bytes || *bytes > kMostContentBytes) {
    throw InputError(fmt::format("these contents need a size, as bytes=N, of at most {}", kMostContentBytes));
  }
  std::vector<std::byte> contents(*bytes);
  for (std::size_t i = 0; i < contents.size(); ++i) contents[i] = std::byte((first + i / 4 * step) >> (i % 4 * 8));
  return contents;
}

// "a+b@256" is two pointers.
std::vector<interpreter::BufferContents::Link> links_to(std::string_view targets) {
  std::vector<interpreter::BufferContents::Link> links;
  for (const std::string_view target : split(targets, '+')) {
    const std::size_t at = target.find('@');
    if (target.substr(0, at).empty())
      throw InputError("pointers= and multimem= take the names of buffers, as in pointers=a+b@256");
    const std::uint64_t offset =
        at == std::string_view::npos ? 0 : parse_count(target.substr(at + 1), "an offset", 0, kMostBufferBytes);
    links.push_back({links.size() * sizeof(std::uint64_t), {std::string(target.substr(0, at)), offset}});
  }
  return links;
}

interpreter::Pointer parse_pointer(ValueKeys& keys, bool is_iota, const std::filesystem::path& folder,
                                   LaunchArgument& parsed) {
  interpreter::Pointer pointer{keys.take("name").value_or("")};
  if (const auto offset = keys.take("offset")) pointer.offset = parse_count(*offset, "offset", 0, kMostBufferBytes);
  interpreter::BufferContents buffer;
  if (const auto bytes = keys.take("bytes")) buffer.bytes = parse_count(*bytes, "bytes", 1, kMostBufferBytes);
  if (is_iota) {
    buffer.contents = counting_words(buffer.bytes, 1, 1);
  } else if (const auto file = keys.take("file")) {
    buffer.contents = contents_of_file(folder / *file, std::min(buffer.bytes.value_or(~0ULL), kMostContentBytes));
  } else if (const auto fill = keys.take("fill")) {
    // A buffer is zero beyond its contents, so zeros need no size.
    const std::uint32_t word = parse_count(*fill, "fill", 0, 0xFFFFFFFF);
    buffer.contents = counting_words(word == 0 ? 1 : buffer.bytes, word, 0);
  }
  if (const auto targets = keys.take("pointers")) buffer.links = links_to(*targets);
  if (const auto targets = keys.take("multimem")) {
    for (const interpreter::BufferContents::Link& link : links_to(*targets)) buffer.copies.push_back(link.target);
  }
  if (buffer.bytes && *buffer.bytes < buffer.links.size() * sizeof(std::uint64_t))
    throw InputError("its pointers, of 8 bytes each, do not fit; raise bytes=");
  if (!buffer.bytes && buffer.contents.empty() && buffer.links.empty() && buffer.copies.empty()) return pointer;
  if (pointer.buffer.empty()) {
    const interpreter::Argument& argument = parsed.argument;
    pointer.buffer = "arg " + argument.parameter + (argument.offset ? fmt::format("+{}", *argument.offset) : "");
  }
  buffer.name = pointer.buffer;
  parsed.buffer = std::move(buffer);
  return pointer;
}

template <typename Size>
std::vector<Size> parse_sizes(std::string_view text, std::string_view what, std::uint64_t least, std::uint64_t most) {
  std::vector<Size> sizes;
  for (const std::string_view size : split(text, 'x')) sizes.push_back(parse_count(size, what, least, most));
  return sizes;
}

std::vector<std::int32_t> parse_corner(std::string_view text, std::string_view what) {
  std::vector<std::int32_t> corner;
  for (const std::string_view side : split(text, 'x')) {
    const bool is_negative = side.starts_with('-');
    const auto size = static_cast<std::int32_t>(parse_count(side.substr(is_negative), what, 0, 32767));
    corner.push_back(is_negative ? -size : size);
  }
  return corner;
}

void parse_element_type(std::string_view type, interpreter::TensorMapArgument& map) {
  constexpr std::array<std::string_view, 3> kPackedTypes{"b4x16", "b4x16_p64", "b6x16_p32"};
  const auto* packed = std::ranges::find(kPackedTypes, type);
  if (packed == kPackedTypes.end()) {
    map.element_bytes = bytes_of_type(type);
  } else {
    map.packing = static_cast<interpreter::TensorMapArgument::Packing>(packed - kPackedTypes.begin() + 1);
  }
}

// The limits are those of cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col.
interpreter::TensorMapArgument parse_tensor_map(ValueKeys& keys, interpreter::Pointer base) {
  interpreter::TensorMapArgument map{.base = std::move(base)};
  parse_element_type(keys.require("type"), map);
  map.sizes = parse_sizes<std::uint64_t>(keys.require("dims"), "dims", 1, 0xFFFFFFFF);
  if (const auto lower = keys.take("lower")) {
    map.lower_corner = parse_corner(*lower, "lower");
    map.upper_corner = parse_corner(keys.require("upper"), "upper");
  }
  const bool is_im2col = !map.lower_corner.empty();
  map.box = parse_sizes<std::uint32_t>(keys.require("box"), "box", 1, is_im2col ? 1024 : 256);
  if (const auto steps = keys.take("steps")) map.steps = parse_sizes<std::uint32_t>(*steps, "steps", 1, 8);
  map.atom_bytes = parse_count(keys.take("atom").value_or("16"), "atom", 16, 64);
  if (const auto strides = keys.take("strides")) {
    map.strides = parse_sizes<std::uint64_t>(*strides, "strides", 0, std::uint64_t{1} << 40);
  }
  if (map.sizes.size() > 5 || (map.box.size() != map.sizes.size() && !is_im2col) ||
      (!map.strides.empty() && map.strides.size() + 1 != map.sizes.size())) {
    throw InputError("give one to five dims, as many box sizes, and one stride fewer");
  }
  map.swizzle_bytes = parse_count(keys.take("swizzle").value_or("0"), "swizzle", 0, 128);
  if (map.swizzle_bytes % 32 != 0 || map.swizzle_bytes == 96) throw InputError("swizzle must be 0, 32, 64 or 128");
  return map;
}

void parse_argument_value(std::string_view text, const std::string& type, const std::filesystem::path& folder,
                          LaunchArgument& parsed) {
  auto& value = parsed.argument.value;
  if (text == "true" || text == "false") text = text == "true" ? "1" : "0";
  if (reads_as_number(text)) {
    value = interpreter::Number{std::string(text), type};
    return;
  }
  const std::size_t colon = text.find(':');
  const std::string_view kind = text.substr(0, colon);
  ValueKeys keys(colon == std::string_view::npos ? "" : text.substr(colon + 1));
  if (kind == "buffer" || kind == "iota") {
    value = parse_pointer(keys, kind == "iota", folder, parsed);
  } else if (kind == "tensormap") {
    value = parse_tensor_map(keys, parse_pointer(keys, false, folder, parsed));
  } else if (kind == "bytes") {
    value = contents_of_file(folder / keys.require("file"), kMostParameterBytes);
  } else {
    throw InputError(fmt::format("'{}' is no value; give a number, buffer, iota:N, tensormap:... or bytes:...", text));
  }
  keys.refuse_others();
}

}  // namespace

LaunchArgument parse_argument(std::string_view text, const std::filesystem::path& folder) try {
  const std::size_t equals = text.find('=');
  std::string_view target = text.substr(0, equals);
  LaunchArgument parsed;
  std::string type;
  if (const std::size_t colon = target.find(':'); colon != std::string_view::npos) {
    type = target.substr(colon + 1);
    bytes_of_type(type);
    target = target.substr(0, colon);
  }
  if (const std::size_t plus = target.find('+'); plus != std::string_view::npos) {
    parsed.argument.offset = parse_count(target.substr(plus + 1), "the offset", 0, kMostParameterBytes);
    target = target.substr(0, plus);
  }
  if (equals == std::string_view::npos || target.empty()) {
    throw InputError("write INDEX=VALUE, NAME=VALUE or INDEX+OFFSET:TYPE=VALUE");
  }
  parsed.argument.parameter = target;
  parse_argument_value(text.substr(equals + 1), type, folder, parsed);
  parsed.text = text;
  for (const std::string_view key : {":file=", ",file="}) {
    if (const std::size_t at = text.find(key); at != std::string_view::npos)
      parsed.text = std::string(text.substr(0, at + key.size())) + (folder / text.substr(at + key.size())).string();
  }
  return parsed;
} catch (const InputError& error) {
  throw InputError(fmt::format("--arg {}: {}", text, error.what()));
}

std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least, std::uint64_t most) {
  const std::optional<std::uint64_t> value = read_unsigned(text);
  if (!value || *value < least || *value > most) {
    throw InputError(fmt::format("{} must be a whole number from {} to {}, not '{}'", what, least, most, text));
  }
  return *value;
}

}  // namespace fenceline::runner

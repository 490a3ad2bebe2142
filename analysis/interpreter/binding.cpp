#include "analysis/interpreter/binding.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "analysis/interpreter/tensor_map.h"

namespace fenceline::interpreter {
namespace {

template <typename Value>
bool parse_whole(std::string_view text, Value& value, auto... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc{} && end == text.data() + text.size();
}

// An integer that fits `bits` bits, with or without a sign.
std::optional<std::uint64_t> integer_of(std::string_view text, int bits) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  std::uint64_t magnitude = 0;
  if (!parse_whole(text.substr(is_hex ? 2 : 0), magnitude, is_hex ? 16 : 10)) return std::nullopt;
  if (magnitude > (is_negative ? low_bits(bits - 1) + 1 : low_bits(bits))) return std::nullopt;
  return is_negative ? -magnitude : magnitude;
}

class Binder {
 public:
  Binder(const ptx::Function& kernel, std::uint32_t device) : kernel_(kernel), device_(device) {
    for (std::size_t index = 0; index < kernel.parameter_count; ++index) {
      const std::size_t bytes = std::min(kernel.parameter(index).bytes, kLargestParameter);
      binding_.parameters.push_back({std::vector<std::byte>(bytes), std::vector<bool>(bytes)});
    }
  }

  void apply(const Argument& argument) {
    argument_ = &argument;
    index_ = index_of(argument.parameter);
    std::visit([this](const auto& value) { set(value); }, argument.value);
  }

  Binding finish() && {
    for (std::size_t index = 0; index < kernel_.parameter_count; ++index) {
      const ptx::Variable& parameter = kernel_.parameter(index);
      if (parameter.is_pointer && parameter.bytes == sizeof(Place) &&
          std::ranges::count(binding_.parameters[index].given, true) == 0) {
        apply({std::to_string(index), std::nullopt, Pointer{}});
      }
    }
    return std::move(binding_);
  }

 private:
  static constexpr std::size_t kLargestParameter = 1 << 15;

  [[noreturn]] void fail(const std::string& why) const {
    throw InputError(fmt::format("--arg {}{}: {}", argument_->parameter, field_suffix(), why));
  }
  std::string field_suffix() const { return argument_->offset ? fmt::format("+{}", *argument_->offset) : ""; }

  std::size_t index_of(const std::string& name) const {
    std::size_t index = 0;
    if (!parse_whole(name, index)) {
      for (index = 0; index < kernel_.parameter_count && kernel_.parameter(index).name != name;) ++index;
    }
    if (index < kernel_.parameter_count) return index;
    if (kernel_.parameter_count == 0) fail(fmt::format("{} has no parameters", kernel_.name));
    fail(fmt::format("there is no such parameter; give an index from 0 to {}, or a name such as {}",
                     kernel_.parameter_count - 1, kernel_.parameter(0).name));
  }

  // Marks the argument's bytes as given, drops what they replace, and returns their offset.
  std::size_t claim(std::size_t bytes) {
    Binding::Parameter& parameter = binding_.parameters[index_];
    const std::size_t offset = argument_->offset.value_or(0);
    if (offset > parameter.bytes.size() || bytes > parameter.bytes.size() - offset) {
      fail(fmt::format("{} bytes do not fit here in a parameter of {}", bytes, parameter.bytes.size()));
    }
    std::fill_n(parameter.given.begin() + offset, bytes, true);
    std::fill_n(parameter.bytes.begin() + offset, bytes, std::byte{0});
    const auto is_replaced = [&](const auto& field) {
      return field.parameter == index_ && field.offset - offset < bytes;
    };
    std::erase_if(binding_.pointers, is_replaced);
    std::erase_if(binding_.tensor_maps, is_replaced);
    return offset;
  }

  Pointer named(Pointer pointer) const {
    if (pointer.buffer.empty()) pointer.buffer = fmt::format("arg {}{}{}", index_, field_suffix(), gpu_suffix(device_));
    return pointer;
  }

  Type type_of(const Number& number) const {
    const ptx::Variable& parameter = kernel_.parameter(index_);
    std::string name = number.type;
    if (name.starts_with('i')) name[0] = 's';
    const bool has_fraction =
        number.text.find_first_of("xX") == std::string::npos && number.text.find_first_of(".eEn") != std::string::npos;
    if (name.empty()) name = parameter.is_array || argument_->offset ? (has_fraction ? "f32" : "s32") : parameter.type;
    // Newer compilers declare floating-point parameters as .b32 and .b64.
    if (has_fraction && (name == "b32" || name == "b64")) name[0] = 'f';
    const std::optional<Type> type = type_named(name);
    if (!type || type->elements != 1 || type->bits < 8)
      fail(fmt::format("'{}' is not a type; use one such as i32, u64 or f32", name));
    return *type;
  }

  void set(const Number& number) {
    const Type type = type_of(number);
    std::optional<std::uint64_t> bits;
    if (double real = 0; type.is_float() && parse_whole(number.text, real)) bits = encode_float(real, type.format);
    if (!type.is_float()) bits = integer_of(number.text, type.bits);
    if (!bits)
      fail(fmt::format("'{}' is not {} of {} bits", number.text, type.is_float() ? "a number" : "an integer",
                       type.bits));
    const auto bytes = std::as_bytes(std::span(&*bits, 1)).first(type.bytes());
    set(std::vector(bytes.begin(), bytes.end()));
  }

  void set(const std::vector<std::byte>& bytes) {
    const std::size_t offset = claim(bytes.size());
    std::ranges::copy(bytes, binding_.parameters[index_].bytes.begin() + offset);
  }

  void set(const Pointer& pointer) {
    const std::size_t offset = claim(sizeof(Place));
    binding_.pointers.push_back({index_, offset, named(pointer)});
  }

  void set(TensorMapArgument map) {
    const std::size_t rank = map.sizes.size();
    const bool is_im2col = !map.lower_corner.empty();
    const bool corners_fit = rank > 2 && (map.lower_corner.size() + 2 == rank || map.lower_corner.size() == 1);
    if (is_im2col && (!corners_fit || map.upper_corner.size() != map.lower_corner.size() || map.box.size() != 2))
      fail(
          "an im2col map has two more sizes than each corner has, or corners in W alone, and a box of channels and "
          "pixels");
    if (!map.steps.empty() && map.steps.size() != rank) fail("a tensor map has a step for each size");
    if (rank == 0 || rank > kMostTensorDimensions || (map.box.size() != rank && !is_im2col) ||
        (!map.strides.empty() && map.strides.size() + 1 != rank)) {
      fail("a tensor map has 1 to 5 sizes, a box size for each, and a stride for each but the first");
    }
    if (map.element_bytes > 8 || !std::has_single_bit(map.element_bytes)) fail("an element has 1, 2, 4 or 8 bytes");
    if (map.swizzle_bytes % 32 != 0 || map.swizzle_bytes == 96 || map.swizzle_bytes > 128)
      fail("a swizzle spans 32, 64 or 128 bytes");
    if (map.atom_bytes != 16 && (map.swizzle_bytes != 128 || (map.atom_bytes != 32 && map.atom_bytes != 64)))
      fail("a swizzle keeps 16 bytes together, and one of 128 also 32 or 64");
    const std::uint64_t bits =
        std::array<std::uint64_t, 4>{map.element_bytes * 8, 4, 4, 6}[static_cast<int>(map.packing)];
    for (std::uint64_t elements = 1; map.strides.size() + 1 < rank;) {
      map.strides.push_back((elements *= map.sizes[map.strides.size()]) * bits / 8);
    }
    map.base = named(map.base);
    const bool by_address = binding_.parameters[index_].bytes.size() == sizeof(Place);
    const std::size_t offset = claim(by_address ? sizeof(Place) : sizeof(TensorMap));
    binding_.tensor_maps.push_back({index_, offset, by_address, std::move(map)});
  }

  const ptx::Function& kernel_;
  std::uint32_t device_;
  Binding binding_;
  const Argument* argument_ = nullptr;
  std::size_t index_ = 0;
};

TensorMap encode_tensor_map(const TensorMapArgument& described, Place address) {
  constexpr std::array<std::uint8_t, 4> kUnsignedTypes{0, 1, 2, 4};
  TensorMap map{.address = address,
                .rank_less_one = static_cast<std::uint8_t>(described.sizes.size() - 1),
                .element_type = kUnsignedTypes[std::countr_zero(described.element_bytes)],
                .swizzle = static_cast<std::uint8_t>(std::bit_width(described.swizzle_bytes / 32))};
  std::ranges::copy(described.strides, map.strides.begin());
  std::ranges::copy(described.sizes, map.sizes.begin());
  std::ranges::copy(described.box, map.box.begin());
  map.element_strides.fill(1);
  std::ranges::copy(described.steps, map.element_strides.begin());
  constexpr int kLastWholeType = 12;
  if (described.packing != TensorMapArgument::Packing::None)
    map.element_type = kLastWholeType + static_cast<int>(described.packing);
  map.swizzle_atomicity = described.atom_bytes / 16 - 1;
  map.corner_dimensions = described.lower_corner.size();
  std::ranges::copy(described.lower_corner, map.lower_corner.begin());
  std::ranges::copy(described.upper_corner, map.upper_corner.begin());
  return map;
}

std::string option_text(const Extent& extent) { return fmt::format("{},{},{}", extent.x, extent.y, extent.z); }

}  // namespace

Binding bind_arguments(const ptx::Function& kernel, const Launch& launch) {
  Binder binder(kernel, launch.device);
  for (const Argument& argument : launch.arguments) binder.apply(argument);
  return std::move(binder).finish();
}

void validate(const Program& program, const LaunchShape& shape) {
  const ptx::Function& kernel = *program.kernel;
  const auto refuse = [&](const std::string& why) { throw InputError({program.module->file, kernel.line}, why); };
  const auto has = [](const Extent& extent, std::uint64_t most) {
    return std::min({extent.x, extent.y, extent.z}) > 0 && std::max({extent.x, extent.y, extent.z}) <= most &&
           extent.count() <= most;
  };
  if (!has(shape.block, 1024)) refuse("a block has 1 to 1024 threads; change --block");
  if (!has(shape.cluster, 16)) refuse("a cluster has 1 to 16 blocks; change --cluster");
  if (shape.grid.count() == 0 || shape.grid.x >> 31 != 0 || std::max(shape.grid.y, shape.grid.z) >> 16 != 0) {
    refuse("a grid has 1 to 2147483647 blocks along x, and 1 to 65535 along y and z; change --grid");
  }
  if (shape.grid.x % shape.cluster.x + shape.grid.y % shape.cluster.y + shape.grid.z % shape.cluster.z != 0) {
    refuse(fmt::format("the grid must be made of whole clusters; give --grid {} or a multiple",
                       option_text(shape.cluster)));
  }
  if (kernel.required_block && *kernel.required_block != shape.block) {
    refuse(fmt::format("the kernel's .reqntid allows only --block {}", option_text(*kernel.required_block)));
  }
  if (kernel.largest_block && shape.block.count() > kernel.largest_block->count()) {
    refuse(
        fmt::format("the kernel's .maxntid allows at most {} threads; change --block", kernel.largest_block->count()));
  }
  if (kernel.required_cluster && *kernel.required_cluster != shape.cluster) {
    refuse(
        fmt::format("the kernel's .reqnctapercluster allows only --cluster {}", option_text(*kernel.required_cluster)));
  }
  if (kernel.largest_cluster && shape.cluster.count() > *kernel.largest_cluster) {
    refuse(fmt::format("the kernel's .maxclusterrank allows at most {} blocks; change --cluster",
                       *kernel.largest_cluster));
  }
  if (shape.shared_bytes > kMostSharedBytes)
    refuse("a block has at most 232448 bytes of shared memory; lower --shared-bytes");
}

LaunchShape shape_of(const Program& program, const Launch& launch) {
  const ptx::Function& kernel = *program.kernel;
  if (!launch.block && !kernel.required_block) {
    throw InputError(
        {program.module->file, kernel.line},
        fmt::format(
            "the kernel does not fix its block size (.reqntid); give --block X[,Y[,Z]]{}",
            program.module->kernels().size() > 1 ? " for " + kernel.name + ", or choose another with --kernel" : ""));
  }
  if (kernel.needs_cluster && !launch.cluster && !kernel.required_cluster) {
    throw InputError({program.module->file, kernel.line},
                     "the kernel must be launched in clusters (.explicitcluster); give --cluster X[,Y[,Z]]");
  }
  LaunchShape shape{
      launch.grid, launch.block ? *launch.block : *kernel.required_block,
      launch.cluster.value_or(kernel.required_cluster.value_or(Extent{})),
      launch.shared_bytes.value_or(program.has_dynamic_shared ? kMostSharedBytes - program.static_shared_bytes : 0)};
  if (kernel.grid_counts_clusters || shape.grid.count() == 1) {
    const auto blocks = [](std::uint64_t clusters, std::uint32_t each) {
      return static_cast<std::uint32_t>(std::min(clusters * each, low_bits(32)));
    };
    shape.grid = {blocks(shape.grid.x, shape.cluster.x), blocks(shape.grid.y, shape.cluster.y),
                  blocks(shape.grid.z, shape.cluster.z)};
  }
  validate(program, shape);
  return shape;
}

std::string gpu_suffix(std::uint32_t device) { return device == 0 ? "" : fmt::format(" of GPU {}", device); }

Place Buffers::address_of(const Pointer& pointer) {
  const auto [entry, is_new] = addresses_.try_emplace(pointer.buffer);
  if (is_new) memory_.leave_to_guess(entry->second = memory_.add_region({.name = pointer.buffer}));
  return entry->second + pointer.offset;
}

void Buffers::fill(const std::vector<BufferContents>& buffers, const std::vector<Place>& variables) {
  for (const BufferContents& buffer : buffers) {
    const std::vector<Region>& regions = memory_.regions();
    const auto variable = std::ranges::find_if(regions, [&](const Region& region) {
      return region.is_variable && region.name == buffer.name &&
             (variables.empty() || std::ranges::count(variables, region_base(&region - regions.data())) != 0);
    });
    const bool is_variable = variable != regions.end();
    const Place base = is_variable ? region_base(variable - regions.begin()) : address_of({buffer.name});
    Region& region = memory_.regions()[region_of(base)];
    if (!is_variable) region.bytes = std::min(buffer.bytes.value_or(kLargestRegion), kLargestRegion);
    const auto is_whole = [&](const BufferContents::Piece& piece) {
      return piece.offset == 0 && piece.bytes.size() >= region.bytes;
    };
    if (!buffer.contents.empty() || !buffer.links.empty() || std::ranges::any_of(buffer.pieces, is_whole))
      region.tag = 0;
    memory_.write(base, buffer.contents, 0);
    if (buffer.address != 0) {
      memory_.map(buffer.address, base);
      region.is_mapped = !is_variable;  // the code still names a variable by its place
    }
    for (const BufferContents::Piece& piece : buffer.pieces) memory_.write(base + piece.offset, piece.bytes, 0);
    std::vector<Place> copies;
    for (const Pointer& copy : buffer.copies) copies.push_back(address_of(copy));
    if (!copies.empty()) memory_.regions()[region_of(base)].copies = std::move(copies);
    for (const BufferContents::Link& link : buffer.links) {
      const Place target = address_of(link.target);
      memory_.write(base + link.offset % kLargestRegion, std::as_bytes(std::span(&target, 1)), 0);
    }
  }
}

void Buffers::set_parameters(const Program& program, const Binding& binding) {
  const auto field = [&](std::size_t parameter, std::size_t offset) {
    return region_base(kParameterRegion) + program.parameters[parameter].offset + offset;
  };
  const auto write = [&](Place place, const auto& value) {
    memory_.write(place, std::as_bytes(std::span(&value, 1)), 0);
  };
  for (std::size_t index = 0; index < binding.parameters.size(); ++index) {
    const Binding::Parameter& parameter = binding.parameters[index];
    for (std::size_t at = 0; at < parameter.bytes.size(); ++at) {
      memory_.store(
          field(index, at), 1,
          {std::to_integer<std::uint64_t>(parameter.bytes[at]), parameter.given[at] ? Tag{0} : kMissingArgument});
    }
    memory_.regions()[kParameterRegion].bytes = offset_of(field(index, parameter.bytes.size()));
  }
  for (const Binding::PointerField& pointer : binding.pointers)
    write(field(pointer.parameter, pointer.offset), address_of(pointer.target));
  for (const Binding::TensorMapField& described : binding.tensor_maps) {
    Place place = field(described.parameter, described.offset);
    if (described.by_address) {
      const Place outside = memory_.add_region(
          {.name = fmt::format("the tensor map of arg {}", described.parameter), .bytes = sizeof(TensorMap)});
      write(std::exchange(place, outside), outside);
    }
    write(place, encode_tensor_map(described.map, address_of(described.map.base)));
  }
}

}  // namespace fenceline::interpreter

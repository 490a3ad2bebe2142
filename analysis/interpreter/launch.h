// One launch of one kernel: its shape, its arguments and the memory that they point to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "support/launch_shape.h"

namespace fenceline::interpreter {

// A number as the user wrote it ("64", "-1", "0x10", "1.5"). With no `type`, it takes the parameter's;
// a field of a struct is then an i32, or an f32 if it has a fraction.
struct Number {
  std::string text;
  std::string type;  // i8..i64, u8..u64, f16, bf16, f32, f64, or empty
};

// The address of a buffer. Arguments that give the same name share one buffer; with no name, it is the argument's own.
struct Pointer {
  std::string buffer;
  std::uint64_t offset = 0;
};

// A CUtensorMap, as cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col would be told. Dimensions are innermost first.
struct TensorMapArgument {
  Pointer base;
  std::uint32_t element_bytes = 2;
  std::vector<std::uint64_t> sizes;    // in elements
  std::vector<std::uint64_t> strides;  // in bytes, for dimensions 1 and up; empty for a packed tensor
  std::vector<std::uint32_t> box;
  std::uint32_t swizzle_bytes = 0;   // 0, 32, 64 or 128
  std::uint32_t atom_bytes = 16;     // what a swizzle of 128 keeps together: 16, 32 or 64
  std::vector<std::uint32_t> steps;  // the element strides; empty for ones
  // Elements of under a byte, in place of `element_bytes`.
  enum class Packing : std::uint8_t { None, B4x16, B4x16Padded, B6x16Padded };
  Packing packing = Packing::None;
  // For im2col: the bounding box's corners in W, H and D. `box` is then channels and pixels.
  std::vector<std::int32_t> lower_corner;
  std::vector<std::int32_t> upper_corner;
};

// Later arguments overwrite earlier ones, so a struct can be given as bytes and then have its pointers set.
// A tensor map given for a 64-bit parameter is put in global memory, and the parameter points to it.
struct Argument {
  std::string parameter;              // its index from 0, or its name
  std::optional<std::size_t> offset;  // of a field of a struct
  std::variant<Number, Pointer, std::vector<std::byte>, TensorMapArgument> value;
};

// Buffers are zero beyond their contents, unknown if they have none, and have no end unless `bytes` gives one. A
// variable of the module goes by its PTX name.
struct BufferContents {
  std::string name;
  std::vector<std::byte> contents;
  std::optional<std::uint64_t> bytes;
  // 64-bit words of the contents that hold the address of a buffer.
  struct Link {
    std::size_t offset = 0;
    Pointer target;
  };
  std::vector<Link> links;
  std::vector<Pointer> copies;  // if it is a multimem address: the buffer on each GPU
  // Of a recorded buffer: the address by which the kernel knows it, and all that is known of its contents.
  struct Piece {
    std::uint64_t offset = 0;
    std::vector<std::byte> bytes;
  };
  std::uint64_t address = 0;
  std::vector<Piece> pieces;
};

// A pointer parameter with no argument points to a buffer of its own, named "arg N".
struct Launch {
  std::string kernel;  // may be empty if the module has only one
  Extent grid;
  std::optional<Extent> block;                // by default the kernel's .reqntid
  std::optional<Extent> cluster;              // by default its .reqnctapercluster, or one block
  std::optional<std::uint32_t> shared_bytes;  // dynamic; by default as much as a block can have
  std::vector<Argument> arguments;
  std::vector<BufferContents> buffers;
  std::string arch;                              // of the GPU; by default the module's .target
  std::optional<std::uint32_t> multiprocessors;  // by default those of the largest such GPU
  bool is_grid_given = true;
  std::uint32_t device = 0;
};

}  // namespace fenceline::interpreter

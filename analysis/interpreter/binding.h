// A Launch made concrete for one kernel: its shape with the defaults filled in, and the bytes of its parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/interpreter/launch.h"
#include "analysis/interpreter/memory.h"
#include "analysis/interpreter/program.h"

namespace fenceline::interpreter {

struct Binding {
  struct Parameter {
    std::vector<std::byte> bytes;  // zero where a pointer or a tensor map goes
    std::vector<bool> given;       // for each byte
  };
  // Every buffer has a name here.
  struct PointerField {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    Pointer target;
  };
  struct TensorMapField {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    bool by_address = false;  // the field points to the map
    TensorMapArgument map;
  };

  std::vector<Parameter> parameters;
  std::vector<PointerField> pointers;
  std::vector<TensorMapField> tensor_maps;
};

// Both throw InputError if the launch does not fit the kernel.
Binding bind_arguments(const ptx::Function& kernel, const Launch& launch);
LaunchShape shape_of(const Program& program, const Launch& launch);
void validate(const Program& program, const LaunchShape& shape);

// Sets the buffers that have no name apart from those of launches on other GPUs.
std::string gpu_suffix(std::uint32_t device);

// Buffers by name, each in a region of its own.
class Buffers {
 public:
  // With `addresses` for a copy of the memory that holds those buffers.
  explicit Buffers(Memory& memory, std::map<std::string, Place> addresses = {})
      : memory_(memory), addresses_(std::move(addresses)) {}

  Place address_of(const Pointer& pointer);
  // `variables` are those of the launch's module, if there are several modules.
  void fill(const std::vector<BufferContents>& buffers, const std::vector<Place>& variables = {});
  // The parameters of the next kernel to run, with its buffers made if they are new.
  void set_parameters(const Program& program, const Binding& binding);
  const std::map<std::string, Place>& addresses() const { return addresses_; }

 private:
  Memory& memory_;
  std::map<std::string, Place> addresses_;
};

}  // namespace fenceline::interpreter

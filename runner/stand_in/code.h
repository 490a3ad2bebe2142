// Modules, with their kernels and variables. Each is read when it is first used, and then loaded device by device.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/interpreter/program.h"
#include "runner/stand_in/devices.h"

namespace fenceline::runner::stand_in {

class Module;

struct Kernel {
  // What cudaFuncSetAttribute sets, by the attribute's number.
  using Settings = std::map<int, int>;

  std::shared_ptr<Module> module;
  std::string name;
  PerDevice<Settings> settings{};
  Address host_function = 0;
};

struct Variable {
  Address address = 0;
  std::uint64_t bytes = 0;
};

class Module : public std::enable_shared_from_this<Module> {
 public:
  // The image must last until `read`.
  explicit Module(const void* image) : image_(image) {}

  // Keeps the PTX, if there is any.
  void read();
  bool has_ptx();
  const ptx::Module& ptx();
  // The host finds the variable through `pointer`, once the module is loaded.
  void manage_variable(const std::string& name, Address* pointer) { managed_[name] = pointer; }

  // Each loads the module on the device. The handle is the recording's.
  Handle handle_on(int device);
  Variable variable(const std::string& name, int device);
  const interpreter::Program& program(const std::string& kernel, int device);
  bool is_loaded_on(int device) const { return instances_[device].has_value(); }
  void unload(int device);

  // The same for the same name.
  Handle kernel(const std::string& name);
  void take_back_kernels();

 private:
  struct Instance {
    Handle handle = 0;
    std::vector<Address> variables;
    std::map<std::string, interpreter::Program> programs;
  };

  Instance& instance(int device);
  Address place_variable(const ptx::Variable& variable, Handle handle, int device);

  const void* image_;
  std::string library_;
  std::optional<std::string> text_;
  std::optional<ptx::Module> ptx_;
  std::map<std::string, Address*> managed_;
  std::map<std::string, Handle> kernels_;
  PerDevice<std::optional<Instance>> instances_;
};

// What the compiler's start-up code has registered, by the address that stands for it on the host.
struct Registered {
  struct Symbol {
    std::shared_ptr<Module> module;
    std::string name;
  };

  std::map<Address, Handle> kernels;
  std::map<Address, Symbol> variables;
};

// From a handle, or from the kernel's host function.
std::shared_ptr<Kernel> kernel_named(Handle function);
// On the current device.
Variable variable_named(Address symbol);

}  // namespace fenceline::runner::stand_in

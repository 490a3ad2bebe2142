#include "runner/stand_in/code.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analysis/ptx/reader.h"
#include "runner/capture/device_code.h"
#include "runner/capture/recorder/recorder.h"
#include "runner/stand_in/heap.h"

namespace fenceline::runner::stand_in {

void Module::read() {
  if (image_ == nullptr) return;
  library_ = capture::object_holding(image_);
  text_ = capture::ptx_for(capture::image_at(image_), the<Model>().capability);
  image_ = nullptr;
}

bool Module::has_ptx() {
  read();
  return text_.has_value();
}

const ptx::Module& Module::ptx() {
  if (!has_ptx()) {
    report_doubt(current_call().name, fmt::format("the stand-in cannot run code{} that holds no PTX; {}",
                                                  library_.empty() ? "" : " of " + library_, capture::kHowToKeepPtx));
    throw Refusal{Status::NoImage};
  }
  try {
    if (!ptx_) ptx_ = ptx::read_module(*text_, "the program's PTX");
  } catch (const InputError& error) {
    report_doubt(current_call().name, error.what());
    throw Refusal{Status::InvalidPtx};
  }
  return *ptx_;
}

Address Module::place_variable(const ptx::Variable& variable, Handle handle, int device) {
  if (variable.space != ptx::Space::Global && variable.space != ptx::Space::Const) return 0;
  const auto managed = managed_.find(variable.name);
  const bool is_managed = managed != managed_.end();
  const Allocation& allocation =
      the<Heap>().add({.description = {.bytes = std::max<std::uint64_t>(variable.bytes, 1),
                                       .kind = is_managed ? MemoryKind::Managed : MemoryKind::Variable,
                                       .module = handle,
                                       .name = variable.name},
                       .device = device,
                       .is_constant = variable.space == ptx::Space::Const});
  capture::record(allocation.description, device);
  if (is_managed) *managed->second = allocation.description.address;
  return allocation.description.address;
}

Module::Instance& Module::instance(int device) {
  static Handle last_handle = 0;
  if (instances_[checked_device(device)]) return *instances_[device];
  const std::vector<ptx::Variable> none;
  const std::vector<ptx::Variable>& variables = has_ptx() ? ptx().variables : none;
  Instance made{.handle = ++last_handle};
  capture::add_module(made.handle, text_, library_);
  // A managed variable is one for both devices, and keeps the value that it has by now.
  std::vector<std::pair<Address, std::vector<std::byte>>> kept;
  const std::optional<Instance>& other = instances_[1 - device];
  for (const ptx::Variable& variable : variables) {
    const Address shared = other && managed_.contains(variable.name) ? other->variables[made.variables.size()] : 0;
    made.variables.push_back(shared != 0 ? shared : place_variable(variable, made.handle, device));
    if (shared == 0) continue;
    const std::byte* const bytes = the<Heap>().bytes_at(shared, variable.bytes);
    kept.emplace_back(shared, std::vector(bytes, bytes + variable.bytes));
    capture::record(recording::Allocate{shared, variable.bytes, MemoryKind::Managed, 0, made.handle, variable.name},
                    device);
  }
  if (has_ptx()) interpreter::initialize_variables(ptx(), made.variables, the<Heap>().memory_of(device));
  for (const auto& [address, bytes] : kept) std::ranges::copy(bytes, the<Heap>().bytes_at(address, bytes.size()));
  return instances_[device].emplace(std::move(made));
}

Handle Module::handle_on(int device) { return instance(device).handle; }

Variable Module::variable(const std::string& name, int device) {
  const std::vector<ptx::Variable>& variables = ptx().variables;
  const auto found = std::ranges::find(variables, name, &ptx::Variable::name);
  require(found != variables.end(), is_runtime_call() ? Status::InvalidSymbol : Status::NotFound);
  return {instance(device).variables[found - variables.begin()], found->bytes};
}

const interpreter::Program& Module::program(const std::string& kernel, int device) {
  Instance& loaded = instance(device);
  if (const auto known = loaded.programs.find(kernel); known != loaded.programs.end()) return known->second;
  return loaded.programs[kernel] = interpreter::link(ptx(), ptx().kernel(kernel), loaded.variables);
}

void Module::unload(int device) {
  if (!instances_[device]) return;
  for (const Address address : instances_[device]->variables) {
    const Allocation* const allocation = the<Heap>().find(address);
    if (allocation == nullptr || (!allocation->is_on_device() && instances_[1 - device])) continue;
    capture::record(recording::Free{address}, device);
    the<Heap>().remove(address);
  }
  instances_[device].reset();
}

Handle Module::kernel(const std::string& name) {
  Handle& handle = kernels_[name];
  if (handle == 0) handle = hand_out(std::make_shared<Kernel>(Kernel{shared_from_this(), name}));
  return handle;
}

void Module::take_back_kernels() {
  for (const auto& [name, handle] : std::exchange(kernels_, {})) take_back<Kernel>(handle);
}

std::shared_ptr<Kernel> kernel_named(Handle function) {
  const std::map<Address, Handle>& kernels = the<Registered>().kernels;
  const auto registered = kernels.find(function);
  return held<Kernel>(registered == kernels.end() ? function : registered->second,
                      is_runtime_call() ? Status::InvalidFunction : Status::InvalidHandle);
}

Variable variable_named(Address symbol) {
  const std::map<Address, Registered::Symbol>& variables = the<Registered>().variables;
  if (const auto found = variables.find(symbol); found != variables.end())
    return found->second.module->variable(found->second.name, current_device());
  const Allocation* const managed = the<Heap>().find(symbol);
  require(managed != nullptr && managed->description.module != 0 && !managed->is_on_device(), Status::InvalidSymbol);
  return {managed->description.address, managed->description.bytes};
}

}  // namespace fenceline::runner::stand_in

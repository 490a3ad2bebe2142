#include "runner/capture/recorder/loaded_module.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <map>

#include "analysis/interpreter/influence.h"
#include "analysis/interpreter/program.h"
#include "analysis/ptx/reader.h"

namespace fenceline::runner::capture {
namespace {

std::string laid_out(const interpreter::Program& program, const std::vector<std::string>& parameters) {
  if (parameters.size() == 1) return parameters[0];
  std::string bytes;
  for (std::size_t index = 0; index < std::min(parameters.size(), program.parameters.size()); ++index) {
    bytes.resize(program.parameters[index].offset);
    bytes += parameters[index];
  }
  return bytes;
}

}  // namespace

struct LoadedModule::Code {
  struct Kernel {
    interpreter::Program program;
    std::map<interpreter::ParameterPointers, interpreter::Influence::Contents> influences;
  };

  Kernel& kernel(const std::string& name) {
    if (const auto known = kernels.find(name); known != kernels.end()) return known->second;
    interpreter::Memory scratch;
    return kernels[name] = {interpreter::link(module, module.kernel(name), load_variables(module, scratch))};
  }

  ptx::Module module;
  std::map<std::string, Kernel> kernels;
};

LoadedModule::Code& LoadedModule::code() {
  if (code_) return *code_;
  code_ = std::make_shared<Code>();
  try {
    if (ptx) code_->module = ptx::read_module(*ptx, library);
  } catch (const std::exception&) {
    code_->module = {};
  }
  return *code_;
}

Steering LoadedModule::steering(const recording::Launch& launch, const Allocations& allocations) try {
  if (code().module.functions.empty()) return {};
  Code::Kernel& kernel = code().kernel(launch.kernel);
  const std::string bytes = laid_out(kernel.program, launch.parameters);
  interpreter::ParameterPointers offsets;
  std::vector<recording::Address> pointers;
  for (std::uint32_t offset = 0; offset < bytes.size(); offset += sizeof(recording::Address)) {
    for (const recording::Address pointer : allocations.pointers_in(bytes.substr(offset, sizeof(recording::Address)))) {
      offsets[offset] = pointers.size();
      pointers.push_back(pointer);
    }
  }
  if (!kernel.influences.contains(offsets))
    kernel.influences[offsets] = influence_on(kernel.program, offsets).with_peers;
  const interpreter::Influence::Contents& contents = kernel.influences[offsets];
  Steering steering{.is_indirect = contents.indirect};
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    if (contents.buffers[index]) steering.pointers.push_back(pointers[index]);
  }
  if (contents.variables)
    std::ranges::copy(allocations.variables_of(launch.module), std::back_inserter(steering.pointers));
  return steering;
} catch (const std::exception&) {
  return {};
}

std::vector<std::string> LoadedModule::variables() {
  std::vector<std::string> names;
  for (const ptx::Variable& variable : code().module.variables) {
    if (variable.space == ptx::Space::Global || variable.space == ptx::Space::Const) names.push_back(variable.name);
  }
  return names;
}

}  // namespace fenceline::runner::capture

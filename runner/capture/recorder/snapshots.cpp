// Keeps the memory that can steer a launch.
#include <algorithm>
#include <deque>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "analysis/ptx/reader.h"
#include "runner/capture/recorder/process_state.h"
#include "runner/capture/recorder/recorder.h"

namespace fenceline::runner::capture {
namespace {

using recording::Address;

constexpr std::uint64_t kPointersInFull = 8;
constexpr std::uint64_t kShareBeforePointer = 64;  // of the bound, for a halo or a header

Sources sources_of(LoadedModule& module, const std::string& kernel) {
  if (!module.steering) {
    module.steering.emplace();
    try {
      const ptx::Module code = ptx::read_module(module.ptx.value_or(""), module.library);
      for (const ptx::Function* each : code.kernels())
        module.steering->emplace(each->name, steering_sources(code, *each));
    } catch (const std::exception&) {
      return {};  // the judge will say what is wrong with it
    }
  }
  return (*module.steering)[kernel];
}

std::deque<Address> steering_pointers(const recording::Launch& launch) {
  const Process process;
  const auto module = process->modules.find(launch.module);
  if (module == process->modules.end() || !module->second.ptx) return {};
  const Sources sources = sources_of(module->second, launch.kernel);
  std::deque<Address> pointers;
  for (std::size_t index = 0; index < launch.parameters.size(); ++index) {
    if (launch.parameters.size() == 1 ? sources.any() : sources[source_of_parameter(index)])
      std::ranges::copy(process->allocations.pointers_in(launch.parameters[index]), std::back_inserter(pointers));
  }
  if (sources[kModuleVariables])
    std::ranges::copy(process->allocations.variables_of(launch.module), std::back_inserter(pointers));
  return pointers;
}

Range window_at(Address pointer, const recording::Allocate& allocation, std::uint64_t most_bytes) {
  const Address before = std::min(pointer - allocation.address, most_bytes / kShareBeforePointer);
  return {std::max(allocation.address, (pointer - before) / sizeof(Address) * sizeof(Address)),
          std::min(pointer + most_bytes, allocation.address + allocation.bytes)};
}

}  // namespace

std::vector<recording::Contents> steering_contents(const recording::Launch& launch, const ReadMemory& read,
                                                   std::uint64_t most_bytes) {
  if (!is_recording()) return {};
  std::vector<recording::Contents> contents;
  Ranges taken;
  std::uint64_t left = kPointersInFull * most_bytes;
  for (std::deque<Address> pointers = steering_pointers(launch); !pointers.empty() && left != 0; pointers.pop_front()) {
    const std::optional<recording::Allocate> allocation = allocation_at(pointers.front());
    if (!allocation) continue;
    for (const Range& part : Ranges(window_at(pointers.front(), *allocation, most_bytes)) - taken) {
      std::string bytes(std::min(part.upper() - part.lower(), left), '\0');
      taken += part;
      left -= bytes.size();
      if (bytes.empty() || !read(part.lower(), bytes)) continue;
      const Process process;
      std::ranges::copy(process->allocations.pointers_in(bytes), std::back_inserter(pointers));
      if (recording::Blob blob = process->journal().store(bytes, false); !blob.empty())
        contents.push_back({part.lower(), std::move(blob)});
    }
  }
  return contents;
}

}  // namespace fenceline::runner::capture

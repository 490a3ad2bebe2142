#include "runner/device_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "support/text.h"
#include "support/unsupported.h"

namespace fenceline::runner {

harness::Target target_for(const DeviceInfo& device, const harness::Target& needed) {
  if (device.simulated()) return needed;
  const std::optional<harness::Target> target = harness::target_on(device.arch, needed);
  if (!target)
    throw Unsupported(fmt::format("it needs {}, and {} is sm_{}", name_of(needed), device.name, device.arch));
  device.require_ptx(target->ptx_version);
  return *target;
}

std::string ptx_for(const DeviceInfo& device, const std::string& text, const ptx::Module& module) {
  const std::string_view name = trim(split(module.target, ',')[0]);
  if (device.simulated() || !name.starts_with("sm_")) return text;
  const int arch = std::atoi(module.target.c_str() + 3);
  const harness::Target own{arch, name.ends_with('a'), std::min(module.version, device.ptx_version),
                            contains(text, "wgmma.") ? harness::Parts::Hopper : harness::Parts::All};
  const bool is_bound = own.arch_specific && arch != device.arch && arch != 90;
  const std::optional<harness::Target> target = is_bound ? std::nullopt : harness::target_on(device.arch, own);
  if (!target)
    throw Unsupported(fmt::format("it is compiled for {}, and this GPU is sm_{}; see --arch", name, device.arch));
  if (device.assembler) device.require_ptx(module.version);
  const bool fits_as_it_is = target->arch == arch && target->ptx_version == module.version;
  return fits_as_it_is || name.ends_with('f') ? text : harness::with_target(text, *target);
}

}  // namespace fenceline::runner

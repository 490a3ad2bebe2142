#include "support/shared_library.h"

#include <dlfcn.h>

#include "support/error.h"

namespace fenceline {

std::optional<SharedLibrary> SharedLibrary::open(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle, name);
  }
  return std::nullopt;
}

bool SharedLibrary::has(const char* name) const { return dlsym(handle_, name) != nullptr; }

void* SharedLibrary::find(const char* name) const {
  if (void* function = dlsym(handle_, name)) return function;
  throw Unavailable(name_ + " has no " + name + "; install a newer version");
}

}  // namespace fenceline

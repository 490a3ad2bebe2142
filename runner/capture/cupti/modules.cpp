#include "runner/capture/cupti/modules.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/capture/cupti/streams.h"
#include "runner/capture/device_code.h"
#include "runner/capture/recorder/call_stack.h"
#include "runner/capture/recorder/recorder.h"
#include "support/files.h"
#include "support/text.h"

namespace fenceline::runner::capture {
namespace {

// A CUmodule or a CUlibrary. Most are never launched from, so their PTX is looked for only then.
struct Image {
  // What it is in one context, where its variables have addresses of their own.
  struct Instance {
    Handle module = 0;
    std::optional<std::optional<std::string>> ptx;
    std::map<std::string, bool> has_kernel;
  };

  Handle handle = 0;
  bool is_library = false;
  std::string origin;
  std::string copy;  // unless the bytes lie in a loaded file
  std::string_view bytes;

  std::atomic<bool> is_unloaded = false;
  std::mutex mutex;
  std::map<std::uint32_t, Instance> instances;
  Handle without_ptx = 0;  // the module of kernels that have only machine code
};

SharedTable<Handle, std::shared_ptr<Image>> images;  // by module, library, and the kernels got from a library
SharedTable<std::string, std::vector<Handle>> library_kernels;  // by name
std::atomic<Handle> last_module_number = 0;

std::string calling_object() {
  for (const std::uintptr_t address : call_stack()) {
    if (const recording::Frame frame = frame_at(address); !is_of_cuda(frame)) return frame.object;
  }
  return "";
}

template <bool IsLibrary>
void add_image(DriverCall&, Handle* handle, const void* code) {
  const auto image = std::make_shared<Image>(*handle, IsLibrary, object_holding(code));
  image->bytes = image_at(code);
  // Only the runtime's wrapper is sure to outlast the call.
  if (image->bytes.data() == code) image->bytes = image->copy = image->bytes;
  if (image->origin.empty()) image->origin = calling_object();
  images.set(*handle, image);
}

template <bool IsLibrary>
void add_image_file(DriverCall&, Handle* handle, const char* path) {
  const auto image = std::make_shared<Image>(*handle, IsLibrary, path);
  image->bytes = image->copy = read_bytes(path, std::numeric_limits<std::size_t>::max());
  images.set(*handle, image);
}

std::shared_ptr<Image> image_of_kernel(Handle kernel, const std::string& name) {
  Handle owner = 0;
  if (call_driver("cuFuncGetModule", &owner, kernel) == 0 && images.get(owner)) return *images.get(owner);
  if (const auto known = images.get(kernel)) return *known;
  if (call_driver("cuKernelGetLibrary", &owner, kernel) == 0) return images.get(owner).value_or(nullptr);
  // A graph's node holds the function that the driver made of a library's kernel.
  for (const Handle namesake : library_kernels.get(name).value_or(std::vector<Handle>())) {
    const std::shared_ptr<Image> image = images.get(namesake).value_or(nullptr);
    Handle function = 0;
    if (image && !image->is_unloaded && call_driver("cuKernelGetFunction", &function, namesake) == 0 &&
        function == kernel)
      return image;
  }
  return nullptr;
}

void add_part(DriverCall&, Handle* part, Handle whole) {
  if (const auto image = images.get(whole)) return images.set(*part, *image);
  images.erase(*part);
}

Image::Instance& instance_of(Image& image, const DriverCall& call) {
  Image::Instance& instance = image.instances[call.context];
  if (instance.module == 0) instance.module = ++last_module_number;
  return instance;
}

void record_variable(const Image& image, Handle module, const std::string& name) {
  constexpr int kIsManaged = 8;
  Address address = 0;
  std::size_t bytes = 0;
  const auto is_found_by = [&](const char* function) {
    return call_driver(function, &address, &bytes, image.handle, name.c_str()) == 0;
  };
  const bool is_found = image.is_library ? is_found_by("cuLibraryGetGlobal") || is_found_by("cuLibraryGetManaged")
                                         : is_found_by("cuModuleGetGlobal_v2");
  const std::optional<recording::Allocate> known = allocation_at(address);
  if (!is_found || bytes == 0 || (known && known->module == module && known->name == name)) return;
  unsigned is_managed = 0;
  call_driver("cuPointerGetAttribute", &is_managed, kIsManaged, address);
  const auto kind = is_managed != 0 ? recording::MemoryKind::Managed : recording::MemoryKind::Variable;
  record(recording::Allocate{address, bytes, kind, 0, module, name}, current_device());
}

// A copy to a variable may come before any launch.
void record_looked_up(DriverCall& call, Address*, std::size_t*, Handle owner, const char* name) {
  const std::shared_ptr<Image> image = images.get(owner).value_or(nullptr);
  if (Handle context = 0; !image || call_driver("cuCtxGetCurrent", &context) != 0 || context == 0) return;
  const std::lock_guard lock(image->mutex);
  record_variable(*image, instance_of(*image, call).module, name);
}

}  // namespace

Handle module_of_kernel(const DriverCall& call, Handle kernel, const std::string& name) {
  const std::shared_ptr<Image> image = image_of_kernel(kernel, name);
  if (!image) return 0;
  const std::lock_guard lock(image->mutex);
  Image::Instance& instance = instance_of(*image, call);
  if (!instance.ptx) {
    const int architecture = architecture_of(current_device());
    std::optional<std::string> ptx = ptx_for(image->bytes, architecture);
    if (ptx && has_newer_machine_code(image->bytes, architecture, *ptx)) ptx.reset();
    instance.ptx.emplace(std::move(ptx));
    add_module(instance.module, *instance.ptx, image->origin);
    for (const std::string& variable : variables_in_module(instance.module))
      record_variable(*image, instance.module, variable);
  }
  const auto [has_kernel, is_new] = instance.has_kernel.try_emplace(name);
  if (is_new) has_kernel->second = !*instance.ptx || contains(**instance.ptx, name);
  if (has_kernel->second) return instance.module;
  if (image->without_ptx == 0) add_module(image->without_ptx = ++last_module_number, std::nullopt, image->origin);
  return image->without_ptx;
}

void add_module_hooks(Hooks& hooks) {
  hooks.after({"cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"}, add_image<false>);
  hooks.after({"cuLibraryLoadData"}, add_image<true>);
  hooks.after({"cuModuleLoad"}, add_image_file<false>);
  hooks.after({"cuLibraryLoadFromFile"}, add_image_file<true>);
  hooks.after({"cuLibraryGetModule", "cuKernelGetFunction"}, add_part);
  hooks.after({"cuLibraryGetKernel"}, [](DriverCall& call, Handle* kernel, Handle library, const char* name) {
    add_part(call, kernel, library);
    library_kernels.change(name, [&](std::vector<Handle>& namesakes) {
      if (std::ranges::count(namesakes, *kernel) == 0) namesakes.push_back(*kernel);
    });
  });
  hooks.before({"cuModuleUnload", "cuLibraryUnload"}, [](DriverCall&, Handle handle) {
    if (const auto image = images.get(handle)) (*image)->is_unloaded = true;
    images.erase(handle);
  });
  hooks.after({"cuModuleGetGlobal_v2", "cuLibraryGetGlobal", "cuLibraryGetManaged"}, record_looked_up);
}

}  // namespace fenceline::runner::capture

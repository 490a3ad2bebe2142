// Modules and libraries, and the code that the compiler's start-up registers.
#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "runner/stand_in/code.h"
#include "runner/stand_in/streams.h"
#include "support/files.h"

namespace fenceline::runner::stand_in {
namespace {

constexpr std::size_t kMostImageBytes = std::size_t{2} << 30;

// Keeps its one input for cuModuleLoadData.
struct Linker {
  std::string image;
};

Handle load_image(const void* image) {
  require(image != nullptr);
  const auto module = std::make_shared<Module>(image);
  module->read();
  return hand_out(module);
}

std::string file_image(const char* path) {
  std::error_code unreadable;
  require(std::filesystem::is_regular_file(&given(path), unreadable), Status::FileNotFound);
  return read_bytes(path, kMostImageBytes);
}

void unload(Handle handle) {
  const std::shared_ptr<Module> module = held<Module>(handle);
  for (int device = 0; device < kDevices; ++device) {
    if (!module->is_loaded_on(device)) continue;
    if (!the<Engine>().pending_on(device).empty()) synchronize_device(device);
    module->unload(device);
  }
  module->take_back_kernels();
  take_back<Module>(handle);
}

Handle kernel_in(Module& module, const char* name) {
  const std::string wanted = &given(name);
  require(!module.has_ptx() || std::ranges::count(module.ptx().kernels(), wanted, &ptx::Function::name) != 0,
          Status::NotFound);
  return module.kernel(wanted);
}

void write_variable(const Variable& variable, Address* address, std::size_t* bytes) {
  offer(address, variable.address);
  offer(bytes, variable.bytes);
}

void add_input(Linker& linker, std::string image) {
  if (!linker.image.empty()) lacks("a linker for several inputs");
  linker.image = std::move(image);
}

}  // namespace

FENCELINE_ENTRY Handle __cudaRegisterFatBinary(const void* image) {
  Handle handle = 0;
  serve({}, [&] { handle = hand_out(std::make_shared<Module>(image)); });
  return handle;
}

// A library that is closed takes its image with it, and another may be loaded at its addresses.
FENCELINE_ENTRY void __cudaUnregisterFatBinary(Handle handle) {
  serve({}, [&] {
    const std::shared_ptr<Module> module = held<Module>(handle);
    Registered& registered = the<Registered>();
    std::erase_if(registered.kernels, [&](const auto& entry) { return held<Kernel>(entry.second)->module == module; });
    std::erase_if(registered.variables, [&](const auto& entry) { return entry.second.module == module; });
  });
}

FENCELINE_ENTRY char __cudaInitModule(Handle module) {
  return serve({"cudaInitModule"}, [&] { held<Module>(module)->handle_on(current_device()); }) == Status::Success;
}

// clang-format off
FENCELINE_CALL((__cudaRegisterFatBinaryEnd), (Handle module), held<Module>(module))
FENCELINE_CALL((__cudaRegisterFunction), (Handle module, Address function, const char*, const char* name),
  held<Kernel>(the<Registered>().kernels[function] = held<Module>(module)->kernel(name))->host_function = function)
FENCELINE_CALL((__cudaRegisterVar), (Handle module, Address symbol, const char*, const char* name),
  the<Registered>().variables[symbol] = {held<Module>(module), name})
FENCELINE_CALL((__cudaRegisterManagedVar), (Handle module, Address* pointer, const char*, const char* name),
  held<Module>(module)->manage_variable(name, pointer))

FENCELINE_CALL((cuModuleLoadData)(cuModuleLoadDataEx)(cuModuleLoadFatBinary)(cuLibraryLoadData)(cudaLibraryLoadData),
               (Handle* module, const void* image),
  given(module) = load_image(image))
FENCELINE_CALL((cuModuleLoad)(cuLibraryLoadFromFile)(cudaLibraryLoadFromFile), (Handle* module, const char* path),
  given(module) = load_image(file_image(path).c_str()))
FENCELINE_CALL((cuModuleUnload)(cuLibraryUnload)(cudaLibraryUnload), (Handle module), unload(module))
FENCELINE_CALL((cuLibraryGetModule), (Handle* module, Handle library),
  given(module) = address_of(held<Module>(library).get()))
FENCELINE_CALL((cuModuleGetLoadingMode), (int* mode), given(mode) = 2)
FENCELINE_CALL((cuModuleGetFunction)(cuLibraryGetKernel)(cudaLibraryGetKernel),
               (Handle* kernel, Handle module, const char* name),
  given(kernel) = kernel_in(*held<Module>(module), name))
FENCELINE_CALL((__cudaGetKernel)(cudaGetKernel)(cudaGetFuncBySymbol)(cuKernelGetFunction),
               (Handle* kernel, Handle function),
  given(kernel) = address_of(kernel_named(function).get()))
FENCELINE_CALL((cuFuncGetModule)(cuKernelGetLibrary), (Handle* module, Handle function),
  given(module) = address_of(kernel_named(function)->module.get()))

FENCELINE_CALL((cuModuleGetGlobal_v2)(cuLibraryGetGlobal)(cudaLibraryGetGlobal),
               (Address* address, std::size_t* bytes, Handle module, const char* name),
  write_variable(held<Module>(module)->variable(&given(name), current_device()), address, bytes))
FENCELINE_CALL((cudaGetSymbolAddress), (Address* address, Address symbol),
  given(address) = variable_named(symbol).address)
FENCELINE_CALL((cudaGetSymbolSize), (std::size_t* bytes, Address symbol), given(bytes) = variable_named(symbol).bytes)

FENCELINE_CALL((cuLinkCreate_v2), (unsigned, const int*, void**, Handle* linker),
  given(linker) = hand_out(std::make_shared<Linker>()))
FENCELINE_CALL((cuLinkAddData_v2), (Handle linker, int, const char* image, std::size_t bytes),
  add_input(*held<Linker>(linker), {&given(image), bytes}))
FENCELINE_CALL((cuLinkAddFile_v2), (Handle linker, int, const char* path),
  add_input(*held<Linker>(linker), file_image(path)))
FENCELINE_CALL((cuLinkComplete), (Handle linker, const void** image, std::size_t* bytes),
  offer(image, held<Linker>(linker)->image.c_str());
  offer(bytes, held<Linker>(linker)->image.size() + 1))
FENCELINE_CALL((cuLinkDestroy), (Handle linker), take_back<Linker>(linker))
// clang-format on

}  // namespace fenceline::runner::stand_in

#include "runner/hip/hip_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "runner/hip/hiprtc.h"
#include "runner/isolation.h"
#include "support/error.h"

namespace fenceline::runner::hip {
namespace {

// hipDeviceProp_t changes from release to release, but it opens with the name, and its gcnArchName is the one later
// field to start with "gfx". The NVIDIA platform leaves that field empty.
std::string architecture_of(int index) {
  constexpr std::size_t kNameBytes = 256;
  alignas(8) std::array<char, 8192> properties{};
  check(runtime().device_properties(properties.data(), index), "hipGetDeviceProperties");
  const std::size_t found = std::string_view(properties.data(), properties.size()).find("gfx", kNameBytes);
  if (found != std::string_view::npos) return &properties[found];
  return fmt::format("sm_{}{}", attribute_of(index, Attribute::CapabilityMajor),
                     attribute_of(index, Attribute::CapabilityMinor));
}

// AMD's platform counts MAJOR * 10^7 + MINOR * 10^5 + PATCH, and NVIDIA's gives CUDA's version.
std::string runtime_version() {
  int version = 0;
  check(runtime().get_version(&version), "hipRuntimeGetVersion");
  if (version < 100'000) return fmt::format("HIP on CUDA {}.{}", version / 1000, version % 1000 / 10);
  return fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
}

class HipBuffer : public Buffer {
 public:
  HipBuffer(std::size_t bytes, bool fine_grained) {
    check(allocate_memory(&address_, std::max<std::size_t>(bytes, 1), fine_grained), "allocating device memory");
  }
  ~HipBuffer() override { runtime().free(address_); }

  DeviceAddress address() const override { return address_; }

 private:
  Pointer address_ = 0;
};

class HipModule : public Module {
 public:
  HipModule(std::string image, int multiprocessors) : image_(std::move(image)), multiprocessors_(multiprocessors) {
    check(runtime().load_module(&module_, image_.c_str()), "hipModuleLoadData");
  }
  ~HipModule() override { runtime().unload_module(module_); }

  void launch(const std::string& kernel, const LaunchShape& shape, const Arguments& arguments) override {
    std::vector<void*> pointers;
    for (const std::vector<std::byte>& bytes : arguments) pointers.push_back(const_cast<std::byte*>(bytes.data()));
    check(runtime().launch(function(kernel), shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y,
                           shape.block.z, shape.shared_bytes, nullptr, pointers.data(), nullptr),
          "hipModuleLaunchKernel");
  }

  std::size_t resident_blocks(const std::string& kernel, const LaunchShape& shape) override {
    int blocks = 0;
    check(runtime().blocks_per_multiprocessor(&blocks, function(kernel), static_cast<int>(shape.block.count()),
                                              shape.shared_bytes),
          "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
    return static_cast<std::size_t>(blocks) * multiprocessors_;
  }

 private:
  Handle function(const std::string& name) {
    Handle& known = functions_[name];
    if (known == nullptr) check(runtime().get_function(&known, module_, name.c_str()), "hipModuleGetFunction");
    return known;
  }

  std::string image_;  // the runtime may read it as late as a kernel's first launch
  Handle module_ = nullptr;
  int multiprocessors_;
  std::map<std::string, Handle> functions_;
};

class HipDevice : public Device {
 public:
  explicit HipDevice(const DeviceChoice& choice)
      : info_(describe_device(choice.index)), fine_grained_(choice.grain == Grain::Fine) {
    check(runtime().set_device(choice.index), "hipSetDevice");
  }

  const DeviceInfo& info() const override { return info_; }
  std::string compile(const std::string& source) const override { return compile_for(info_, source); }
  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<HipModule>(image, info_.multiprocessors);
  }
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<HipBuffer>(bytes, fine_grained_);
  }
  void fill(DeviceAddress to, std::uint32_t word, std::size_t words) override {
    if (words > 0) check(runtime().fill_words(to, word, words), "hipMemsetD32");
  }
  void upload(DeviceAddress to, std::span<const std::byte> from) override {
    if (!from.empty()) check(runtime().upload(to, from.data(), from.size()), "hipMemcpyHtoD");
  }
  void download(std::span<std::byte> to, DeviceAddress from) override {
    synchronize();
    if (!to.empty()) check(runtime().download(to.data(), from, to.size()), "hipMemcpyDtoH");
  }
  void synchronize() override {
    check(runtime().synchronize(), "hipDeviceSynchronize");
    heartbeat();
  }

 private:
  DeviceInfo info_;
  bool fine_grained_;
};

}  // namespace

int device_count() {
  int count = 0;
  const Result result = runtime().device_count(&count);
  if (result != 0) throw Unavailable("no GPU: the HIP runtime reports " + describe_result(result));
  if (count == 0) throw Unavailable("no GPU: the HIP runtime lists none");
  return count;
}

DeviceInfo describe_device(int index) {
  if (const int count = device_count(); index < 0 || index >= count) {
    throw Unavailable(
        fmt::format("no GPU {}: HIP finds {}; 'fenceline devices --backend hip' lists them", index, count));
  }
  std::array<char, 256> name{};
  check(runtime().device_name(name.data(), name.size() - 1, index), "hipDeviceGetName");
  DeviceInfo info{
      .name = name.data(),
      .driver = runtime_version(),
      .multiprocessors = attribute_of(index, Attribute::Multiprocessors),
      .l2_bytes = static_cast<std::size_t>(attribute_of(index, Attribute::L2Bytes)),
      .shared_bytes_per_block = static_cast<std::size_t>(attribute_of(index, Attribute::SharedBytesPerBlock)),
      .hip_arch = architecture_of(index),
      .warp_size = attribute_of(index, Attribute::WavefrontSize)};
  if (info.warp_size != 32 && info.warp_size != 64) {
    throw Unavailable(fmt::format("{} reports wavefronts of {}; only 32 and 64 are known", info.name, info.warp_size));
  }
  check(runtime().device_memory(&info.memory_bytes, index), "hipDeviceTotalMem");
  return info;
}

std::unique_ptr<Device> open_hip_device(const DeviceChoice& choice) { return std::make_unique<HipDevice>(choice); }

int attribute_of(int index, Attribute attribute) {
  int value = 0;
  return runtime().device_attribute(&value, attribute, index) == 0 ? value : 0;
}

fenceline::hip::Target target_of(const DeviceInfo& device) {
  return {device.hip_arch.substr(0, device.hip_arch.find(':')), device.warp_size};
}

std::string compile_for(const DeviceInfo& device, const std::string& source) {
  try {
    return compile_with_hiprtc(source, device.hip_arch);
  } catch (const InputError& error) {
    throw DeviceFault(error.what());
  }
}

}  // namespace fenceline::runner::hip

#pragma once

#include <string>

#include "runner/device.h"

namespace fenceline::testing {

// Stands for an emitter that loses one instruction.
class WeakeningDevice : public runner::Device {
 public:
  WeakeningDevice(runner::Backend backend, std::string from, std::string to)
      : real_(runner::open_device({backend})), from_(std::move(from)), to_(std::move(to)) {}

  const runner::DeviceInfo& info() const override { return real_->info(); }
  std::unique_ptr<runner::Module> load(const std::string& ptx) override {
    std::string weakened = ptx;
    for (std::size_t at = 0; (at = weakened.find(from_, at)) != std::string::npos; at += to_.size()) {
      weakened.replace(at, from_.size(), to_);
    }
    return real_->load(weakened);
  }
  std::unique_ptr<runner::Buffer> allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  void fill(runner::DeviceAddress to, std::uint32_t word, std::size_t words) override { real_->fill(to, word, words); }
  void upload(runner::DeviceAddress to, std::span<const std::byte> from) override { real_->upload(to, from); }
  void download(std::span<std::byte> to, runner::DeviceAddress from) override { real_->download(to, from); }
  void synchronize() override { real_->synchronize(); }

 private:
  std::unique_ptr<runner::Device> real_;
  std::string from_;
  std::string to_;
};

}  // namespace fenceline::testing

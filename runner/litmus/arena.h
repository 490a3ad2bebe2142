// The device memory that holds one test's global locations after another's. Filling all of it takes a good part of a
// short run, so it remembers which pieces still hold their word.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runner/device.h"

namespace fenceline::runner {

class Arena {
 public:
  Arena(Device& device, std::size_t bytes);

  DeviceAddress address() const { return memory_->address(); }
  std::size_t bytes() const { return words_.size() * piece_bytes_; }
  std::size_t piece_bytes() const { return piece_bytes_; }

  // Takes whole pieces.
  void fill(DeviceAddress start, std::size_t bytes, std::uint32_t word);
  // Of a range that something else may write.
  void forget(DeviceAddress start, std::size_t bytes);

 private:
  using Word = std::optional<std::uint32_t>;

  std::span<Word> words_of(DeviceAddress start, std::size_t bytes);

  Device& device_;
  std::size_t piece_bytes_;
  std::vector<Word> words_;  // by piece
  std::unique_ptr<Buffer> memory_;
};

}  // namespace fenceline::runner

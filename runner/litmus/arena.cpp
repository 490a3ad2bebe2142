#include "runner/litmus/arena.h"

#include <algorithm>
#include <bit>

namespace fenceline::runner {
namespace {

constexpr std::size_t kLeastPieceBytes = 4096;
constexpr std::size_t kAboutSoManyPieces = 1024;

}  // namespace

Arena::Arena(Device& device, std::size_t bytes)
    : device_(device),
      piece_bytes_(std::max(kLeastPieceBytes, std::bit_floor(bytes / kAboutSoManyPieces))),
      words_(bytes / piece_bytes_),
      memory_(device.allocate(bytes)) {}

std::span<Arena::Word> Arena::words_of(DeviceAddress start, std::size_t bytes) {
  const std::size_t first = (start - address()) / piece_bytes_;
  const std::size_t end = (start - address() + bytes + piece_bytes_ - 1) / piece_bytes_;
  return std::span(words_).subspan(first, end - first);
}

void Arena::fill(DeviceAddress start, std::size_t bytes, std::uint32_t word) {
  const std::span<Word> words = words_of(start, bytes);
  for (auto first = words.begin(); first != words.end();) {
    const auto end = std::find(first, words.end(), word);
    device_.fill(start + (first - words.begin()) * piece_bytes_, word, (end - first) * piece_bytes_ / sizeof word);
    first = std::find_if(end, words.end(), [&](const Word& held) { return held != word; });
  }
  std::ranges::fill(words, word);
}

void Arena::forget(DeviceAddress start, std::size_t bytes) { std::ranges::fill(words_of(start, bytes), std::nullopt); }

}  // namespace fenceline::runner

#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace fenceline {

// 64-bit FNV-1a over the texts. Unlike std::hash it is the same on every machine, so shards agree on it.
inline std::uint64_t digest_of(std::initializer_list<std::string_view> texts) {
  constexpr std::uint64_t kPrime = 0x100000001B3;
  std::uint64_t digest = 0xCBF29CE484222325;
  for (const std::string_view text : texts) {
    for (const unsigned char byte : text) digest = (digest ^ byte) * kPrime;
    digest = (digest ^ 0x100) * kPrime;  // no byte, so it parts the texts
  }
  return digest;
}

}  // namespace fenceline

#include "runner/litmus/arena.h"

#include <gmock/gmock.h>

namespace fenceline::runner::arena_test {

TEST(Arena, FillsOnlyThePiecesThatMayHoldSomethingElse) {
  const auto device = open_device({Backend::Sim});
  Arena arena(*device, 4 * 4096);
  const auto first_words = [&] {
    std::vector<std::uint32_t> words(4);
    for (std::size_t piece = 0; piece < words.size(); ++piece) {
      device->download(std::as_writable_bytes(std::span(&words[piece], 1)),
                       arena.address() + piece * arena.piece_bytes());
    }
    return words;
  };
  arena.fill(arena.address(), arena.bytes(), 1);
  device->fill(arena.address(), 9, arena.bytes() / 4);
  arena.forget(arena.address() + 2 * arena.piece_bytes() - 1, 2);
  arena.fill(arena.address(), arena.bytes(), 1);
  EXPECT_THAT(first_words(), ::testing::ElementsAre(9, 1, 1, 9));
  arena.fill(arena.address() + 2 * arena.piece_bytes(), 2 * arena.piece_bytes(), 2);
  EXPECT_THAT(first_words(), ::testing::ElementsAre(9, 1, 2, 2));
}

}  // namespace fenceline::runner::arena_test

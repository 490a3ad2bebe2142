#include "support/files.h"

#include <gtest/gtest.h>

#include "support/error.h"

namespace fenceline {

TEST(Files, EverySavedFormReadsAlike) {
  using namespace std::string_literals;
  for (const std::string& saved :
       {"a\nb"s, "a\r\nb"s, "a\rb"s, "\xEF\xBB\xBF\x61\nb"s, "\xFF\xFE\x61\0\r\0\n\0b\0"s, "\xFE\xFF\0a\0\n\0b"s}) {
    EXPECT_EQ(normalize_text(saved), "a\nb");
  }
}

TEST(Files, RefusesAFileOverTheLimit) {
  const TemporaryFolder folder;
  write_file(folder.path() / "deep/file", "12345");
  EXPECT_EQ(read_bytes(folder.path() / "deep/file", 5), "12345");
  EXPECT_THROW(read_bytes(folder.path() / "deep/file", 4), InputError);
}

TEST(Files, WritingThroughALinkKeepsTheLink) {
  const TemporaryFolder folder;
  write_file(folder.path() / "real", "old");
  std::filesystem::create_symlink("real", folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_bytes(folder.path() / "real", 9), "new");
}

}  // namespace fenceline

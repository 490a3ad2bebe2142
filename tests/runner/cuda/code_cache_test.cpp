#include "runner/cuda/code_cache.h"

#include <gtest/gtest.h>

#include "support/files.h"

namespace fenceline::runner::cuda::code_cache_test {

class CodeCache : public ::testing::Test {
 protected:
  // Each compilation gives other code.
  std::string code_for(const char* maker, const char* ptx) {
    return cached_code(path_, maker, ptx, [&] { return std::to_string(++compilations_); });
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "cache";
  int compilations_ = 0;
};

TEST_F(CodeCache, KeepsCompilersAndTextsApart) {
  const std::string first = code_for("one", "a");
  EXPECT_NE(code_for("two", "a"), first);
  EXPECT_NE(code_for("one", "b"), first);
  EXPECT_EQ(code_for("one", "a"), first);
}

TEST_F(CodeCache, ReplacesADamagedFile) {
  const std::string first = code_for("one", "a");
  const std::filesystem::path file = *std::filesystem::directory_iterator(path_);
  std::string bytes = read_bytes(file, 1000);
  bytes.back() ^= 1;
  write_file(file, bytes);
  const std::string second = code_for("one", "a");
  EXPECT_NE(second, first);
  EXPECT_EQ(code_for("one", "a"), second);
}

TEST_F(CodeCache, CompilesEachTimeWithNoFolderToWriteIn) {
  write_file(path_, "a file is in the way");
  EXPECT_NE(code_for("one", "a"), code_for("one", "a"));
  path_.clear();
  EXPECT_NE(code_for("one", "a"), code_for("one", "a"));
}

}  // namespace fenceline::runner::cuda::code_cache_test

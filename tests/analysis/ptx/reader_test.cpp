#include "analysis/ptx/reader.h"

#include <gmock/gmock.h>

#include "support/files.h"
#include "tests/analysis/interpreter/trial.h"

namespace fenceline::ptx {
namespace {

using interpreter::testing::kernel_around;
using ::testing::HasSubstr;

// From reading, or else from decoding.
std::string refusal_of(const std::string& text) {
  try {
    const Module module = read_module(normalize_text(text), "k.ptx");
    interpreter::Memory memory;
    interpreter::link(module, module.kernel(""), interpreter::load_variables(module, memory));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(PtxReader, MalformedTextHasAPlaceAndACause) {
  const std::initializer_list<std::pair<const char*, const char*>> cases{
      {"add.u32 %r0, %r1, %r99;", "k.ptx:5:19: '%r99'"},
      {"bra nowhere;", "k.ptx:5:5: 'nowhere'"},
      {"add.u32 %r0, %r1;", "k.ptx:5:1: add.u32 takes 3 operands, not 2"},
      {"add.u32 %r0, %r1, 1 ret;", "k.ptx:5:21: expected ';', not 'ret'"},
      {"add.u32 1, %r1, 1;", "k.ptx:5:1: add.u32 must put its result in a register"},
      {"ld.global.v2.u32 {%r0}, [%out];", "k.ptx:5:1: ld.global.v2.u32 needs 2 register(s)"},
      {"ld.acquire.u32 %r0, [%out];", "k.ptx:5:1: ld.acquire.u32 lacks a scope"},
      {"cp.async.ca.shared.global [%s], [%out], 5;", "copies 4, 8 or 16 bytes"},
      {"mov.u64 %d0, 99999999999999999999;", "k.ptx:5:14: '99999999999999999999' is not a number"},
      {"a: a: ret;", "k.ptx:5:4: the label 'a' is already on line 5"},
      {"\x1B[1mret;", "k.ptx:5:1: a terminal's colour code"},
      {"/* ret;", "k.ptx:5:1: this comment is never closed"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(refusal_of(kernel_around(body)), HasSubstr(message));
  EXPECT_THAT(refusal_of("\177ELF"), HasSubstr("not a cubin"));
  EXPECT_THAT(refusal_of(kernel_around(std::string(100'000, '{'))), HasSubstr("nested too deeply"));
}

TEST(PtxReader, AKernelCutShortAnywhereIsRefused) {
  const std::string text = read_text("tests/data/interpreter/triton_matmul_tma.ptx", 1 << 20);
  ASSERT_EQ(refusal_of(text), "");
  for (std::size_t length = 0; length < text.rfind("ret;"); length += 131) {
    EXPECT_THAT(refusal_of(text.substr(0, length)), ::testing::StartsWith("k.ptx:")) << length;
  }
}

TEST(PtxReader, AFileSavedOnWindowsReadsTheSame) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : kernel_around("\n  add.u32 %r0;")) saved += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_THAT(refusal_of(saved), HasSubstr("k.ptx:6:3: add.u32 takes 3 operands"));
}

TEST(PtxReader, SourceLinesFollowInlining) {
  const Module module = read_module(kernel_around(".loc 1 20 3\n.loc 2 7 1, function_name f, inlined_at 1 20 3\nret;") +
                                        ".file 1 \"k.cu\"\n.file 2 \"wrap.cuh\"\n",
                                    "k.ptx");
  EXPECT_THAT(module.source_chain(module.kernel("").instructions.back()),
              ::testing::ElementsAre(SourcePosition{"wrap.cuh", 7, 1}, SourcePosition{"k.cu", 20, 3}));
}

TEST(PtxReader, SourceLinesFollowTheCallsInTritonsComments) {
  const auto chain_of = [](const std::string& comment) {
    const Module module = read_module(kernel_around(".loc 2 263 15 // " + comment + "\nret;") +
                                          ".file 1 \"/my/soft max.py\"\n.file 2 \"/triton/language/standard.py\"\n",
                                      "k.ptx");
    return module.source_chain(module.kernel("").instructions.back());
  };
  const SourcePosition own{"/triton/language/standard.py", 263, 15};
  EXPECT_THAT(
      chain_of("standard.py:263:15 @[ standard.py:293:36 @[ soft max.py:70:79 ] ]"),
      ::testing::ElementsAre(own, SourcePosition{own.file, 293, 36}, SourcePosition{"/my/soft max.py", 70, 79}));
  for (const char* other : {"standard.py:263:15", "see @[ the notes ]", "a.py:1:1 @[ unknown.py:2:3 ]", "@[ :: @[ "})
    EXPECT_THAT(chain_of(other), ::testing::ElementsAre(own)) << other;
}

TEST(PtxReader, KernelsAreFoundByTheirPlainNames) {
  const Module module = read_module(".version 8.0 .entry _ZN2ns3addIiEEvPi() {} .entry copy() {}", "k.ptx");
  EXPECT_EQ(module.kernel("add").name, "_ZN2ns3addIiEEvPi");
  EXPECT_THAT([&] { module.kernel(""); }, ::testing::ThrowsMessage<InputError>(HasSubstr("give --kernel one of")));
}

TEST(PtxReader, InitializersAndInnerScopesGiveTheRightValues) {
  interpreter::testing::Trial trial(
      kernel_around("ld.global.u64 %d0, [second]; ld.u32 %r0, [%d0]; { .reg .b32 %r0; l: mov.u32 %r0, 1; } { l: "
                    "add.u32 %r0, %r0, 010 + (1 << 4); } st.global.u32 [%out], %r0;",
                    ".global .u32 table[2][2] = {{1, 2}, {300}}; .global .u64 second = generic(table) + 8;"),
      interpreter::testing::block_of(1));
  EXPECT_EQ(trial.read(1)[0], 324);
}

}  // namespace
}  // namespace fenceline::ptx

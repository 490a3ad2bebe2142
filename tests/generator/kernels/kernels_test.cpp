#include <gmock/gmock.h>

#include <set>

#include "generator/kernels/grammar.h"
#include "generator/kernels/text.h"
#include "support/error.h"
#include "support/text.h"
#include "support/unsupported.h"

namespace fenceline::kernels::kernels_test {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<Kernel> sample(std::size_t count, const Scope& scope = {}) {
  Random random(1);
  std::set<std::string> names;
  std::vector<Kernel> all;
  while (all.size() < count) {
    Kernel kernel = draw_kernel(random, scope);
    if (names.insert(kernel.name).second) all.push_back(std::move(kernel));
  }
  return all;
}

// The opcodes that order or move data, with no operands, so that sizes and mappings make no difference.
std::string synchronization_in(const std::string& ptx) {
  std::string sequence;
  for (const std::string_view line : split(ptx, '\n')) {
    const std::string_view opcode = trim(line).substr(0, trim(line).find_first_of(" ;"));
    for (const char* word : {"bar", "cp.async", "fence", "atom", "wgmma", "acquire", "release", "relaxed"}) {
      if (contains(opcode, word)) sequence += std::string(opcode) + " ";
    }
  }
  return sequence;
}

TEST(KernelGrammar, MostKernelsHaveASequenceOfSynchronizationOfTheirOwn) {
  std::set<std::string> sequences;
  std::set<std::string> faults;
  int right = 0;
  for (const Kernel& kernel : sample(1000)) {
    sequences.insert(synchronization_in(text_of(code_of(kernel), Language::Ptx)));
    faults.insert(kernel.fault);
    right += kernel.fault.empty() ? 1 : 0;
  }
  EXPECT_GE(sequences.size(), 900);
  EXPECT_GE(faults.size(), 20);
  EXPECT_NEAR(right, 500, 100);
}

TEST(KernelGrammar, ANameRebuildsItsKernel) {
  for (const Kernel& kernel : sample(200))
    EXPECT_EQ(text_of(code_of(kernel_named(kernel.name)), Language::Ptx), text_of(code_of(kernel), Language::Ptx));
}

TEST(KernelGrammar, ABadNameIsToldWhatCouldFollow) {
  EXPECT_THAT([] { kernel_named("Kernel+groups.s2.late"); }, ThrowsMessage<InputError>(HasSubstr(".one-barrier")));
  // A thread that reads its own copy needs no barrier, and one fault is the most.
  EXPECT_THROW(kernel_named("Kernel+groups.late-wait"), InputError);
  EXPECT_EQ(kernel_named("Kernel+groups.rotated.late-wait").fault, "late-wait");
  EXPECT_THROW(kernel_named("Kernel+groups.no-commit+groups.no-commit"), InputError);
}

TEST(KernelGrammar, KeepsToWhatTheTargetHas) {
  for (const Kernel& kernel : sample(100, {.has_faults = false, .sm = 80})) {
    EXPECT_EQ(architecture_of(code_of(kernel)), "sm_80") << kernel.name;
    EXPECT_EQ(kernel.fault, "");
  }
  for (const Kernel& kernel : sample(100, {.is_portable = true}))
    EXPECT_THAT(text_of(code_of(kernel), Language::Hip), ::testing::Not(HasSubstr("asm"))) << kernel.name;
  EXPECT_THROW(text_of(code_of(kernel_named("Kernel+bulk")), Language::Hip), Unsupported);
}

TEST(KernelGrammar, ShrinkingDropsThePartsAndWordsThatDoNotMatter) {
  const auto waits_late = [](const std::string& name) { return kernel_named(name).fault == "late-wait"; };
  EXPECT_EQ(
      shrink_name("Kernel+t96+g2+r2+flag.reread+groups.s3.long.x2.rotated.b8.named.late-wait+bulk.ring", waits_late),
      "Kernel+groups.rotated.late-wait");
}

TEST(KernelText, BracketsOnlyWhatNeedsIt) {
  const Value k = variable("k");
  const Code code{.entry = "k", .body = {let("a", (k + 1) * 2 - (k - 3) + k * 1 % 4), let("b", (k ^ k / 8) + 0)}};
  EXPECT_THAT(cpp_of(code, Language::Cuda),
              HasSubstr("a = (k + 1) * 2 - (k - 3) + k % 4;\n  const int b = k ^ (k / 8);"));
}

}  // namespace fenceline::kernels::kernels_test

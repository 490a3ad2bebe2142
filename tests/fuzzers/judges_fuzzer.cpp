// Mutates whole programs, guided by the coverage of the model and the checker, and stops when the judges disagree.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "generator/kernels/grammar.h"
#include "generator/mutate.h"
#include "litmus/library.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "workflows/fuzz/hearing.h"
#include "workflows/fuzz/subject.h"

namespace {

using namespace fenceline;

std::optional<litmus::Test> test_in(std::string_view text) try {
  return litmus::parse(text);
} catch (const InputError&) {
  return std::nullopt;
}

std::string mutated(std::string_view text, Random& random) {
  if (text.starts_with(kernels::kKernelNameStart)) return kernels::mutate_name(std::string(text), random);
  const litmus::Test parent = test_in(text).value_or(random.pick(litmus::built_in_tests()));
  return litmus::print(workflows::fuzz::as_program(generator::mutate(parent, random)));
}

// A text is a litmus test, or the name of a kernel.
std::optional<workflows::fuzz::Hearing> hearing_of(std::string_view text) {
  static const workflows::fuzz::Judges judges = workflows::fuzz::software_judges();
  static const workflows::fuzz::KernelJudges kernel_judges = workflows::fuzz::software_kernel_judges();
  if (text.starts_with(kernels::kKernelNameStart)) return hear(kernels::kernel_named(text), kernel_judges);
  const std::optional<litmus::Test> test = test_in(text);
  return test ? std::optional(hear(*test, judges)) : std::nullopt;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Random random(seed);
  const std::string text = mutated({reinterpret_cast<const char*>(data), size}, random);
  if (text.size() > most) return size;
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::optional<workflows::fuzz::Hearing> hearing = hearing_of({reinterpret_cast<const char*>(data), size});
  if (!hearing) return -1;
  if (const auto& disagreement = hearing->disagreement) {
    std::fprintf(stderr, "%s: %s\n", disagreement->kind.c_str(), disagreement->detail.c_str());
    std::abort();
  }
  return 0;
}

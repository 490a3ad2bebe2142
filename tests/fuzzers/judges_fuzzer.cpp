// Mutates whole programs, guided by the coverage of the model and the checker, and stops when the judges disagree.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "generator/mutate.h"
#include "litmus/library.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "workflows/fuzz/hearing.h"
#include "workflows/fuzz/pool.h"

namespace {

using namespace fenceline;

std::optional<litmus::Test> test_in(const std::uint8_t* data, std::size_t size) try {
  return litmus::parse({reinterpret_cast<const char*>(data), size});
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Random random(seed);
  const litmus::Test parent = test_in(data, size).value_or(random.pick(litmus::built_in_tests()));
  const std::string text = litmus::print(workflows::fuzz::as_program(generator::mutate(parent, random)));
  if (text.size() > most) return size;
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const workflows::fuzz::Judges judges = workflows::fuzz::software_judges();
  const std::optional<litmus::Test> test = test_in(data, size);
  if (!test) return -1;
  if (const auto disagreement = workflows::fuzz::hear(*test, judges).disagreement) {
    std::fprintf(stderr, "%s: %s\n", disagreement->kind.c_str(), disagreement->detail.c_str());
    std::abort();
  }
  return 0;
}

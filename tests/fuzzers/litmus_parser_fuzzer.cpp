// Any bytes either are refused with an InputError, or give a test that prints, reads again and is the same.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "litmus/canonical.h"
#include "litmus/parser.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fenceline;
  litmus::Test test;
  try {
    test = litmus::parse(normalize_text({reinterpret_cast<const char*>(data), size}));
  } catch (const InputError&) {
    return 0;
  }
  const std::string text = litmus::print(test);
  const litmus::Test again = litmus::parse(text);
  if (litmus::print(again) != text || litmus::canonical_hash(again) != litmus::canonical_hash(test)) {
    std::fprintf(stderr, "the printed test reads back as another:\n%s\n%s", text.c_str(), litmus::print(again).c_str());
    std::abort();
  }
  return 0;
}

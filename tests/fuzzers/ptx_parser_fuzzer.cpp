// Any bytes either are refused with an InputError or give a module.
#include <cstdint>

#include "analysis/ptx/reader.h"
#include "support/error.h"
#include "support/files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fenceline;
  try {
    ptx::read_module(normalize_text({reinterpret_cast<const char*>(data), size}), "fuzz.ptx");
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

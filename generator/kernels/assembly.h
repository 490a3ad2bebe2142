// What the parts of a kernel share while its code is put together.
#pragma once

#include <string>

#include "generator/kernels/kernel.h"

namespace fenceline::kernels {

class Assembly {
 public:
  explicit Assembly(const Kernel& kernel);

  // Of an array of this part's own.
  std::string add_shared(const std::string& stem, int length);
  std::string add_mbarriers(const std::string& stem, int length, int count);
  // The first of this many words of "in", "out", "mailbox", "flags" or "maps".
  int reserve(const std::string& array, int words);
  int reserve_barriers(int count) { return (last_barrier_ += count) - count + 1; }

  Code finish() &&;

  const Kernel& kernel;
  const int threads;
  const Value thread = variable("t");
  const Value block;
  const Value round;
  Statements setup;  // before the first barrier
  bool needs_proxy_fence = false;

 private:
  std::string add_array(const std::string& stem, Array::Kind kind, int length);

  std::vector<Array> arrays_;
  int part_ = 0;
  int last_barrier_ = 0;
};

Statement code_of(const Stream& stream, Assembly& assembly);
Statement code_of(const Exchange& exchange, Assembly& assembly);

}  // namespace fenceline::kernels

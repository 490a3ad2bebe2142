// A module's PTX, read only when a launch needs to know what can steer it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/recording/calls.h"
#include "runner/capture/recorder/allocations.h"

namespace fenceline::runner::capture {

struct Steering {
  std::vector<recording::Address> pointers;  // to memory whose contents can change the verdict
  bool is_indirect = false;                  // so can what pointers in that memory lead to
};

class LoadedModule {
 public:
  LoadedModule(std::optional<std::string> ptx, std::string library)
      : ptx(std::move(ptx)), library(std::move(library)) {}

  // Both are empty if the PTX is malformed, which the judge will report.
  Steering steering(const recording::Launch& launch, const Allocations& allocations);
  std::vector<std::string> variables();

  std::optional<std::string> ptx;
  std::string library;
  bool is_written = false;

 private:
  struct Code;
  Code& code();

  std::shared_ptr<Code> code_;
};

}  // namespace fenceline::runner::capture

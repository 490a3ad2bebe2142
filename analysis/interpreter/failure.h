// Why a simulated launch gave no result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/interpreter/run.h"

namespace fenceline::interpreter {

struct Failure {
  // All but the last would stop a GPU too.
  enum class Kind : std::uint8_t { InvalidAccess, Assertion, Hang, Other, NotFollowed };

  Kind kind = Kind::Other;
  std::string message;
};

std::optional<Failure> failure_of(const Program& program, const Outcome& outcome);

// "mma.sync on PTX line 12"
std::string describe_op(const Program& program, std::uint32_t op);

}  // namespace fenceline::interpreter

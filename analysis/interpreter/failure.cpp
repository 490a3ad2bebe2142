#include "analysis/interpreter/failure.h"

#include <fmt/core.h>

#include "analysis/interpreter/ops/externals.h"

namespace fenceline::interpreter {

std::string describe_op(const Program& program, std::uint32_t op) {
  const ptx::Instruction* instruction = program.instruction_of(op);
  return fmt::format("{} on PTX line {}", instruction != nullptr ? instruction->opcode : "ret",
                     program.position_of(op).line);
}

std::optional<Failure> failure_of(const Program& program, const Outcome& outcome) {
  using enum Failure::Kind;
  for (const Fault& fault : outcome.faults) {
    if (!fault.stopped_threads && (!outcome.is_stuck || &fault != &outcome.faults.back())) continue;
    const Failure::Kind kind = fault.kind == Fault::Kind::InvalidAccess ? InvalidAccess
                               : fault.stopped_threads                  ? Other
                                                                        : Hang;
    return Failure{kind, fmt::format("{} {}", describe_op(program, fault.actor.op), fault.detail)};
  }
  if (outcome.is_stuck) return Failure{Hang, "the kernel never ends"};
  if (outcome.halts.empty()) return std::nullopt;
  const Halt& halt = outcome.halts.front();
  if (halt.cause != Halt::Cause::Trap) return Failure{NotFollowed, halt.message};
  return Failure{halt.message == kFailedAssertion ? Assertion : Other, halt.message};
}

}  // namespace fenceline::interpreter

// Carries out one host column on the calling thread.
#pragma once

#include <map>
#include <vector>

#include "runner/host/stage.h"

namespace fenceline::runner::host {

class HostThread {
 public:
  HostThread(Stage& stage, int thread);

  // False if it gave up: a spin reached its bound, or a call was made on memory that was not allocated.
  bool run();
  litmus::Value register_value(int number) const;

 private:
  litmus::Value value_of(const litmus::Operand& operand) const;
  void access(const litmus::Instruction& instruction);
  void compute(const litmus::Instruction& instruction);

  Stage& stage_;
  int thread_;
  const litmus::Thread& column_;
  std::vector<int> targets_;  // by instruction, for branches
  std::map<int, litmus::Value> registers_;
};

}  // namespace fenceline::runner::host

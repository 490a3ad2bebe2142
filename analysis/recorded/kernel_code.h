// The modules of a recorded process, each read when a kernel of it is first launched.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/interpreter/influence.h"
#include "analysis/recording/calls.h"

namespace fenceline::recorded {

struct KernelCode {
  std::string name;     // mangled
  std::string library;  // may be empty
  recording::Blob ptx;
  std::string flaw;                           // why its PTX cannot be used, if there is any
  std::shared_ptr<const ptx::Module> module;  // null if it cannot be checked
  interpreter::Program program;
  std::vector<std::string> variables;  // those of the module that it names
  bool polls = false;                  // a strong read of global memory may keep a thread in a loop
  bool waits_for_grid = true;          // so it ends after its prerequisite
  bool holds_back_dependents = true;   // until it has waited

  const interpreter::Influence& influence(const interpreter::ParameterPointers& pointers);

 private:
  std::map<interpreter::ParameterPointers, interpreter::Influence> influences_;
};

class KernelCodes {
 public:
  explicit KernelCodes(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void add(const recording::Module& module) { modules_[module.module] = module; }
  // It does not move. One that is not `wanted` is left unread.
  KernelCode& of(const recording::Launch& launch, bool is_wanted);

 private:
  void read(KernelCode& code);

  std::filesystem::path folder_;
  std::map<recording::Handle, recording::Module> modules_;
  std::map<recording::Blob, std::shared_ptr<const ptx::Module>> read_;
  std::map<std::pair<std::string, std::string>, KernelCode> kernels_;  // by PTX or else library, and name
};

}  // namespace fenceline::recorded

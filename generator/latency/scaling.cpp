#include "generator/latency/scaling.h"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "support/error.h"

namespace fenceline::harness {
namespace {

int register_named(const std::string& name) {
  int number = litmus::kNone;
  const char* end = name.data() + name.size();
  if (name.size() < 2 || (name.front() != 'r' && name.front() != 'R')) return litmus::kNone;
  return std::from_chars(name.data() + 1, end, number).ptr == end ? number : litmus::kNone;
}

}  // namespace

std::optional<litmus::Value> scale_of(const litmus::Test& test, const std::string& key) {
  const auto line = test.info.find(key);
  if (line == test.info.end()) return std::nullopt;
  std::set<litmus::Value> values;
  for (const litmus::Thread& thread : test.threads) {
    const auto initial = thread.initial_registers.find(register_named(line->second));
    if (initial != thread.initial_registers.end()) values.insert(initial->second);
  }
  if (values.size() != 1 || *values.begin() < 1) {
    throw InputError({test.file.empty() ? test.name : test.file},
                     fmt::format("{0}={1} must name a register that starts at one positive value in every thread that "
                                 "sets it, as in `{0}=r8` with `P0:r8=2; P1:r8=2;`",
                                 key, line->second));
  }
  return *values.begin();
}

litmus::Test scaled(litmus::Test test, const std::string& key, litmus::Value value) {
  if (!scale_of(test, key)) return test;
  const int number = register_named(test.info.at(key));
  for (litmus::Thread& thread : test.threads) {
    if (thread.initial_registers.contains(number)) thread.initial_registers[number] = value;
  }
  return test;
}

}  // namespace fenceline::harness

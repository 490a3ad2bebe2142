// The two failures that reach the user as an exit status of their own.
#pragma once

#include <stdexcept>
#include <string>

namespace fenceline {

// Lines and columns count from 1; 0 means "not known" and is not printed.
struct SourcePosition {
  std::string file;
  int line = 0;
  int column = 0;

  bool operator==(const SourcePosition&) const = default;
};

std::string to_string(const SourcePosition& position);

// Bad input or usage (exit status 2). The message gives the cause, then the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const SourcePosition& position, const std::string& message);
};

// No verdict is possible here (exit status 3): a device, library or compiler is missing.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fenceline

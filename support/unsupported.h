#pragma once

#include <stdexcept>

namespace fenceline {

// A valid test that cannot be expressed in PTX, or run on this machine. It is skipped, and the message says why.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fenceline

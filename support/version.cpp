#include "support/version.h"

namespace fenceline {

std::string_view version() {
  return
#include "version.inc"
      ;
}

}  // namespace fenceline

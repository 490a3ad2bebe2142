// What has to go wrong for a test's sought outcome to show, and settings that are written in terms of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/hardware/hiding.h"
#include "generator/harness/layout.h"

namespace fenceline::runner {

struct Aim {
  enum class Kind {
    StaleLoad,
    LateLoad,
    LateStore,
    LateCopy,    // or any other asynchronous operation
    SplitStore,  // some threads see it before others
  };

  Kind kind = Kind::LateStore;
  int thread = 0;
  int location = litmus::kNone;
};

// The likeliest to succeed first. Where the machine code leaves no way open, or was not read, every way is tried.
std::vector<Aim> aims_of(const litmus::Test& test, const hardware::Hiding& hiding);

// A guess at the thread of the first aim, for when there is no machine code yet.
int likeliest_late_thread(const litmus::Test& test);

// That its first access comes late.
std::vector<Aim> aims_at_each_thread(const litmus::Test& test);

// A pattern is a list of settings in which `P@2` is the second thread after the aim's, in a ring, and `P*` is every
// thread; `@.` is the aim's location and `*.` every one; and the value `@` is the aim's thread. `same_sm=@1` pairs the
// next block with the aim's.
std::string settings_from(std::string_view pattern, const Aim& aim, const litmus::Test& test,
                          const harness::Layout& layout);

}  // namespace fenceline::runner

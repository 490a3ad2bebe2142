// Protects the pages that hold watched bytes. For one thread at a time.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runner/capture/recorder/ranges.h"

namespace fenceline::runner::capture {

class PageGuard {
 public:
  // Writes to `used` and reads of `written` will fault.
  void watch(Ranges used, Ranges written);
  void watch_also(Range bytes, bool is_written);
  // The part of the access that is watched.
  Ranges watched_part(const recording::HostAccess& access) const;

  // Pages stay open, whatever is watched, until each who opened them has closed its own.
  void open(std::uint32_t opener, Range bytes);
  void close(std::uint32_t opener);

  bool is_protected(recording::Address address) const { return boost::icl::contains(unwritable_, address); }
  // How often the protection has changed.
  std::uint64_t changes() const { return changes_; }

 private:
  void apply(const Range& pages);

  Ranges used_;
  Ranges written_;
  std::multimap<std::uint32_t, Range> opened_;
  Ranges unwritable_;
  Ranges unreadable_;  // a part of those
  std::uint64_t changes_ = 0;
};

}  // namespace fenceline::runner::capture

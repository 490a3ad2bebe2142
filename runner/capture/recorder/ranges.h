#pragma once

#include <boost/icl/interval_set.hpp>
#include <boost/icl/right_open_interval.hpp>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

using Range = boost::icl::right_open_interval<recording::Address>;
using Ranges = boost::icl::interval_set<recording::Address, std::less, Range>;

// Boost's operator& copies the whole set first.
inline Ranges part_within(const Ranges& ranges, const Range& window) {
  Ranges part;
  boost::icl::add_intersection(part, ranges, window);
  return part;
}

}  // namespace fenceline::runner::capture

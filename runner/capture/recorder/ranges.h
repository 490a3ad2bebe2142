#pragma once

#include <boost/icl/interval_set.hpp>
#include <boost/icl/right_open_interval.hpp>

#include "analysis/recording/calls.h"

namespace fenceline::runner::capture {

using Range = boost::icl::right_open_interval<recording::Address>;
using Ranges = boost::icl::interval_set<recording::Address, std::less, Range>;

}  // namespace fenceline::runner::capture

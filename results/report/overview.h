// What the page says above and below its table of tests.
#pragma once

#include "results/report/survey.h"

namespace fenceline::results {

// The last night: its name, what it lacks, and its changes from the nights before, as `diff` has them.
Record last_night_record(const Store& store, const Selector& selector, const Selection& selection);

// For each GPU, of the tests that allow their sought outcome: how many showed it, are hidden by each rule, or are open.
Record sightings_record(const Store& store, const Survey& survey);

// Each reason for which tests were skipped, commonest first, with its count of tests and a few of their names.
Record skipped_record(const Store& store, const Survey& survey);

}  // namespace fenceline::results

#pragma once

#include <thresher/jobs/events/job.hpp>

namespace thresher::cli {

/// Prints the pairs of the dilepton analysis, or else the cut flow, the histograms and the tables.
void print_events_summary(jobs::EventsOptions const& options, jobs::EventsReport const& report);

}  // namespace thresher::cli

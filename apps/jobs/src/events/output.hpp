#pragma once

// These functions turn the Results of an analysis into its report and its file.

#include "events/setup.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Fills all of a report but the part that the driver gives.
EventsReport report_of(analysis::Compiled const& compiled, Totals const& totals);

/// Starts the HDF5 file. It keeps a reference to the setup.
std::unique_ptr<Sink> open_events_file(EventsOptions const& options, EventsSetup const& setup);

}  // namespace thresher::jobs

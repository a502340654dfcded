#pragma once

#include <thresher/jobs/events/job.hpp>
#include <thresher/options/common.hpp>

namespace thresher::options {

/// The options that only the dilepton analysis takes are in a group of this name.
inline constexpr char const* dilepton_group = "Options of the dilepton analysis";

/// Declares all options of the events job but its inputs and its output.
void add_events_options(CLI::App& command, jobs::EventsOptions& options);

}  // namespace thresher::options

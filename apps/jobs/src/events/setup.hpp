#pragma once

#include <thresher/analysis/definition.hpp>
#include <thresher/io/events/dataset.hpp>
#include <thresher/jobs/events/job.hpp>

namespace thresher::jobs {

/// Returns the analysis that the options ask for. It reads no input.
analysis::Definition define_analysis(EventsOptions const& options);

/// Returns the skim for `options.keep`.
analysis::Definition define_conversion(EventsOptions const& options);

/// Holds an analysis that is compiled for its inputs and checked against each of them. No event has been analysed.
class EventsSetup {
 public:
  /// Checks the options too.
  explicit EventsSetup(EventsOptions const& options) : EventsSetup(options, define_analysis(options)) {}

  io::events::Dataset dataset;
  analysis::Compiled compiled;
  /// These events are the work of all ranks together.
  Range range;

 private:
  EventsSetup(EventsOptions const& options, analysis::Definition const& definition);
};

}  // namespace thresher::jobs

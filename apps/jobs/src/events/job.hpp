#pragma once

#include <thresher/analysis/definition.hpp>
#include <thresher/io/events/dataset.hpp>
#include <thresher/jobs/driver.hpp>
#include <thresher/jobs/events/job.hpp>

namespace thresher::jobs {

/// Returns the analysis that the options ask for. It reads no input.
analysis::Definition define_analysis(EventsOptions const& options);

/// Returns the skim for `options.keep`.
analysis::Definition define_conversion(EventsOptions const& options);

/// Runs any analysis of events under the driver.
class EventsJob : public Job {
 public:
  /// Checks the options, compiles the analysis for the inputs, and checks it against each. It analyses no event.
  explicit EventsJob(EventsOptions const& options);

  io::events::Dataset const& dataset() const { return dataset_; }
  analysis::Compiled const& compiled() const { return compiled_; }

  Range work() const override { return range_; }
  std::unique_ptr<Sink> open_sink() override;
  void run(Range part, Pass const& pass, Emit const& emit) override;
  Tolerance tolerance(std::string const& name) const override;
  Difference compare_sums(std::string const& name, std::span<std::int64_t const> first,
                          std::span<std::int64_t const> second) const override;

 private:
  EventsOptions options_;
  analysis::Definition definition_;
  io::events::Dataset dataset_;
  analysis::Compiled compiled_;
  Range range_;
};

/// Fills all of a report but the part that the driver gives.
EventsReport report_of(analysis::Compiled const& compiled, Totals const& totals);

}  // namespace thresher::jobs

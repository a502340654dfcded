#pragma once

#include "events/setup.hpp"

#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Runs any analysis of events under the driver.
class EventsJob : public Job {
 public:
  /// Keeps a reference to `options`.
  explicit EventsJob(EventsOptions const& options) : options_(options), setup_(options) {}

  analysis::Compiled const& compiled() const { return setup_.compiled; }

  Range work() const override { return setup_.range; }
  std::unique_ptr<Sink> open_sink() override;
  void run(Range part, Pass const& pass, Emit const& emit) override;
  Tolerance tolerance(std::string const& name) const override;
  Difference compare_sums(std::string const& name, std::span<std::int64_t const> first,
                          std::span<std::int64_t const> second) const override;

 private:
  EventsOptions const& options_;
  EventsSetup setup_;
};

/// Fills all of a report but the part that the driver gives.
EventsReport report_of(analysis::Compiled const& compiled, Totals const& totals);

}  // namespace thresher::jobs

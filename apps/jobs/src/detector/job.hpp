#pragma once

#include "detector/input.hpp"

namespace thresher::jobs {

/// Is the base of the jobs around the finder. Their output has each column under its name, and their counts as
/// attributes.
class DetectorJob : public Job {
 public:
  /// Names the sum that holds the underflow, the bins and the overflow of the job's histogram.
  static constexpr char const* histogram_sum = "histogram";

  DetectorJob(DetectorOptions const& options, DetectorInput::Need need, Callbacks const& callbacks)
      : input(options, need, callbacks) {}

  /// The first rank does it all, since the stages add up over all inputs.
  Range work() const final { return {0, 1}; }
  std::unique_ptr<Sink> open_sink() override;
  void run(Range part, Pass const& pass, Emit const& emit) final {
    if (input.setup) input.setup->files = input.files;  // The file that shows the run must not replace any of them.
    if (part.size() > 0) compute(pass, emit);
  }

  /// Writes what the output has beyond its columns and counts.
  virtual void describe(ResultFile& /*file*/) const {}
  /// Returns the job's own part of its report.
  DetectorReport report(Totals const& totals) const;

  DetectorInput input;

 protected:
  /// Emits columns that are named by their paths. One that ends in "sizes" is stored as "offsets".
  virtual void compute(Pass const& pass, Emit const& emit) = 0;

  std::string histogram_name_;
  std::optional<jagged::Bins> axis_;
  /// These go beside the counts, and are not verified.
  std::map<std::string, double> figures_;
};

/// Returns the columns with `prefix` before their names.
Columns with_prefix(std::string const& prefix, Columns const& columns);

/// Runs the job that `open` makes.
DetectorReport drive_detector_job(ClustersOptions const& options, Callbacks const& callbacks,
                                  std::function<std::unique_ptr<DetectorJob>()> const& open);

/// Checks the options, and runs a job of that class.
template <class Own, class Options>
DetectorReport run_as(Options const& options, Callbacks const& callbacks) {
  check_usage(options);
  return drive_detector_job(options.common, callbacks, [&] { return std::make_unique<Own>(options, callbacks); });
}

}  // namespace thresher::jobs

#include "detector/job.hpp"

namespace thresher::jobs {
namespace {

/// Writes a DetectorJob's HDF5.
class DetectorSink : public Sink {
 public:
  /// Keeps a reference to `job`.
  explicit DetectorSink(DetectorJob const& job)
      : job_(job), file_(job.input.options.output, name_of(job.input.options.execution.backend), job.input.files) {}

  void take(Columns const& columns) override {
    for (auto const& [name, column] : columns) {
      name.ends_with("/sizes") ? file_.append_offsets(name.substr(0, name.rfind('/')) + "/offsets", column)
                               : file_.append(name, column);
    }
  }

  void finish(Totals const& totals) override {
    io::hdf5::Writer& writer = file_.writer();
    writer.finish_appending();
    DetectorReport const report = job_.report(totals);
    if (report.axis) file_.histogram(report.histogram_name, {{*report.axis}}, report.histogram);
    for (auto const& [name, value] : report.figures)
      totals.sums.contains(name) ? writer.attribute("/", name.c_str(), totals.count(name))
                                 : writer.attribute("/", name.c_str(), value);
    if (auto const& region = job_.input.region; region.rows() > 0)
      writer.integers_attribute("/", "roi", region.edges());
    job_.describe(file_);
    file_.close();
  }

  void commit() override { file_.commit(); }

 private:
  DetectorJob const& job_;
  ResultFile file_;
};

}  // namespace

std::unique_ptr<Sink> DetectorJob::open_sink() { return std::make_unique<DetectorSink>(*this); }

DetectorReport DetectorJob::report(Totals const& totals) const {
  DetectorReport report{{}, figures_};
  for (auto const& [name, values] : totals.sums) {
    if (name == histogram_sum) {
      report.histogram_name = histogram_name_;
      report.axis = axis_;
      report.histogram = histogram_of(std::span(values).subspan(1, values.size() - 2), values.front(), values.back());
    } else if (name != "bytes") {
      report.figures[name] = static_cast<double>(values.front());
    }
  }
  return report;
}

Columns with_prefix(std::string const& prefix, Columns const& columns) {
  Columns named;
  for (auto const& [name, column] : columns) named[prefix + name] = column;
  return named;
}

DetectorReport drive_detector_job(ClustersOptions const& options, Callbacks const& callbacks,
                                  std::function<std::unique_ptr<DetectorJob>()> const& open) {
  std::unique_ptr<DetectorJob> job;
  auto const setup = [&] { return job && job->input.setup ? &*job->input.setup : nullptr; };
  Report const run = drive([&]() -> Job& { return *(job = open()); }, options.execution, options.output,
                           sparing_a_stream(callbacks, setup));
  DetectorReport report = job->report(run.totals);
  static_cast<Report&>(report) = run;
  return report;
}

}  // namespace thresher::jobs

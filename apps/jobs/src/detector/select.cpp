// This job passes the selected clusters on to a file of either format, or to memory.

#include "clusters/sinks.hpp"
#include "detector/job.hpp"

#include <thresher/jobs/memory_sink.hpp>

#include <cmath>

namespace thresher::jobs {
namespace {

/// This is the job of `thresher select`.
class SelectJob : public DetectorJob {
 public:
  /// With `memory`, the clusters go there.
  SelectJob(SelectOptions const& options, Callbacks const& callbacks, Columns* memory = nullptr)
      : DetectorJob(options, DetectorInput::Need::clusters, callbacks),
        memory_(memory),
        writes_hdf5_(memory == nullptr && !writes_clust(input.options)) {
    if (!writes_hdf5_) return;
    auto applied = input.applied_gain();
    gain_ = applied ? std::move(*applied) : std::vector<double>(input.region.rows() * input.region.cols(), NAN);
  }

  std::unique_ptr<Sink> open_sink() override {
    if (memory_ != nullptr) {
      auto sink = std::make_unique<MemorySink>(*memory_);
      // A check must see every column.
      if (!input.options.execution.verify) room_ = std::bind_front(&MemorySink::extend, sink.get());
      return sink;
    }
    return writes_hdf5_ ? DetectorJob::open_sink() : open_clust_sink(input.options.output, input.files, input.region);
  }

  /// A calibration from these clusters needs the gain that they have been divided by. A map of NaN says that
  /// there were several.
  void describe(ResultFile& file) const override {
    if (!gain_.empty()) file.writer().dataset("/maps/gain", gain_, {input.region.cols()});
  }

 private:
  void compute(Pass const& pass, Emit const& emit) override {
    auto const take = [&](Result const& batch) {
      emit({with_prefix(writes_hdf5_ ? "/clusters/" : "", batch.columns)});
    };
    emit({.totals = DetectorPass(input, pass, emit).read({.room = room_}, take)});
  }

  Columns* memory_;
  engine::Room room_;
  bool writes_hdf5_;
  std::vector<double> gain_;
};

}  // namespace

void check_usage(SelectOptions const& options) { check_cluster_input(options); }

DetectorReport run_job(SelectOptions const& options, Callbacks const& callbacks) {
  return run_as<SelectJob>(options, callbacks);
}

DetectorReport read_clusters(SelectOptions const& options, Columns& clusters, Callbacks const& callbacks) {
  check_usage(options);
  return drive_detector_job(options.common, callbacks,
                            [&] { return std::make_unique<SelectJob>(options, callbacks, &clusters); });
}

}  // namespace thresher::jobs

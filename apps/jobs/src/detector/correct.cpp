// This job writes frames without their pedestal and common mode.

#include "detector/job.hpp"

#include <limits>

namespace thresher::jobs {
namespace {

/// This is the job of `thresher correct`.
class CorrectJob : public DetectorJob {
 public:
  CorrectJob(CorrectOptions const& options, Callbacks const& callbacks)
      : DetectorJob(options, DetectorInput::Need::frames, callbacks) {}

  /// The frames are compared as numbers and not as bits, since each backend has its own NaN.
  Tolerance tolerance(std::string const& name) const override {
    return {.bound = name == frames_path ? std::numeric_limits<double>::min() : 0};
  }

  void describe(ResultFile& file) const override {
    file.writer().attribute(frames_path, "units", input.options.maps.has_gain() ? "keV" : "ADU");
    file.writer().attribute("/entry", "NX_class", "NXentry");
    file.writer().attribute("/entry/data", "NX_class", "NXdata");
    file.writer().attribute("/entry/data", "signal", "data");
  }

 private:
  static constexpr char const* frames_path = "/entry/data/data";

  void compute(Pass const& pass, Emit const& emit) override {
    DetectorPass inputs(input, pass, emit);
    auto const corrector =
        inputs.make(engine::CorrectionRecipe{input.setup.value().correction(inputs.pedestal().mean())});
    auto const take = [&](Result const& batch) {
      emit({{{frames_path, batch.columns.at("frames")},
             {"/entry/data/frame_number", batch.columns.at("frame_number")}}});
    };
    emit({.totals = inputs.read({.stages{corrector.get()}, .finds_clusters = false}, take)});
  }
};

}  // namespace

void check_usage(CorrectOptions const& options) { check_frame_input(options); }

DetectorReport run_job(CorrectOptions const& options, Callbacks const& callbacks) {
  return run_as<CorrectJob>(options, callbacks);
}

}  // namespace thresher::jobs

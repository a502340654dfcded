// This job corrects frames, and finds the clusters of any shape in them.

#include "clusters/sinks.hpp"
#include "detector/job.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thresher::jobs {
namespace {

/// This is the job of `thresher components`.
class ComponentsJob : public DetectorJob {
 public:
  ComponentsJob(ComponentsOptions const& options, Callbacks const& callbacks)
      : DetectorJob(options, DetectorInput::Need::frames, callbacks), options_(options) {
    histogram_name_ = "spectrum";
    axis_ = spectrum_of(input.options).axes.front();
  }

 private:
  void compute(Pass const& pass, Emit const& emit) override {
    DetectorPass inputs(input, pass, emit);
    Correction const correction = input.setup.value().correction(inputs.pedestal().mean());
    ComponentOptions thresholds{correction.rows, correction.cols, inputs.pedestal().noise(), options_.seed_sigma,
                                options_.join_sigma};
    for (std::size_t p = 0; p < thresholds.noise.size() && !correction.gain.empty(); ++p)
      thresholds.noise[p] /= std::abs(correction.gain[p]);
    auto const corrector = inputs.make(engine::CorrectionRecipe{correction});
    auto const finder = inputs.make(thresholds);

    std::vector<double> const& edges = axis_.value().edges();
    std::vector<std::int64_t> spectrum(edges.size() + 1);
    Totals totals =
        inputs.read({.stages{corrector.get(), finder.get()}, .finds_clusters = false}, [&](Result const& batch) {
          for (double const energy : batch.columns.at("energy").values<double>())
            ++spectrum[std::ranges::upper_bound(edges, energy) - edges.begin()];
          emit({with_prefix("/components/", batch.columns)});
        });
    totals.sums["clusters"] = {std::reduce(spectrum.begin(), spectrum.end())};
    totals.sums[histogram_sum] = std::move(spectrum);
    emit({.totals = totals});
  }

  ComponentsOptions const& options_;
};

}  // namespace

void check_usage(ComponentsOptions const& options) {
  check_frame_input(options);
  spectrum_of(options.common);  // This throws unless the edges increase.
}

DetectorReport run_job(ComponentsOptions const& options, Callbacks const& callbacks) {
  return run_as<ComponentsJob>(options, callbacks);
}

}  // namespace thresher::jobs

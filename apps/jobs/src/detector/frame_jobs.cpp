// These jobs pass frames straight to their stages, and so need no cluster finder beyond its pedestal.

#include "clusters/sinks.hpp"
#include "detector/job.hpp"

#include <thresher/io/frames/gain_maps.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <cmath>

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

/// This is the job of `thresher pedestal`.
class PedestalJob : public DetectorJob {
 public:
  PedestalJob(PedestalOptions const& options, Callbacks const& callbacks)
      : DetectorJob(options, DetectorInput::Need::frames, callbacks) {
    if (options.gain_maps.empty()) return;
    gain_ = io::frames::read_gain_maps(options.gain_maps, options.high_gain, input.region.rows(), input.region.cols());
    input.files.insert(input.files.end(), options.gain_maps.begin(), options.gain_maps.end());
  }

 private:
  void compute(Pass const& pass, Emit const& emit) override {
    std::int64_t const rows = input.region.rows();
    std::int64_t const cols = input.region.cols();
    DetectorPass inputs(input, pass, emit);
    auto const averager = inputs.make(engine::PedestalRecipe{static_cast<int>(rows), static_cast<int>(cols)});
    Totals totals = inputs.read({.stages{averager.get()}, .finds_clusters = false});
    Columns maps = with_prefix("/", inputs.result_of(*averager).columns);

    auto const samples = maps.at("/samples").values<std::int64_t>();
    std::vector<std::uint8_t> mask(rows * cols);
    for (std::int64_t stage = 0; stage < 3; ++stage) {
      auto const own = samples.subspan(stage * rows * cols, rows * cols);
      if (std::ranges::count(own, 0) * 2 > rows * cols) {
        throw io::Error(
            input.options.inputs.front(),
            fmt::format("most pixels have no dark in G{}; the inputs must force each of the three stages", stage));
      }
      for (std::int64_t p = 0; p < rows * cols; ++p) {
        double const gain = gain_.empty() ? 1 : gain_[stage * rows * cols + p];
        if (own[p] == 0 || gain == 0 || !std::isfinite(gain)) mask[p] = 1;
      }
    }
    totals.sums["masked_pixels"] = {std::ranges::count(mask, 1)};
    maps["/mask"] = Array::borrowing(mask, {cols});
    if (gain_.empty()) {
      totals.notices.push_back(fmt::format("without {} the output has no gains, which {} needs",
                                           io::option_name("gain_maps"), io::option_name("gain_stages")));
    } else {
      maps["/gain"] = Array::borrowing(gain_, {rows, cols});
    }
    emit({maps, totals});
  }

  std::vector<double> gain_;
};

}  // namespace

void check_usage(CorrectOptions const& options) { check_frame_input(options); }

void check_usage(ComponentsOptions const& options) {
  check_frame_input(options);
  spectrum_of(options.common);  // This throws unless the edges increase.
}

void check_usage(PedestalOptions const& options) {
  check_frame_usage(options.common);
  require(!reads_frames(options), "the inputs are the darks themselves");
  require(!options.high_gain || !options.gain_maps.empty(), io::option_name("hg0"), " needs ",
          io::option_name("gain_maps"));
}

DetectorReport run_job(CorrectOptions const& options, Callbacks const& callbacks) {
  return run_as<CorrectJob>(options, callbacks);
}

DetectorReport run_job(ComponentsOptions const& options, Callbacks const& callbacks) {
  return run_as<ComponentsJob>(options, callbacks);
}

DetectorReport run_job(PedestalOptions const& options, Callbacks const& callbacks) {
  return run_as<PedestalJob>(options, callbacks);
}

}  // namespace thresher::jobs

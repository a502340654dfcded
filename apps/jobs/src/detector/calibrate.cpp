// This job fills a spectrum for each pixel, and writes the gains that their peaks give.

#include "detector/job.hpp"

#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

/// Adds the sum of each payload to `sums`.
void append_payload_sums(Array const& data, std::vector<double>& sums) {
  std::vector<double> values(data.size());
  io::convert(data.type, data.values().data(), std::span(values));
  for (auto first = values.begin(); first != values.end(); first += data.shape[1] * data.shape[2])
    sums.push_back(std::reduce(first, first + data.shape[1] * data.shape[2]));
}

/// This is the job of `thresher calibrate`.
class CalibrateJob : public DetectorJob {
 public:
  CalibrateJob(CalibrateOptions const& options, Callbacks const& callbacks)
      : DetectorJob(options, DetectorInput::Need::precise_clusters, callbacks),
        options_(options),
        range_(options.range) {
    auto applied = input.applied_gain();
    if (!applied) {
      throw io::Error(
          input.options.inputs.front(),
          "the inputs' payloads were divided by different gains; calibrate only those of one gain together");
    }
    applied_gain_ = std::move(*applied);
    noise_ = input.stored_map("pedestal/noise");
  }

  /// The backends add a fit's points in different orders, which can tip a marginal fit either way.
  Tolerance tolerance(std::string const& name) const override {
    if (name != "/gain" && name != "/mask" && name != "masked_pixels") return {};
    return {.bound = name == "/gain" ? 1e-4 : 0, .changed = 25 + input.region.rows() * input.region.cols() / 10000};
  }

  void describe(ResultFile& file) const override {
    for (auto const& [name, column] : fits_) file.append(name, column);
    if (!noise_.empty()) file.writer().dataset("/noise", noise_, {input.region.cols()});
    auto const [low, high] = range_.value();
    file.writer().dataset("/spectra/edges", jagged::Bins::equal(options_.calibration.bins, low, high).edges());
    file.writer().attribute("/", "energy", options_.calibration.energy);
  }

 private:
  void compute(Pass const& pass, Emit const& emit) override {
    DetectorPass inputs(input, pass, emit);
    CalibrationOptions calibration = options_.calibration;
    calibration.rows = static_cast<int>(input.region.rows());
    calibration.cols = static_cast<int>(input.region.cols());
    if (!range_) {
      std::vector<double> sums;
      inputs.glance([&](Result const& batch) { append_payload_sums(batch.columns.at("data"), sums); });
      range_ = range_around_line(std::move(sums), calibration.bins);
    }
    std::tie(calibration.low, calibration.high) = *range_;
    auto const spectra = inputs.make(engine::SpectraRecipe{calibration, options_.keeps_spectra});
    Route route{.stages{spectra.get()}, .finds_clusters = !options_.takes_samples};
    std::shared_ptr<engine::Stage> corrector;
    if (options_.takes_samples) {
      corrector = inputs.make(engine::CorrectionRecipe{input.setup.value().correction(inputs.pedestal().mean())});
      route.stages.insert(route.stages.begin(), corrector.get());
    }
    Totals totals = inputs.read(route);
    Columns found = with_prefix("/", inputs.result_of(*spectra).columns);

    auto const relative = found.at("/gain").values<double>();
    std::vector gain(relative.begin(), relative.end());
    for (std::size_t p = 0; p < gain.size() && !applied_gain_.empty(); ++p) gain[p] *= applied_gain_[p];
    found["/gain"] = Array::owning(gain, {calibration.cols});
    totals.sums["masked_pixels"] = {
        static_cast<std::int64_t>(std::erase_if(gain, [](double own) { return std::isnan(own); }))};
    std::string const lack =
        fmt::format("peak of {:g} photons from {:g} to {:g}; take more frames, or change {}", calibration.least_photons,
                    calibration.low, calibration.high, io::option_name("range"));
    if (gain.empty() && !pass.is_check) throw io::Error(input.options.inputs.front(), "no pixel has a " + lack);
    if (totals.count("masked_pixels") > std::ssize(gain)) totals.notices.push_back("most pixels have no " + lack);
    if (!pass.is_check) keep_unverified(found, std::move(gain), inputs);
    std::erase_if(found, [](auto const& column) { return column.first.starts_with("/fit/"); });
    emit({found, totals});
  }

  /// The parameters of a fit that has failed mean nothing, and so may differ between backends.
  void keep_unverified(Columns const& found, std::vector<double> gains, DetectorPass const& inputs) {
    fits_ = found;
    std::erase_if(fits_, [](auto const& column) { return !column.first.starts_with("/fit/"); });
    if (input.setup) noise_ = inputs.pedestal().noise();
    auto const middle = gains.begin() + std::ssize(gains) / 2;
    std::ranges::nth_element(gains, middle);
    figures_["median_gain"] = *middle;
  }

  CalibrateOptions const& options_;
  std::optional<std::pair<double, double>> range_;
  /// The payloads have been divided by this already.
  std::vector<double> applied_gain_;
  std::vector<double> noise_;
  Columns fits_;
};

}  // namespace

void check_usage(CalibrateOptions const& options) {
  if (options.takes_samples) check_frame_input(options);
  check_cluster_input(options);
  CalibrationOptions any_frames = options.calibration;
  any_frames.rows = any_frames.cols = 1;
  std::tie(any_frames.low, any_frames.high) = options.range.value_or(std::pair(0.0, 1.0));
  any_frames.check();
  require(options.range || !io::frames::FrameStream::is_address(options.common.inputs.front()),
          "a stream can be read only once, so the spectra need ", io::option_name("range"));
}

DetectorReport run_job(CalibrateOptions const& options, Callbacks const& callbacks) {
  return run_as<CalibrateJob>(options, callbacks);
}

}  // namespace thresher::jobs

// This job averages darks that force each of a JUNGFRAU's stages, and writes the maps that calibrate its frames.

#include "detector/job.hpp"

#include <thresher/io/frames/gain_maps.hpp>
#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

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

void check_usage(PedestalOptions const& options) {
  check_frame_usage(options.common);
  require(!reads_frames(options), "the inputs are the darks themselves");
  require(!options.high_gain || !options.gain_maps.empty(), io::option_name("hg0"), " needs ",
          io::option_name("gain_maps"));
}

DetectorReport run_job(PedestalOptions const& options, Callbacks const& callbacks) {
  return run_as<PedestalJob>(options, callbacks);
}

}  // namespace thresher::jobs

#include "clusters/settings.hpp"

#include <thresher/core/check.hpp>
#include <thresher/frames/detail/large_maps.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace thresher {

namespace {

double mean_at(Pedestal const& pedestal, std::size_t p) {
  return pedestal.origin.at(p) + pedestal.sum[p] / pedestal.frames;
}

double noise_at(Pedestal const& pedestal, std::size_t p) {
  double const m = pedestal.sum[p] / pedestal.frames;
  return std::sqrt(std::max(std::fma(-m, m, pedestal.squares.at(p) / pedestal.frames), 0.0));
}

}  // namespace

std::vector<double> Pedestal::mean() const {
  auto result = detail::zeroed_map<double>(sum.size());
  detail::each_of_map(sum.size(), [&](std::size_t p) { result[p] = mean_at(*this, p); });
  return result;
}

std::vector<double> Pedestal::noise() const {
  auto result = detail::zeroed_map<double>(sum.size());
  detail::each_of_map(sum.size(), [&](std::size_t p) { result[p] = noise_at(*this, p); });
  return result;
}

bool Pedestal::is_far_from_zero() const {
  std::atomic<std::int64_t> all_votes = 0;
  detail::share_map(sum.size(), [&](std::size_t begin, std::size_t end) {
    std::int64_t votes = 0;
    for (std::size_t p = begin; p < end; ++p) {
      double const size = std::abs(mean_at(*this, p));
      if (!std::isnan(size)) votes += size + noise_at(*this, p) > 1 ? 1 : -1;
    }
    all_votes += votes;
  });
  return all_votes > 0;
}

namespace detail {
namespace {

constexpr int max_side = 1 << 16;
constexpr std::int64_t max_pixels = 1 << 28;
constexpr int max_frames = 1 << 24;
constexpr auto pedestal_maps = {&Pedestal::sum, &Pedestal::squares, &Pedestal::held_mean, &Pedestal::held_variance,
                                &Pedestal::origin};

std::size_t pixels_of(ClusterOptions const& options) { return static_cast<std::size_t>(options.rows) * options.cols; }

bool is_masked(ClusterOptions const& options, std::size_t p) { return !options.mask.empty() && options.mask[p] != 0; }

void check_calibration(ClusterOptions const& options, char const* name, std::vector<double> const& values, bool divides,
                       std::size_t first = 0) {
  std::size_t const pixels = pixels_of(options);
  each_of_map(values.size(), [&](std::size_t i) {
    if (i < first || (std::isfinite(values[i]) && (!divides || values[i] != 0)) || is_masked(options, i % pixels))
      return;
    throw BadCalibration(message("clusters: ", name, " is ", values[i], " at row ", i % pixels / options.cols,
                                 ", column ", i % options.cols, "; mask that pixel"));
  });
}

void check_maps(ClusterOptions const& options) {
  auto const check_size = [&](char const* name, auto const& values, std::size_t planes) {
    require(values.empty() || values.size() == planes * pixels_of(options), "clusters: ", name, " has ", values.size(),
            " values, but needs ", planes * pixels_of(options));
  };
  GainStages const& stages = options.gain_stages;
  check_size("mask", options.mask, 1);
  check_size("gain", options.gain, 1);
  check_size("pixel_map", options.pixel_map, 1);
  check_size("gain_stages.gain", stages.gain, 3);
  check_size("gain_stages.pedestal", stages.pedestal, 3);
  require(stages.gain.size() == stages.pedestal.size(), "clusters: gain_stages needs both its pedestal and its gain");
  require(stages.gain.empty() || options.gain.empty(), "clusters: gain_stages takes the place of gain; give one");
  check_calibration(options, "the gain", options.gain, true);
  check_calibration(options, "a stage's gain", stages.gain, true);
  check_calibration(options, "a stage's pedestal", stages.pedestal, false, pixels_of(options));
  for (std::int64_t const place : options.pixel_map) {
    require(place >= 0 && place < max_pixels, "clusters: pixel_map has the entry ", place);
  }
}

/// Takes the sums about `origin` instead.
void move_origin(Pedestal& pedestal, std::size_t p, double origin) {
  double const shift = origin - pedestal.origin[p];
  if (shift == 0) return;
  double const moved = pedestal.sum[p] - pedestal.frames * shift;
  pedestal.squares[p] = std::fma(-shift, pedestal.sum[p] + moved, pedestal.squares[p]);
  pedestal.sum[p] = moved;
  pedestal.held_mean[p] -= shift;
  pedestal.origin[p] = origin;
}

}  // namespace

ClusterOptions copy_of(ClusterOptions const& options) {
  GainStages const& stages = options.gain_stages;
  ClusterOptions copy{
      .gain = room_for_map<double>(options.gain.size()),
      .gain_stages{room_for_map<double>(stages.pedestal.size()), room_for_map<double>(stages.gain.size())}};
  copy = options;
  return copy;
}

Pedestal copy_of(Pedestal const& pedestal) {
  Pedestal copy;
  for (auto const map : pedestal_maps) copy.*map = room_for_map<double>((pedestal.*map).size());
  copy = pedestal;
  return copy;
}

std::vector<double> payload_gain(ClusterOptions const& options) {
  std::vector<double> const& given = options.gain.empty() ? options.gain_stages.gain : options.gain;
  auto gain = zeroed_map<double>(std::min(given.size(), pixels_of(options)));
  each_of_map(gain.size(), [&](std::size_t p) { gain[p] = is_masked(options, p) ? 1 : given[p]; });
  return gain;
}

std::vector<double> switched_stages(GainStages const& stages) {
  std::size_t const pixels = stages.gain.size() / 3;
  auto values = zeroed_map<double>(4 * pixels);
  each_of_map(pixels, [&](std::size_t p) {
    for (std::size_t const g : {1, 2}) {
      values[4 * p + g - 1] = stages.pedestal[g * pixels + p];
      values[4 * p + g + 1] = stages.gain[p] / stages.gain[g * pixels + p];
    }
  });
  return values;
}

Pedestal empty_pedestal(ClusterOptions const& options) {
  Pedestal pedestal{options.rows, options.cols, options.pedestal_frames, options.pedestal_interval};
  for (auto const map : pedestal_maps) pedestal.*map = zeroed_map<double>(pixels_of(options));
  return pedestal;
}

void make_up_for_absences(Pedestal& pedestal, std::vector<int> const& absences) {
  double const n = pedestal.frames;
  for (std::size_t p = 0; p < absences.size(); ++p) {
    if (absences[p] == 0) continue;
    double const scale = 2.0 * absences[p] < n ? n / (n - absences[p]) : NAN;
    pedestal.sum[p] *= scale;
    pedestal.squares[p] *= scale;
    double const mean = pedestal.held_mean[p] = pedestal.sum[p] / n;
    pedestal.held_variance[p] = std::max(std::fma(-mean, mean, pedestal.squares[p] / n), 0.0);
  }
}

Pedestal adapted(Pedestal pedestal, ClusterOptions const& options, Precision precision) {
  require(pedestal.rows == options.rows && pedestal.cols == options.cols, "clusters: the pedestal is for ",
          pedestal.rows, " x ", pedestal.cols, " pixels, not ", options.rows, " x ", options.cols);
  require(pedestal.frames == options.pedestal_frames, "clusters: the pedestal is over ", pedestal.frames,
          " frames, but pedestal_frames is ", options.pedestal_frames);
  require(pedestal.place >= 0 && pedestal.place < pedestal.interval, "clusters: the pedestal's place is ",
          pedestal.place);
  for (auto const map : pedestal_maps) {
    std::size_t const size = (pedestal.*map).size();
    require(size == pixels_of(options), "clusters: an array of the pedestal has ", size, " values");
  }
  if (pedestal.interval != options.pedestal_interval) pedestal.place = 0;

  bool const was_float = std::ranges::any_of(pedestal.origin, [](double origin) { return std::abs(origin) > 0; });
  each_of_map(pixels_of(options), [&](std::size_t p) {
    if (precision == Precision::float64) {
      move_origin(pedestal, p, 0);
    } else if (!was_float) {
      move_origin(pedestal, p, static_cast<float>(std::round(pedestal.sum[p] / pedestal.frames)));
    }
    bool const whole = std::ranges::all_of(pedestal_maps, [&](auto map) { return std::isfinite((pedestal.*map)[p]); });
    if (whole && !is_masked(options, p)) return;
    for (auto const map : pedestal_maps) (pedestal.*map)[p] = NAN;
    pedestal.origin[p] = 0;
  });
  return pedestal;
}

}  // namespace detail

void ClusterOptions::check() const {
  auto const in_range = [](char const* name, int value, int low, int high) {
    require(value >= low && value <= high, "clusters: ", name, " is ", value, ", but must be from ", low, " to ", high);
  };
  in_range("rows", rows, 1, detail::max_side);
  in_range("cols", cols, 1, detail::max_side);
  require(detail::pixels_of(*this) <= detail::max_pixels, "clusters: ", rows, " x ", cols, " is over 2^28 pixels");
  in_range("size", size, 3, 9);
  in_range("pedestal_frames", pedestal_frames, 1, detail::max_frames);
  in_range("pedestal_interval", pedestal_interval, 1, detail::max_frames);
  require(sigma >= 0 && sigma <= 1e6, "clusters: sigma is ", sigma, ", but must be from 0 to 1e6");
  detail::check_maps(*this);
}

}  // namespace thresher

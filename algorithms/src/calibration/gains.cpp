#include <thresher/calibration/gains.hpp>
#include <thresher/core/check.hpp>
#include <thresher/frames/correction.hpp>
#include <thresher/jagged/bins.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace thresher {
namespace {

bool has_usable_peak(CalibrationOptions const& options, Calibration const& fits, std::size_t pixel) {
  double const range = options.high - options.low;
  double const bin = range / static_cast<double>(options.bins);
  double const peak = fits.parameters[3 * pixel + 1];
  double const width = fits.parameters[3 * pixel + 2];
  double const photons = fits.parameters[3 * pixel] * width / bin * std::sqrt(2 * std::numbers::pi);
  // A slope or a flat spectrum is fitted by a Gaussian too, but by one that does not lie within the range.
  return fits.converged[pixel] != 0 && photons >= options.least_photons && peak > 0 && peak - width >= options.low &&
         peak + width <= options.high && width < range / 4 && fits.errors[3 * pixel + 1] < width;
}

/// Reads what one pixel's clusters left around it.
struct ChargesAround {
  ChargesAround(std::span<std::int64_t const> all, std::size_t pixel)
      : sums(all.subspan(pixel * charge_words, charge_words)), total(std::accumulate(sums.begin(), sums.end(), 0.0)) {}

  /// A neighbour that is masked or outside the frame has always been 0.
  bool is_whole() const { return std::ranges::count(sums, 0) == 0; }

  std::span<std::int64_t const> sums;
  double total;
};

/// Returns the share of a photon's charge that lies in the column to one side of its pixel, on average. Only
/// differences enter, because other photons add the same to all nine pixels.
double side_share(std::span<std::int64_t const> charges) {
  std::array<double, 3> by_steps{};  // the centre, a side and a corner
  for (std::size_t p = 0; p < charges.size() / charge_words; ++p) {
    ChargesAround const own(charges, p);
    for (int k = 0; k < 9 && own.is_whole(); ++k)
      by_steps[k == 4 ? 0 : 2 - k % 2] += static_cast<double>(own.sums[k]) / (k == 4 ? 1 : 4);
  }
  auto const [centre, side, corner] = by_steps;
  return centre > side && side > corner ? (side - corner) / (centre + side - 2 * corner) : 0;
}

/// Returns the share that a cluster has on the side from which it leans away, on average, if the clouds are Gaussian.
double share_behind_lean(double side) {
  constexpr int steps = 1000;
  double const width = side * std::sqrt(2 * std::numbers::pi);
  auto const beyond = [&](double distance) { return std::erfc(distance / width / std::numbers::sqrt2) / 2; };
  double sum = 0;
  int count = 0;
  for (; count < steps; ++count) {
    double const inside = (count + 0.5) / steps;  // from the border towards which it leans
    if (beyond(inside) < least_lean * (1 - beyond(inside) - beyond(1 - inside))) break;
    sum += beyond(1 - inside);
  }
  return sum / std::max(count, 1);
}

/// Even the clusters that lean away from a missing neighbour lose a little to it.
void make_up_for_lost_charge(std::vector<double>& inverse, std::span<std::int64_t const> charges) {
  double const side = side_share(charges);
  for (double const behind = share_behind_lean(side); std::int64_t const p : pixels_that_lose_charge(charges)) {
    ChargesAround const own(charges, p);
    double lost = 0;
    for (int k = 0; k < 9; ++k) lost += own.sums[k] != 0 ? 0 : behind * (k % 2 == 0 ? side : 1 - 2 * side);
    // In a corner, the row and the column that are missing each take their whole share.
    if ((own.sums[1] == 0 || own.sums[7] == 0) && (own.sums[3] == 0 || own.sums[5] == 0)) lost += behind * side;
    inverse[p] *= 1 - lost;
  }
}

/// Takes the neighbours' gains out of each pixel's keV per ADU, by Richardson's iteration. A neighbour without a value
/// counts as having the pixel's own.
std::vector<double> unmixed(std::vector<double> const& mixed, std::span<std::int64_t const> charges,
                            std::int64_t cols) {
  // Beyond this share for the neighbours, the equations say too little about a single pixel, and would amplify noise.
  constexpr double most_shared = 0.6;
  constexpr int iterations = 30;
  std::int64_t const pixels = std::ssize(mixed);
  std::vector<std::array<float, 9>> shares(pixels);
  auto const neighbour = [=](std::int64_t p, int k) { return p + (k / 3 - 1) * cols + k % 3 - 1; };
  for (std::int64_t p = 0; p < pixels; ++p) {
    auto const [own, total] = ChargesAround(charges, p);
    double const scale = 1 / std::max(total, (total - static_cast<double>(own[4])) / most_shared);
    for (int k = 0; k < 9 && total > 0; ++k) {
      std::int64_t const q = neighbour(p, k);
      std::int64_t const col = p % cols + k % 3 - 1;
      if (q < 0 || q >= pixels || col < 0 || col >= cols || std::isnan(mixed[q])) continue;
      shares[p][k] = static_cast<float>(static_cast<double>(own[k]) * scale);
    }
  }
  std::vector<double> current = mixed;
  std::vector<double> next(pixels);
  for (int i = 0; i < iterations; ++i, current.swap(next)) {
    for (std::int64_t p = 0; p < pixels; ++p) {
      double value = mixed[p];
      for (int k = 0; k < 9; ++k) {
        if (shares[p][k] != 0) value -= shares[p][k] * (current[neighbour(p, k)] - current[p]);
      }
      next[p] = value;
    }
  }
  return current;
}

}  // namespace

void CalibrationOptions::check() const {
  check_frame_shape(rows, cols);
  require(bins >= 8 && bins <= max_bins, "calibrate: bins is ", bins, ", but must be from 8 to ", max_bins);
  jagged::Bins::equal(bins, low, high);  // This throws unless the edges increase.
  require(energy > 0 && std::isfinite(energy), "calibrate: energy is ", energy, ", but must be positive");
  require(least_photons >= 0, "calibrate: least_photons is ", least_photons, ", but must not be negative");
}

std::vector<std::int64_t> pixels_that_lose_charge(std::span<std::int64_t const> charges) {
  constexpr double least_side_share = 0.05;  // With less, most clusters lose nothing, and the peak of all is right.
  std::vector<std::int64_t> pixels;
  if (side_share(charges) <= least_side_share) return pixels;
  for (std::int64_t p = 0; p < std::ssize(charges) / charge_words; ++p) {
    if (ChargesAround const own(charges, p); !own.is_whole() && own.total > 0) pixels.push_back(p);
  }
  return pixels;
}

void derive_gains(CalibrationOptions const& options, std::span<std::int64_t const> charges, Calibration& calibration) {
  std::size_t const pixels = static_cast<std::size_t>(options.rows) * options.cols;
  require(calibration.converged.size() == pixels && calibration.parameters.size() == 3 * pixels &&
              calibration.errors.size() == 3 * pixels && (charges.empty() || charges.size() == charge_words * pixels),
          "calibrate: the fits or the charges are not those of ", pixels, " pixels");
  std::vector<double> inverse(pixels);
  for (std::size_t p = 0; p < pixels; ++p)
    inverse[p] = has_usable_peak(options, calibration, p) ? options.energy / calibration.parameters[3 * p + 1] : NAN;
  if (!charges.empty()) {
    make_up_for_lost_charge(inverse, charges);
    inverse = unmixed(inverse, charges, options.cols);
  }
  calibration.gain.resize(pixels);
  calibration.mask.resize(pixels);
  for (std::size_t p = 0; p < pixels; ++p) {
    calibration.gain[p] = inverse[p] > 0 ? 1 / inverse[p] : NAN;
    calibration.mask[p] = inverse[p] > 0 ? 0 : 1;
  }
}

std::pair<double, double> range_around_line(std::vector<double> sums, std::int64_t bins) {
  std::erase_if(sums, [](double sum) { return !(sum > 0 && std::isfinite(sum)); });
  require(!sums.empty(), "calibrate: the first frames have no clusters, so the spectra need a range");
  std::ranges::sort(sums);
  // The line is in the stretch of a tenth that holds the most energy.
  double line = 0;
  double most = 0;
  for (std::size_t begin = 0, end = 0; begin < sums.size(); ++begin) {
    while (end < sums.size() && sums[end] <= 1.1 * sums[begin]) ++end;
    double const middle = sums[(begin + end) / 2];
    if (double const energy = static_cast<double>(end - begin) * middle; energy > most) {
      most = energy;
      line = middle;
    }
  }
  double const width = line / static_cast<double>(bins);
  double const half = static_cast<double>(bins) / 2 * (width < 2 ? width : std::round(width));
  return {line - half, line + half};
}

}  // namespace thresher

#pragma once

// A pixel's gain is where its spectrum has the peak of a known line, over that line's energy. These types describe such
// a calibration, and need no Kokkos. Per-pixel arrays lie row by row.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace thresher {

/// Describes the spectra, and the line that they show.
struct CalibrationOptions {
  static constexpr std::int64_t max_bins = 4096;

  int rows = 0;
  int cols = 0;
  /// Each pixel's spectrum has these equal bins on [low, high).
  std::int64_t bins = 100;
  double low = 0;
  double high = 0;
  /// This is the line's energy in keV.
  double energy = 0;
  /// A pixel with fewer photons than this under its fitted peak is masked.
  double least_photons = 20;

  /// Throws std::invalid_argument, naming the option and its value.
  void check() const;
};

/// Holds each pixel's gain, and the Gaussian from which it comes.
struct Calibration {
  /// This is in ADU per keV, and NaN for a masked pixel.
  std::vector<double> gain{};
  /// This is 1 unless the fit has converged, on a peak that lies within the spectrum and has enough photons.
  std::vector<std::uint8_t> mask{};
  /// These two have each pixel's height, position and width.
  std::vector<double> parameters{};
  std::vector<double> errors{};
  std::vector<double> chi2{};
  std::vector<std::uint8_t> converged{};
};

/// A pixel's charges are what its clusters left in each of the 3x3 pixels around it, in any unit.
inline constexpr std::int64_t charge_words = 9;

/// A cluster leans away from a neighbour that is missing if the pixel opposite holds this share of the centre's charge.
/// Its photon has then fallen so far from the missing one that little was lost.
inline constexpr double least_lean = 0.3;

/// Lists the pixels that lack a neighbour, at the frame's edge or beside a masked pixel, if the clouds are so wide that
/// most of their clusters lose charge. Their fits and charges must be those of only the clusters that lean away.
std::vector<std::int64_t> pixels_that_lose_charge(std::span<std::int64_t const> charges);

/// Fills the gain and the mask from the fits.
///
/// `charges` is empty for spectra of single samples. A cluster's sum has passed through the gains of several pixels, so
/// with a_pq the shares of the charges, the gains then solve peak_p sum_q a_pq / gain_q = energy.
void derive_gains(CalibrationOptions const& options, std::span<std::int64_t const> charges, Calibration& calibration);

/// Returns a range for `bins` bins from half to one and a half times the strongest line among the sums of some
/// clusters. Bins of 2 or more get a whole width, so that each holds equally many ADU. Throws if no sum is positive.
std::pair<double, double> range_around_line(std::vector<double> sums, std::int64_t bins);

}  // namespace thresher

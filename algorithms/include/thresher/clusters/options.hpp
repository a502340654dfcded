#pragma once

// These are the cluster finder's settings and its saved state, which need no Kokkos. Per-pixel arrays lie row by row,
// in host memory.

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace thresher {

/// Names the type in which a finder keeps its pedestal.
enum class Precision : std::uint8_t { float64, float32 };

/// A receiver sets every bit of the samples that never arrived. This says which such samples the finder leaves out.
enum class Padding : std::uint8_t {
  /// Eight or more side by side are padding, and fewer are saturated pixels.
  stretches,
  /// Even a single one is padding, because these frames cannot saturate in that way.
  single_samples,
};

/// The spectrum has equal bins on [low, high).
struct SpectrumBins {
  /// The default `high` suits payloads in ADU, and this one suits those in keV.
  static constexpr double high_in_kev = 100;

  std::int64_t bins = 1000;
  double low = 0;
  double high = 10000;
};

/// This is JUNGFRAU's calibration. Each array is [3, rows, cols] for G0, G1 and G2. G0's pedestal is tracked instead of
/// taken from here.
struct GainStages {
  std::vector<double> pedestal{};
  /// The gains are in ADU per keV.
  std::vector<double> gain{};
};

/// A value in a gain map or in the gain stages cannot be used.
struct BadCalibration : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Says what a finder is to look for. finder.hpp defines K, k and N.
struct ClusterOptions {
  /// Each is at most 65536, and a frame has at most 2^28 pixels.
  int rows = 0;
  int cols = 0;
  /// K is the side of the window, from 3 to 9.
  int size = 3;
  /// k is the threshold, in units of a pixel's noise.
  double sigma = 5;
  /// N is the number of darks that make the pedestal, and the length of its memory afterwards.
  int pedestal_frames = 1000;
  /// The mean and noise are refreshed before every this many frames. The pedestal still takes every quiet sample.
  int pedestal_interval = 1;
  /// Keeps the noise as it was after the darks.
  bool fixed_noise = false;
  /// The pedestal and the decisions have this precision. float32 takes its sums about each pixel's rounded initial
  /// mean.
  Precision state = Precision::float64;

  /// This is not 0 for a pixel that is to count as 0. Such a pixel has no pedestal.
  std::vector<std::uint8_t> mask{};
  /// The gain is in ADU per keV. It divides the payload, and has no part in the decisions.
  std::vector<double> gain{};
  /// These take the place of `gain`. The top two bits of a sample are then its stage, and the payload is in keV.
  GainStages gain_stages{};
  /// For a scrambled readout, this says where in a stored frame each pixel's sample lies.
  std::vector<std::int64_t> pixel_map{};

  /// These bins count the sums of the unrounded payloads.
  SpectrumBins spectrum{};

  /// Throws std::invalid_argument, naming the option and its value, as a finder would. Bad gains throw BadCalibration.
  void check() const;
};

/// Holds all that a finder needs to go on from where another stopped. The sums are NaN for a pixel without a pedestal.
struct Pedestal {
  int rows = 0;
  int cols = 0;
  /// This is N.
  int frames = 0;
  int interval = 1;
  /// Counts the frames since the last refresh.
  int place = 0;
  /// This is subtracted from a sample before the sums, and is 0 for a float64 state.
  std::vector<double> origin{};
  /// These are S and Q.
  std::vector<double> sum{};
  std::vector<double> squares{};
  /// The next frame is judged by these: m less the origin, and the square of sigma.
  std::vector<double> held_mean{};
  std::vector<double> held_variance{};

  /// Returns origin + S / N.
  std::vector<double> mean() const;
  /// Returns sqrt(max(Q / N - (S / N)^2, 0)).
  std::vector<double> noise() const;
  /// Says whether most pixels seldom read 0. A frame that is all 0 can then only be one that never arrived, whereas a
  /// detector that counts photons really measures such frames.
  bool is_far_from_zero() const;
};

/// Counts the clusters by the sum of their payload.
struct Spectrum {
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
  std::int64_t underflow = 0;
  std::int64_t overflow = 0;
};

}  // namespace thresher

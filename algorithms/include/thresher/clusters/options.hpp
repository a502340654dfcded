#pragma once

// The cluster finder's settings and saved state. Per-pixel arrays lie row by row, in host memory.

#include <cstdint>
#include <vector>

namespace thresher {

enum class Precision : std::uint8_t { float64, float32 };

/// Equal bins on [low, high).
struct SpectrumBins {
  std::int64_t bins = 1000;
  double low = 0;
  double high = 10000;
};

/// JUNGFRAU's calibration, each [3, rows, cols] for G0, G1 and G2. G0's pedestal is tracked instead of taken from here.
struct GainStages {
  std::vector<double> pedestal{};
  /// In ADU per keV.
  std::vector<double> gain{};
};

struct ClusterOptions {
  /// Each at most 65536, with at most 2^28 pixels.
  int rows = 0;
  int cols = 0;
  /// K, the side of the window: 3 to 9.
  int size = 3;
  /// k, the threshold in units of a pixel's noise.
  double sigma = 5;
  /// N, the number of darks that make the pedestal, and the length of its memory afterwards.
  int pedestal_frames = 1000;
  /// The mean and noise are refreshed before every this many frames. The pedestal still takes every quiet sample.
  int pedestal_interval = 1;
  /// Keeps the noise as it was after the darks.
  bool fixed_noise = false;
  /// Of the pedestal and the decisions. float32 takes its sums about each pixel's rounded initial mean.
  Precision state = Precision::float64;

  /// Not 0 for a pixel that is to count as 0. Such a pixel has no pedestal.
  std::vector<std::uint8_t> mask{};
  /// ADU per keV. It divides the payload, and has no part in the decisions.
  std::vector<double> gain{};
  /// Instead of `gain`. The top two bits of a sample are then its stage, and the payload is in keV.
  GainStages gain_stages{};
  /// For a scrambled readout: where in a stored frame each pixel's sample lies.
  std::vector<std::int64_t> pixel_map{};

  /// For the sums of the unrounded payloads.
  SpectrumBins spectrum{};
  /// Caps the frames in one kernel launch, which changes only the speed.
  int frames_per_launch = 32;
};

/// All that a finder needs to go on from where another stopped. The sums are NaN for a pixel without a pedestal.
struct Pedestal {
  int rows = 0;
  int cols = 0;
  /// N
  int frames = 0;
  int interval = 1;
  /// Frames since the last refresh.
  int place = 0;
  /// What is subtracted from a sample before the sums: 0 for a float64 state.
  std::vector<double> origin{};
  /// S and Q
  std::vector<double> sum{};
  std::vector<double> squares{};
  /// What the next frame is judged by: m less the origin, and the square of sigma.
  std::vector<double> held_mean{};
  std::vector<double> held_variance{};

  /// origin + S / N
  std::vector<double> mean() const;
  /// sqrt(max(Q / N - (S / N)^2, 0))
  std::vector<double> noise() const;
};

struct Spectrum {
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
  std::int64_t underflow = 0;
  std::int64_t overflow = 0;
};

}  // namespace thresher

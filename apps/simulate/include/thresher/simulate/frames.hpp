#pragma once

#include <thresher/jobs/job.hpp>

namespace thresher::jobs {

/// Describes the frames to simulate. The defaults are the benchmark load: pedestals of 4000 to 5000, and charge clouds
/// of 0.35 pixel.
struct SimulateFramesOptions {
  static constexpr std::int64_t max_side = 4096;
  static constexpr std::int64_t max_frames = 1 << 24;

  Output output;
  std::uint64_t seed = 1;
  std::int64_t frames = 200;
  std::int64_t darks = 1000;
  std::int64_t rows = 400;
  std::int64_t cols = 400;
  /// This is the number of photons in a pixel and frame.
  double occupancy = 0.0157;
  /// The signal and the noise are in ADU.
  double signal = 1200;
  double noise = 15;
  /// The pedestal drifts by so many ADU a frame, from the first after the darks.
  double drift = 0;
  /// This is the standard deviation of a photon's charge, in pixels.
  double cloud = 0.35;
  /// Each pixel multiplies its signal by a gain that is uniform within this much of 1.
  double gain_spread = 0;
  /// Each row of each frame has a further offset, with this standard deviation in ADU.
  double common_mode = 0;
};

/// Writes the frames, the darks and the true photons. Returns the photons in a frame.
std::int64_t simulate_frames(SimulateFramesOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs

#pragma once

#include <thresher/calibration/gains.hpp>
#include <thresher/clusters/selector.hpp>

namespace thresher {

/// Keeps a spectrum for each pixel on the device, in 4 bytes a bin, and fits its peak there. Fill it either from
/// clusters or from samples. The counts are the same on every backend, and a bin holds up to 2^32 - 1.
template <class Exec>
class PixelSpectra {
 public:
  /// Waits.
  PixelSpectra(Exec const& exec, CalibrationOptions const& options);

  /// Counts each cluster's sum at its centre. They must be at least 3x3. Waits, to refuse centres outside the frame.
  void add_clusters(ClusterArrays const& clusters);
  /// Enqueues the counting of every sample of float32 [frame, row, column], as a FrameCorrector gives them.
  void add_samples(Array const& frames);

  /// This is [row, column, bin].
  Vector<std::uint32_t, Exec> const& counts() const { return counts_; }
  /// Fits a Gaussian near the highest peak of each spectrum, and derives the gains. Waits.
  Calibration calibrate() const;

 private:
  Exec exec_;
  CalibrationOptions options_;
  Vector<double, Exec> edges_;
  Vector<std::uint32_t, Exec> counts_;
  Vector<Index, Exec> outside_;
  Vector<Index, Exec> charges_;  // for `derive_gains`, once there have been clusters
};

}  // namespace thresher

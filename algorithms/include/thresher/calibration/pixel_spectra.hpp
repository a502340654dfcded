#pragma once

#include <thresher/calibration/gains.hpp>
#include <thresher/clusters/selector.hpp>

namespace thresher {

/// Keeps a spectrum for each pixel on the device, and fits its peak there. Fill it either from samples, in 4
/// bytes a bin, or from clusters, in 8. The counts are the same on every backend, and a bin holds up to 2^32 - 1.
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
  // These come with the first clusters. The last two are of those that lean away from a missing neighbour.
  Vector<Index, Exec> charges_;
  Vector<std::uint32_t, Exec> leaning_counts_;
  Vector<Index, Exec> leaning_charges_;
};

}  // namespace thresher

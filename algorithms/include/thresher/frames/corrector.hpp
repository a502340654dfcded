#pragma once

// These work on frames [frame, row, column] in the memory of their instance, by the rules of correction.hpp. Which
// samples are absent is as for the finder. Every backend, batch size and thread count gives the same values.

#include <thresher/clusters/options.hpp>
#include <thresher/core/array.hpp>
#include <thresher/core/views.hpp>
#include <thresher/frames/correction.hpp>

namespace thresher {

/// Corrects frames of uint16, uint32 or float32 with a fixed pedestal, in float32. With a common mode, its workspace
/// grows to 64 MiB or to 4 bytes a pixel of one frame.
template <class Exec>
class FrameCorrector {
 public:
  /// Waits.
  FrameCorrector(Exec const& exec, Correction const& correction);

  /// Enqueues the corrected frames, in which an absent sample is NaN.
  void correct(Array const& frames, Vector<float, Exec> const& out, Padding padding = Padding::stretches);
  /// Enqueues a copy of the frames, of the same type and shape, from which only the common mode has been taken. That is
  /// what a ClusterFinder needs. Integers are rounded, and kept within the values of their stage.
  void remove_common_mode(Array const& frames, Array const& out, Padding padding = Padding::stretches);

 private:
  void launch(Array const& frames, Padding padding, std::byte* out, bool stays_raw);

  Exec exec_;
  int rows_;
  int cols_;
  std::optional<CommonMode> block_;
  Index least_samples_ = 0;  // that the pixel map needs in a frame
  Vector<float, Exec> pedestal_;
  Vector<float, Exec> gain_;
  Vector<std::int32_t, Exec> map_;
  Vector<std::int32_t, Exec> block_of_;
  Vector<std::int32_t, Exec> keys_;
  Vector<float, Exec> modes_;
};

/// Sums a JUNGFRAU's darks for each pixel and stage. The frames may force the stages in any order.
template <class Exec>
class StageAverager {
 public:
  StageAverager(Exec const& exec, int rows, int cols);

  /// Enqueues the adding of uint16 frames. A sample with every bit set is left out.
  void add(Array const& darks);
  /// Waits.
  StagePedestals pedestals() const;

 private:
  Exec exec_;
  int rows_;
  int cols_;
  Vector<Index, Exec> sums_;  // [power of the value, stage, pixel]
};

}  // namespace thresher

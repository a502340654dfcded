#pragma once

// Electrons and heavy ions leave clusters of any shape. Pixels above the join threshold that touch, corners included,
// form a component, and one that has a pixel above the seed threshold is a cluster. A sample that is not finite takes
// no part. Every backend and thread count gives the same bits.

#include <thresher/clusters/selection.hpp>
#include <thresher/core/views.hpp>

namespace thresher {

/// Components come in frame order, and then by their first pixel, row by row.
template <class Exec>
struct Components {
  /// Frame f has the components offsets[f] to offsets[f + 1] - 1.
  Vector<std::int64_t, Exec> offsets;
  /// These are the column and row of the highest pixel, or of the first such.
  Vector<std::uint16_t, Exec> x;
  Vector<std::uint16_t, Exec> y;
  /// Counts the pixels.
  Vector<std::int32_t, Exec> size;
  /// This is their sum. Each is rounded to at most 2^-34 of the highest, so that their order cannot matter.
  Vector<double, Exec> energy;
  /// This is the highest pixel's value.
  Vector<float, Exec> peak;
};

/// Finds the clusters of any shape. Its workspace grows to the largest stack, by 40 bytes for each pixel that joins.
template <class Exec>
class ComponentFinder {
 public:
  /// Waits.
  ComponentFinder(Exec const& exec, ComponentOptions const& options);
  ComponentFinder(ComponentFinder&&) noexcept;
  ComponentFinder& operator=(ComponentFinder&&) noexcept;
  ~ComponentFinder();

  /// Takes float32 [frame, row, column] without a pedestal, as a FrameCorrector gives them, of which fewer than 2^31
  /// pixels join. Waits, and returns the number of clusters.
  Index search(Array const& frames);
  /// Enqueues the copy of those clusters, into Views of the right lengths.
  void copy_to(Components<Exec> const& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher

#pragma once

#include <thresher/core/detail/axis.hpp>
#include <thresher/core/detail/backend.hpp>

#include <string>
#include <vector>

namespace thresher::detail {

/// Counts that build up on the device. A value is compared with the edges in double, so the result is exact.
template <class Exec>
class Histogram {
 public:
  /// Waits for `exec`.
  Histogram(Exec const& exec, std::string label, Axis const& axis);

  /// Enqueues the counting of `values`.
  void fill(Exec const& exec, Vector<double const, Exec> const& values);
  void fill(Exec const& exec, Vector<float const, Exec> const& values);

  /// Waits for `exec`.
  HistogramCounts counts(Exec const& exec) const;

 private:
  template <class Real>
  void fill_any(Exec const& exec, Vector<Real const, Exec> const& values);

  std::string label_;
  std::vector<double> host_edges_;
  Vector<double, Exec> edges_;
  Vector<Index, Exec> slots_;  // the bins, then underflow, overflow and NaN
};

}  // namespace thresher::detail

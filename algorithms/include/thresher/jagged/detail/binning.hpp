#pragma once

#include <thresher/core/detail/backend.hpp>

#include <limits>
#include <vector>

namespace thresher::detail {

/// Finds a value's bin, just as comparing it with the edges would.
struct Binning {
  /// `on_device` is a copy of `edges`.
  static Binning of(std::vector<double> const& edges, double const* on_device, bool are_equal = true) {
    auto const bins = static_cast<int>(edges.size() - 1);
    double const scale = are_equal ? bins / (edges.back() - edges.front()) : 0;
    double const margin =
        16 * std::numeric_limits<double>::epsilon() * (max(-edges.front(), edges.back()) * scale + bins);
    return {on_device, bins, edges.front(), edges.back(), scale, margin};
  }

  /// After the bins come underflow, overflow and NaN.
  KOKKOS_FORCEINLINE_FUNCTION int slot(double value) const {
    if (!(value >= low && value < high)) return bins + (value < low ? 0 : value >= high ? 1 : 2);
    if (scale == 0) return search(value);
    double const position = (value - low) * scale;
    int bin = min(static_cast<int>(position), bins - 1);
    if (position - bin > margin && position - bin < 1 - margin) return bin;
    while (value < edges[bin]) --bin;
    while (value >= edges[bin + 1]) ++bin;
    return bin;
  }

  KOKKOS_FORCEINLINE_FUNCTION int search(double value) const {
    int bin = 0;
    for (int end = bins; end - bin > 1;) {
      int const middle = (bin + end) >> 1;
      (edges[middle] <= value ? bin : end) = middle;
    }
    return bin;
  }

  double const* edges;
  int bins;
  double low;
  double high;
  double scale;   // 0 for unequal bins
  double margin;  // how near an edge, in bins, rounding can put a value on the wrong side
};

}  // namespace thresher::detail

#pragma once

// Histogram types for host code that does not include Kokkos.

#include <cstdint>
#include <vector>

namespace thresher::detail {

/// Equal bins on [low, high). Each bin is [edge, next edge), with the edges that numpy.linspace gives.
struct Axis {
  static constexpr std::int64_t max_bins = 1 << 20;

  std::int64_t bins = 100;
  double low = 0;
  double high = 200;

  /// Throws std::invalid_argument unless the edges are finite and increase.
  std::vector<double> edges() const;
};

struct HistogramCounts {
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
  std::int64_t underflow = 0;
  std::int64_t overflow = 0;
  std::int64_t nan = 0;

  bool operator==(HistogramCounts const&) const = default;
};

}  // namespace thresher::detail

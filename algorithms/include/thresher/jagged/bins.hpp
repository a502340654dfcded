#pragma once

// These types say what a histogram is made from, and what it gives. This header needs no Kokkos.

#include <cstdint>
#include <vector>

namespace thresher::jagged {

/// Holds the edges of one axis. Each bin is [edge, next edge), the last one too. Both makers throw
/// std::invalid_argument unless the edges are finite and increase.
class Bins {
 public:
  /// No histogram has more bins than this, over all its axes.
  static constexpr std::int64_t max_bins = 1 << 20;

  /// Takes the edges that numpy.linspace gives.
  static Bins equal(std::int64_t count, double low, double high);
  static Bins between(std::vector<double> edges);

  std::vector<double> const& edges() const { return edges_; }
  std::int64_t size() const { return std::ssize(edges_) - 1; }
  bool are_equal() const { return are_equal_; }

 private:
  Bins(std::vector<double> edges, bool are_equal) : edges_(std::move(edges)), are_equal_(are_equal) {}

  std::vector<double> edges_;
  bool are_equal_;
};

/// Describes a histogram's axes, and says whether its entries have weights.
struct HistogramOptions {
  static constexpr std::size_t max_axes = 20;

  /// There may be 1 to `max_axes`.
  std::vector<Bins> axes;
  bool weighted = false;
};

/// Holds one bin's entries and sums. The sums are exact, and rounded once. Without weights they equal `entries`.
struct Bin {
  std::int64_t entries = 0;
  double weight = 0;
  /// This is the sum of the squared weights.
  double variance = 0;

  bool operator==(Bin const&) const = default;
};

/// Holds a histogram's bins on the host. An entry outside them goes to `nan` if any of its values is NaN, or else to
/// `underflow` if any is too low.
struct HistogramValues {
  /// The last axis runs fastest.
  std::vector<Bin> bins;
  Bin underflow;
  Bin overflow;
  Bin nan;

  bool operator==(HistogramValues const&) const = default;
};

}  // namespace thresher::jagged

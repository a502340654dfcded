#pragma once

// A Tally holds a histogram as integers, which add up to the same in any order. This header needs no Kokkos.

#include <thresher/jagged/bins.hpp>

#include <span>

namespace thresher::jagged {

/// Describes a number in fixed point, which is the sum of limb[i] 2^(bits i + lowest). A double adds to three limbs,
/// and no carry is needed before 2^36 of them.
struct FixedPoint {
  static constexpr int bits = 27;
  static constexpr int limbs = 15;
  static constexpr int lowest = -250;
  /// A weight's magnitude is below this.
  static constexpr double limit = 0x1p64;
  static constexpr std::int64_t max_terms = std::int64_t{1} << 36;

  /// Returns the nearest double.
  static double value(std::span<std::int64_t const> limbs);
};

/// The words hold each bin and then underflow, overflow and NaN: its entries, and with weights the limbs of both sums.
/// The last word counts the entries that were refused.
struct Tally {
  static constexpr int outside = 3;
  static constexpr int weighted_stride = 1 + 2 * FixedPoint::limbs;

  /// Makes an empty one. Throws std::invalid_argument for axes that cannot be.
  explicit Tally(HistogramOptions const& options);

  void add(std::span<std::int64_t const> others);
  Bin bin(std::size_t slot) const;
  /// Throws if an entry was refused.
  HistogramValues values() const;

  int stride;
  std::vector<std::int64_t> words;
};

}  // namespace thresher::jagged

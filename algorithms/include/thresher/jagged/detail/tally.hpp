#pragma once

// A histogram as integers, which add up to the same in any order. This header needs no Kokkos.

#include <thresher/jagged/bins.hpp>

#include <span>

namespace thresher::detail {

/// A number in fixed point, as the sum of limb[i] 2^(bits i + lowest). A double adds to three limbs, and no carry is
/// needed before 2^36 of them.
struct FixedPoint {
  static constexpr int bits = 27;
  static constexpr int limbs = 15;
  static constexpr int lowest = -250;
  /// A weight's magnitude is below this.
  static constexpr double limit = 0x1p64;
  static constexpr std::int64_t max_terms = std::int64_t{1} << 36;

  /// Rounded to nearest.
  static double value(std::span<std::int64_t const> limbs);
};

/// For each bin and then underflow, overflow and NaN, the entries, and with weights the limbs of both sums. The last
/// word counts the entries that were refused.
struct Tally {
  static constexpr int outside = 3;
  static constexpr int weighted_stride = 1 + 2 * FixedPoint::limbs;

  /// Empty. Throws std::invalid_argument for axes that cannot be.
  explicit Tally(jagged::HistogramOptions const& options);

  void add(std::span<std::int64_t const> others);
  jagged::Bin bin(std::size_t slot) const;
  /// Throws if an entry was refused.
  jagged::HistogramValues values() const;

  int stride;
  std::vector<std::int64_t> words;
};

}  // namespace thresher::detail

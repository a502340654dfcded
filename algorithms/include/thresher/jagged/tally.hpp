#pragma once

// A Tally holds a histogram as integers, which add up to the same in any order. This header needs no Kokkos.

#include <thresher/jagged/bins.hpp>

#include <array>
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

/// The words form planes, each with one word for each cell and a last one. The first plane counts the entries, and its
/// last word those that were refused. With weights, each limb of both sums has a plane too. The limbs that few weights
/// reach come last, and planes of zeros at the end are left out, so usual weights take 7 to 11 planes of the 31.
///
/// The cells are the bins, and then underflow, overflow and NaN. With `has_flows`, each axis has those three itself.
class Tally {
 public:
  static constexpr int outside = 3;
  static constexpr int weighted_planes = 1 + 2 * FixedPoint::limbs;
  static constexpr std::int64_t max_cells = 1 << 23;
  /// All layers of a histogram have at most so many together.
  static constexpr std::int64_t max_layered_cells = 1 << 25;

  /// Throws std::invalid_argument for axes that cannot be.
  static std::int64_t cells_of(HistogramOptions const& options, bool has_flows = false);
  static int plane_of(int limb, bool is_of_squares);

  /// Makes an empty one.
  explicit Tally(HistogramOptions const& options, bool has_flows = false);

  std::int64_t cells() const { return cells_; }
  /// Adds words to those from the start of `plane` on.
  void add(std::span<std::int64_t const> others, int plane = 0);
  Bin bin(std::size_t cell) const { return rounded(sums_of(cell)); }
  /// Throws if an entry was refused.
  HistogramValues values() const;
  /// With `has_flows`, this gives the bins with one more at both ends of each axis. NaN counts as overflow there.
  std::vector<Bin> with_flows() const;

  std::vector<std::int64_t> words;

 private:
  /// Holds a cell's entries, and the limbs of its two sums in their order.
  using Sums = std::array<std::int64_t, weighted_planes>;

  Sums sums_of(std::size_t cell) const;
  Bin rounded(Sums const& sums) const;
  std::vector<Bin> regrouped(bool keeps_flows) const;

  std::int64_t cells_;
  bool weighted_;
  /// With `has_flows`, this has the number of bins on each axis.
  std::vector<std::int64_t> sizes_;
};

}  // namespace thresher::jagged

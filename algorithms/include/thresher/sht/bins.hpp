#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace thresher::sht {

/// Bins gather the degrees up to lmax into bandpowers. A bandpower is the weighted mean of f_l C_l over its bin, and
/// decoupling takes f_l C_l to be constant there. All that makes them throws std::invalid_argument for an empty bin.
struct Bins {
  static constexpr int max_count = 8192;

  /// Makes as many whole bins of `width` degrees, from `lmin` on, as fit up to lmax.
  static Bins linear(std::int64_t lmax, std::int64_t width, std::int64_t lmin = 2);
  /// Bin i has the degrees from `edges[i]` to `edges[i + 1]` - 1.
  static Bins from_edges(std::int64_t lmax, std::span<std::int64_t const> edges);

  /// Returns the same bins with f_l = l (l + 1) / 2 pi, whose bandpowers are D_l.
  Bins of_dl() const;
  /// Throws unless each degree has a bin or -1, and the weights and factors of those in a bin are finite and positive.
  /// A weight may be 0, if its bin has another.
  void check() const;

  int lmax() const { return static_cast<int>(bin_of.size()) - 1; }
  int count() const;
  /// Returns the weighted mean of l in each bin.
  std::vector<double> centres() const;
  /// Returns what each C_l is multiplied by in its bandpower: f_l, times its share of the bin's weights.
  std::vector<double> shares() const;

  // These have a value for each l from 0.

  /// Bins are counted from 0, and -1 leaves a degree out.
  std::vector<int> bin_of{};
  std::vector<double> weights = std::vector<double>(bin_of.size(), 1);
  std::vector<double> factors = std::vector<double>(bin_of.size(), 1);
};

}  // namespace thresher::sht

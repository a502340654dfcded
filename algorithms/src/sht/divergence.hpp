#pragma once

// These rules decide whether an iterated analysis has failed. All of this runs on the host.

#include <thresher/sht/grid.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

namespace thresher::detail {

/// Says whether the grid has rings and pixels enough for the band. With the grid's own weights, the eigenvalues of Y^H
/// W Y then stay below 2, and so an iteration cannot diverge.
inline bool resolves(sht::Grid const& grid, sht::Band band) {
  if (grid.nside() > 0) return band.lmax < 3 * grid.nside();
  if (grid.geometry()) return 2 * band.lmax <= grid.usual_lmax();
  return band.lmax < std::ssize(grid.rings()) && 2 * band.mmax < grid.rings().front().pixels;
}

/// Follows the squared norms of an iteration's corrections, of which the first estimate is one. Each correction is the
/// one before times the symmetric 1 - Y^H W Y, so once they grow, they grow for ever.
class Corrections {
 public:
  /// `map` is the squared norm of the map. Corrections far below it are rounding errors, which may grow and shrink.
  Corrections(double map, double first) : rounding_(1e-20 * map), smallest_(first), last_(first) {}

  void add(double square) {
    smallest_ = std::min(smallest_, last_);
    last_ = square;
  }

  /// Just beyond the grid's band they drift by a fraction of a percent, which is not growth. A map that is not
  /// finite is not the iteration's fault.
  bool have_grown() const { return std::isfinite(rounding_) && !(last_ <= std::max(1.1 * 1.1 * smallest_, rounding_)); }

  /// Says whether they have stopped shrinking, at least by a tenth a step.
  bool have_stalled() const { return last_ > std::max(0.9 * 0.9 * smallest_, rounding_); }

 private:
  double rounding_;
  double smallest_;
  double last_;
};

/// HEALPix's polar rings cannot tell a degree l from one near 4.9 nside - l. Where the band holds both, the iteration
/// swings between them for ever, with corrections that need not grow. On a coarse grid that reaches the degrees up to
/// nside from an lmax of 3.5 nside on.
inline bool may_spoil_low_degrees(sht::Grid const& grid, sht::Band band) {
  return grid.nside() > 0 && 2 * band.lmax >= 7 * grid.nside();
}

/// Finds the first degree up to nside whose C_l an iteration has changed by over 5%. The first estimate is good there,
/// so such a change is an error. `first` and `last` are the spectra before and after, as [spectrum, l], and begin with
/// those of each of the sky's rows.
///
/// A degree that the map hardly has is all error even in the first estimate. So the change must also pass 5% of the C_l
/// at which a band l + 1 degrees wide would hold a twentieth of the power of T, or of E and B together.
inline std::optional<int> spoiled_degree(int nside, int lmax, sht::Fields fields, std::span<double const> first,
                                         std::span<double const> last) {
  std::size_t const degrees = lmax + 1;
  int const rows = sht::rows_of(fields);
  auto const kind_of = [&](int row) { return sht::spin_of(fields, row) == sht::Spin::two ? 1 : 0; };
  std::array<double, 2> power{};
  for (int row = 0; row < rows; ++row) {
    for (int l = 0; l <= lmax; ++l) power[kind_of(row)] += (2 * l + 1) * first[row * degrees + l];
  }
  for (int l = 0; l <= nside; ++l) {
    for (int row = 0; row < rows; ++row) {
      std::size_t const i = row * degrees + l;
      double const faint = power[kind_of(row)] / (20.0 * (l + 1) * (2 * l + 1));
      if (std::abs(last[i] - first[i]) > 0.05 * std::max(first[i], faint)) return l;
    }
  }
  return std::nullopt;
}

}  // namespace thresher::detail

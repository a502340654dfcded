#pragma once

// The stages of a transform share these checks, and pass their results to each other as Modes.

#include <thresher/core/check.hpp>
#include <thresher/core/detail/backend.hpp>
#include <thresher/sht/grid.hpp>
#include <thresher/sht/healpix.hpp>
#include <thresher/sht/views.hpp>

#include <bit>

namespace thresher::detail {

using sht::Spin;

inline void check_alm(sht::Band const& band, Matrix const& alm) {
  sht::Band::checked(band.lmax, band.mmax);
  require(alm.length == band.size(), "sht: a row has ", alm.length, " a_lm, but lmax ", band.lmax, " and mmax ",
          band.mmax, " make ", band.size());
  require(alm.is_float || reinterpret_cast<std::uintptr_t>(alm.data) % sizeof(Complex) == 0,
          "sht: the a_lm are not aligned");
}

inline void check_filter(sht::Band const& band, Matrix const& filter, Index rows) {
  require(filter.length > band.lmax, "sht: the filter ends at l = ", filter.length - 1, ", but lmax is ", band.lmax);
  require(filter.count > 0 && rows % filter.count == 0, "sht: the filter has ", filter.count, " rows, but the a_lm ",
          rows);
}

/// Returns the logarithm of a NESTED map's nside, or throws if a map of this length cannot be NESTED.
inline int nested_order(Index pixels) {
  auto const nside = static_cast<unsigned>(sht::nside_of(pixels));
  require(std::has_single_bit(nside) && nside <= sht::Grid::max_nside, "sht: a map has ", pixels,
          " pixels, but NESTED needs 12 nside^2 with a power of 2 up to ", sht::Grid::max_nside);
  return std::countr_zero(nside);
}

inline void check_skies(Index rows, sht::Fields fields) {
  require(rows % static_cast<int>(fields) == 0, "sht: there are ", rows, " rows, but a sky has ",
          static_cast<int>(fields));
}

/// This points to the Fourier modes of each ring, for the rows of one pass. A plan keeps its own in blocks of a few
/// orders, which both the stage that walks along rings and the one that walks along orders find close together.
struct Modes {
  static constexpr int block = 8;

  Complex* data;
  Index row_stride;
  Index block_stride;
  Index ring_stride;
  /// With this, orders too high to matter on a ring are neither written nor read.
  bool trimmed;

  KOKKOS_FORCEINLINE_FUNCTION Complex& at(int row, int ring, unsigned m) const {
    return data[row * row_stride + ring * ring_stride + m / block * block_stride + m % block];
  }
  Modes from(Index row) const { return {data + row * row_stride, row_stride, block_stride, ring_stride, trimmed}; }
};

/// Says where the modes of each order lie. Those of another spin than 2 come from scalar sums of the order |m - spin|,
/// and the orders below the spin have room of their own.
struct OrderSlots {
  int spin = 0;
  int first_low = 0;

  KOKKOS_FORCEINLINE_FUNCTION int operator()(int m) const { return m >= spin ? m - spin : first_low + spin - m; }
};

/// Beyond this order, harmonics of spin 0 and 2 up to degree `lmax` are under 2^-60 on the ring. Past the turning point
/// at m = l sin(theta) they fall at least as fast as a Bessel function, in units of its cube root.
inline int highest_order(int lmax, double sin_theta) {
  double const turning = (lmax + 3) * sin_theta;
  return static_cast<int>(turning + 14 * std::cbrt(turning)) + 14;
}

}  // namespace thresher::detail

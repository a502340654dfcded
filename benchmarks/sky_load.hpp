#pragma once

// The skies that the transforms' steps work on: lmax is 2 nside, and the Gauss grid has 2 nside rings of 4 nside
// pixels.

#include "device_step.hpp"
#include "sht/series_table.hpp"

#include <thresher/core/memory.hpp>

namespace thresher::benchmarks {

/// Two operations for each multiply-add on a point of a tile, from that tile's first step on.
template <class Exec>
double operations_of(detail::Series const& series, detail::SeriesLayout const& layout, int points, int terms) {
  auto const first_steps = to_host(Exec(), Vector<int const, Exec>(series.first_steps, series.orders * series.tiles()));
  double steps = 0;
  for (int m = 0; m < series.orders; ++m) {
    for (int begin = 0; begin < points; begin += series.tile) {
      int const left =
          detail::true_steps(layout.spin, layout.lmax, m) - first_steps[m * series.tiles() + begin / series.tile];
      steps += static_cast<double>(std::max(left, 0)) * std::min(series.tile, points - begin);
    }
  }
  return 2 * (2 + terms) * steps;
}

/// Of the Legendre stage, for one scalar map or for Q and U.
template <class Exec>
double legendre_operations(sht::Grid const& grid, sht::Band band, bool spin_two) {
  auto const count = [&](detail::SeriesLayout const& layout, Index points, int terms) {
    return operations_of<Exec>(detail::SeriesTable<Exec>(Exec(), layout).series(), layout, static_cast<int>(points),
                               terms);
  };
  detail::SeriesLayout const scalar(grid, {band.lmax + (spin_two ? 2 : 0), band.mmax}, detail::Spin::zero);
  if (!spin_two) return count(scalar, std::ssize(scalar.points), 4);
  detail::SeriesLayout const polar(grid, band, detail::Spin::two);
  return count(scalar, std::ssize(scalar.points) - std::ssize(polar.points) / 2, 8) +
         count(polar, std::ssize(polar.points), 4);
}

}  // namespace thresher::benchmarks

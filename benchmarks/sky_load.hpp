#pragma once

// These functions count the floating-point operations of the Legendre stage.

#include "device_step.hpp"
#include "sht/series_table.hpp"

#include <thresher/core/memory.hpp>

namespace thresher::benchmarks {

/// Counts two operations for each multiply-add on a point of a tile, from that tile's first step on.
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

/// Counts those of one field: a scalar map, or Q and U.
template <class Exec>
double legendre_operations(sht::Grid const& grid, sht::Band band, sht::Spin spin) {
  auto const count = [&](detail::SeriesLayout const& layout, Index points, int terms) {
    return operations_of<Exec>(detail::SeriesTable<Exec>(Exec(), layout).series(), layout, static_cast<int>(points),
                               terms);
  };
  detail::SeriesLayout const scalar(grid, {band.lmax + static_cast<int>(spin), band.mmax}, 0);
  if (spin == sht::Spin::zero) return count(scalar, std::ssize(scalar.points), 4);
  detail::SeriesLayout const polar(grid, band, 2);
  return count(scalar, std::ssize(scalar.points) - std::ssize(polar.points) / 2, 8) +
         count(polar, std::ssize(polar.points), 4);
}

}  // namespace thresher::benchmarks

#pragma once

// These kernels apply the weights of an analysis, and sum its norms.

#include "sht/modes.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace thresher::detail {

/// Pixel weights repeat in each quarter of a ring, mirrored about its middle, so files hold an eighth of the northern
/// ones.
struct WeightedRing {
  Index first_pixel;
  Index first_weight;
  double weight;
  int pixels;
  int shift;  // 1 if its pixels start half a step from phi = 0

  static std::vector<WeightedRing> table(sht::Grid const& grid, std::vector<double> const& of_rings,
                                         std::vector<double> const& of_pixels) {
    Index const nside = grid.nside();
    auto const check = [&](char const* name, std::vector<double> const& weights, Index size) {
      require(weights.empty() || nside > 0, "sht: ", name, " are only for HEALPix");
      require(weights.empty() || std::ssize(weights) == size, "sht: there are ", weights.size(), ' ', name,
              ", but nside ", nside, " needs ", size);
      require(std::ranges::all_of(weights, [](double w) { return std::isfinite(w) && w > -1; }), "sht: ", name,
              " must be finite and above -1");
    };
    auto const rings = grid.rings();
    std::vector<WeightedRing> result(rings.size());
    check("ring weights", of_rings, 2 * nside);
    require(of_rings.empty() || of_pixels.empty(), "sht: give either ring weights or pixel weights");
    Index stored = 0;
    for (std::size_t r = 0; 2 * r < rings.size(); ++r) {
      sht::Ring const& ring = rings[r];
      int const shift = ring.phi0 != 0 ? 1 : 0;
      for (std::size_t const place : {r, rings.size() - 1 - r}) {
        result[place] = {rings[place].first_pixel, stored, ring.weight * (of_rings.empty() ? 1 : 1 + of_rings[r]),
                         grid.pixels_of(rings[place]), shift};
      }
      stored += (ring.pixels / 4 - shift) / 2 + 1;
    }
    check("pixel weights", of_pixels, stored);
    return result;
  }
};

/// weighted = W (maps - model), with a row for each ring of each map. Each thread also leaves its part of the weighted
/// sum of squares.
template <int Threads>
struct Weigh {
  WeightedRing const* rings;
  int ring_count;
  double const* pixel_weights;  // or null
  Matrix maps;
  double const* model;  // or null
  double* weighted;     // or null
  double* squares;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    WeightedRing const ring = rings[row % ring_count];
    Index const first = row / ring_count * maps.length + ring.first_pixel;
    int const quarter = ring.pixels / 4;
    double sum = 0;
    share.each(0, ring.pixels, [&](int j) {
      double const value = maps.real(first + j) - (model == nullptr ? 0 : model[first + j]);
      double weight = ring.weight;
      if (pixel_weights != nullptr)
        weight *= 1 + pixel_weights[ring.first_weight + min(j % quarter, quarter - ring.shift - j % quarter)];
      if (weighted != nullptr) weighted[first + j] = weight * value;
      sum += weight * value * value;
    });
    squares[Index{row} * Threads + share.rank] = sum;
  }
};

/// Leaves each thread's part of the sum of |a_lm|^2 over all m, with a row for each order of each row.
template <int Threads>
struct SumPower {
  Matrix alm;
  sht::Band band;
  double* squares;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    int const m = row % (band.mmax + 1);
    double sum = 0;
    share.each(m, band.lmax + 1, [&](int l) {
      Complex const a = alm.complex(row / (band.mmax + 1) * alm.length + band.index(l, m));
      sum += a.re * a.re + a.im * a.im;
    });
    squares[Index{row} * Threads + share.rank] = m == 0 ? sum : 2 * sum;
  }
};

}  // namespace thresher::detail

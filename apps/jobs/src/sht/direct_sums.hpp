#pragma once

// These sums give single values of a transform, term by term from the definition. They share no code with the library's
// transforms, and so can check them: they have their own pixel centres, the textbook recurrence in l in long double,
// and no FFT.

#include <thresher/sht/grid.hpp>

#include <complex>
#include <span>
#include <vector>

namespace thresher::jobs {

/// Places a HEALPix ring by the formulas of Gorski et al. (2005).
struct DirectRing {
  /// `index` counts from 0 at the north pole.
  DirectRing(int nside, int index);

  /// The longitude of the pixel `j` is pi `half_steps(j)` / `pixels`.
  std::int64_t half_steps(int j) const { return 2 * j + (is_shifted ? 1 : 0); }

  long double cos_theta;
  std::int64_t first_pixel;
  int pixels;
  bool is_shifted;
};

/// A sky has one component, or the three of T, Q and U and of T, E and B. Its arrays are [component, value].
struct DirectSums {
  using Coefficient = std::complex<double>;

  /// Names a few pixels of one ring, by their places in it.
  struct Pixels {
    int ring;
    std::vector<int> places;
  };

  /// Returns Y alm at those pixels, as [pixel, component]. Each ring takes as many steps as there are a_lm.
  std::vector<double> synthesis(std::span<Coefficient const> alm, std::vector<Pixels> const& samples) const;
  /// Returns Y^H maps for every l at the order `m`, as [l, component] from l = 0. It takes a step for each pixel, and
  /// one for each l on each ring.
  std::vector<Coefficient> adjoint(std::span<double const> maps, int m) const;

  int nside;
  sht::Band band;
  int components;
};

}  // namespace thresher::jobs

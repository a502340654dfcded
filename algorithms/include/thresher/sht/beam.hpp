#pragma once

#include <thresher/core/check.hpp>
#include <thresher/sht/grid.hpp>

#include <cmath>
#include <numbers>
#include <vector>

namespace thresher::sht {

/// Returns b_l on the host, as [row of a sky, lmax + 1]: exp(-(l (l + 1) - spin^2) s^2 / 2) with s = `fwhm` / sqrt(8 ln
/// 2), in radians.
inline std::vector<double> gaussian_beam(double fwhm, int lmax, Fields fields = Fields::scalar) {
  require(fwhm >= 0 && fwhm <= 2 * std::numbers::pi, "sht: fwhm is ", fwhm, ", but must be from 0 to 2 pi");
  require(lmax >= 0 && lmax <= Band::max_degree, "sht: lmax is ", lmax);
  double const variance = fwhm * fwhm / (8 * std::numbers::ln2);
  std::vector<double> beam;
  for (int row = 0; row < rows_of(fields); ++row) {
    int const spin = static_cast<int>(spin_of(fields, row));
    for (int l = 0; l <= lmax; ++l) beam.push_back(std::exp(-0.5 * (l * (l + 1.0) - spin * spin) * variance));
  }
  return beam;
}

}  // namespace thresher::sht

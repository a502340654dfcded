#pragma once

// The harmonics one by one, in long double, from the textbook recurrence in l.

#include <thresher/sht/grid.hpp>

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

namespace thresher::tests {

using Wide = long double;
using Numbers = std::vector<std::complex<double>>;

/// sqrt((2 l + 1) / 4 pi) d^l_{m,-spin}(theta) for l = 0 to lmax, which is lambda_lm for spin 0.
inline std::vector<Wide> harmonics(int lmax, int m, int spin, sht::Ring const& ring) {
  Wide const theta = std::atan2(Wide{ring.sin_theta}, Wide{ring.cos_theta});
  int const n = -spin;
  int const first = std::max(m, std::abs(n));
  std::vector<Wide> d(std::max(lmax, first) + 2);
  Wide const log_binomial = std::lgamma(Wide{2.0} * first + 1) - std::lgamma(Wide{1} + std::abs(m + n)) -
                            std::lgamma(Wide{1} + std::abs(m - n));
  d[first] = (m > n && (m - n) % 2 != 0 ? -1 : 1) * std::exp(log_binomial / 2) *
             std::pow(std::cos(theta / 2), std::abs(m + n)) * std::pow(std::sin(theta / 2), std::abs(m - n));
  auto const root = [&](Wide l) { return std::sqrt((l * l - m * m) * (l * l - n * n)); };
  Wide const x = std::cos(theta);
  for (int degree = first; degree < lmax; ++degree) {
    Wide const l = degree;
    d[degree + 1] = degree == 0
                        ? x * d[0]
                        : ((2 * l + 1) * (l * (l + 1) * x - m * n) * d[degree] - (l + 1) * root(l) * d[degree - 1]) /
                              (l * root(l + 1));
  }
  d.resize(lmax + 1);
  for (int l = 0; l <= lmax; ++l) d[l] *= std::sqrt((2 * l + 1) / (4 * std::numbers::pi_v<Wide>));
  return d;
}

/// F_m of each row of one sky, on one ring.
inline Numbers reference_modes(sht::Band band, sht::Fields fields, std::complex<double> const* alm, int m,
                               sht::Ring const& ring) {
  auto const sum = [&](int spin, auto const& coefficient) {
    auto const lambda = harmonics(band.lmax, m, spin, ring);
    std::complex<Wide> total;
    for (int l = m; l <= band.lmax; ++l) total += std::complex<Wide>(coefficient(band.index(l, m))) * lambda[l];
    return std::complex<double>(total);
  };
  Numbers modes;
  if (fields != sht::Fields::qu) modes.push_back(sum(0, [&](auto i) { return alm[i]; }));
  if (fields == sht::Fields::scalar) return modes;
  constexpr std::complex<double> i_unit(0, 1);
  auto const* const e = alm + modes.size() * band.size();
  auto const plus = sum(2, [&](auto i) { return -(e[i] + i_unit * e[band.size() + i]); });
  auto const minus = sum(-2, [&](auto i) { return -(e[i] - i_unit * e[band.size() + i]); });
  modes.insert(modes.end(), {(plus + minus) / 2.0, (plus - minus) / (2.0 * i_unit)});
  return modes;
}

inline std::vector<double> reference_synthesis(sht::Grid const& grid, sht::Band band, sht::Fields fields,
                                               Numbers const& alm) {
  std::int64_t const rows = std::ssize(alm) / band.size();
  std::vector<double> maps(rows * grid.pixels());
  for (std::int64_t first = 0; first < rows; first += static_cast<int>(fields)) {
    for (sht::Ring const& ring : grid.rings()) {
      for (int m = 0; m <= band.mmax; ++m) {
        Numbers const modes = reference_modes(band, fields, &alm[first * band.size()], m, ring);
        for (int j = 0; j < ring.pixels; ++j) {
          auto const phase = std::polar(m == 0 ? 1.0 : 2.0,
                                        m * ring.phi0 + 2 * std::numbers::pi * (m * j % ring.pixels) / ring.pixels);
          for (int row = 0; row < std::ssize(modes); ++row)
            maps[(first + row) * grid.pixels() + ring.first_pixel + j] += (modes[row] * phase).real();
        }
      }
    }
  }
  return maps;
}

template <class A, class B>
double relative_error(A const& found, B const& expected) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += std::norm(found.at(i) - expected[i]);
    size += std::norm(expected[i]);
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

}  // namespace thresher::tests

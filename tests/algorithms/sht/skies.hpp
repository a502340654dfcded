#pragma once

#include "algorithms/sht/reference.hpp"
#include "support/backends.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/sht/plan.hpp>

namespace thresher::tests {

/// Rows on the device that own their memory.
template <class T, class Exec>
struct DeviceRows {
  using Real = std::conditional_t<std::is_same_v<T, float> || std::is_same_v<T, Kokkos::complex<float>>, float, double>;
  static constexpr Index parts = std::is_floating_point_v<T> ? 1 : 2;

  DeviceRows(OnBackend<Exec> const& backend, Index rows, std::vector<Real> const& values)
      : test(backend),
        storage(test.to_device(values)),
        view(reinterpret_cast<T*>(storage.data()), rows, rows == 0 ? 0 : std::ssize(values) / parts / rows) {}
  /// Full of NaN.
  DeviceRows(OnBackend<Exec> const& backend, Index rows, Index length)
      : DeviceRows(backend, rows, std::vector<Real>(rows * length * parts, NAN)) {}

  std::vector<double> reals() const {
    auto const values = test.to_host(storage);
    return {values.begin(), values.end()};
  }

  Numbers numbers() const {
    auto const values = reals();
    auto const* const first = reinterpret_cast<std::complex<double> const*>(values.data());
    return {first, first + values.size() / 2};
  }

  OnBackend<Exec> const& test;
  Vector<Real, Exec> storage;
  sht::Maps<T, Exec> view;
};

template <class Exec>
using DeviceMaps = DeviceRows<double, Exec>;
template <class Exec>
using DeviceAlm = DeviceRows<Kokkos::complex<double>, Exec>;

/// Real and imaginary parts of a_lm that real maps can have.
template <class Real = double>
std::vector<Real> random_alm_parts(sht::Band band, Index rows, sht::Fields fields, std::uint64_t seed = 1) {
  auto parts = random_values<Real>(2 * rows * band.size(), -1, 1, seed);
  for (Index row = 0; row < rows; ++row) {
    bool const has_spin = fields == sht::Fields::qu || (fields == sht::Fields::tqu && row % 3 > 0);
    for (int m = 0; m <= std::min(band.mmax, 1); ++m) {
      for (int l = m; l <= band.lmax; ++l) {
        Real* const value = &parts[2 * (row * band.size() + band.index(l, m))];
        if (has_spin && l < 2) value[0] = value[1] = 0;
        if (m == 0) value[1] = 0;
      }
    }
  }
  return parts;
}

}  // namespace thresher::tests

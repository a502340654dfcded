#pragma once

#include <thresher/core/views.hpp>

#include <Kokkos_Complex.hpp>

namespace thresher::sht {

// `Real` is double or float; the arithmetic is in double for both. Functions also take these Views with const elements
// as inputs, and need them contiguous.

/// [row, pixel]
template <class Real, class Exec>
using Maps = Kokkos::View<Real**, Kokkos::LayoutRight, typename Exec::memory_space>;

/// [row, Band::index(l, m)]
template <class Real, class Exec>
using Alm = Kokkos::View<Kokkos::complex<Real>**, Kokkos::LayoutRight, typename Exec::memory_space>;

/// [row, ring, m]: F_m, where a ring's values are F_0 + 2 Re sum F_m exp(i m phi).
template <class Exec>
using RingModes = Kokkos::View<Kokkos::complex<double>***, Kokkos::LayoutRight, typename Exec::memory_space>;

}  // namespace thresher::sht

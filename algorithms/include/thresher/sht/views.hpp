#pragma once

// These are the Views that the transforms take.

#include <thresher/sht/detail/matrix.hpp>

namespace thresher::sht {

// `Real` is double or float; the arithmetic is in double for both. Functions also take these Views with const elements
// as inputs, and need them contiguous.

/// Maps are indexed as [row, pixel].
template <class Real, class Exec>
using Maps = Kokkos::View<Real**, Kokkos::LayoutRight, typename Exec::memory_space>;

/// a_lm are indexed as [row, Band::index(l, m)].
template <class Real, class Exec>
using Alm = Kokkos::View<Kokkos::complex<Real>**, Kokkos::LayoutRight, typename Exec::memory_space>;

/// The F_m are indexed as [row, ring, m]. A ring's values are F_0 + 2 Re sum F_m exp(i m phi).
template <class Exec>
using RingModes = Kokkos::View<Kokkos::complex<double>***, Kokkos::LayoutRight, typename Exec::memory_space>;

// A parameter of one of these types takes any View like those above, or an Array in the memory of `Exec`.

template <class Exec>
using RealIn = std::type_identity_t<detail::MatrixArgument<Exec, 1, false>>;
template <class Exec>
using RealOut = std::type_identity_t<detail::MatrixArgument<Exec, 1, true>>;
template <class Exec>
using ComplexIn = std::type_identity_t<detail::MatrixArgument<Exec, 2, false>>;
template <class Exec>
using ComplexOut = std::type_identity_t<detail::MatrixArgument<Exec, 2, true>>;

}  // namespace thresher::sht

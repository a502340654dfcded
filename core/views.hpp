#pragma once

#include <Kokkos_Core.hpp>

namespace thresher {

/// A contiguous one-dimensional View in the memory of `Exec`, which is `Kokkos::Cuda` or `Kokkos::OpenMP`.
template <class T, class Exec>
using Vector = Kokkos::View<T*, typename Exec::memory_space>;

}  // namespace thresher

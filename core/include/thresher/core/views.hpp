#pragma once

// This header names the Views that the library takes and returns, and makes them without the fills and fences of
// Kokkos's defaults.

#include <thresher/core/detail/compat.hpp>

#include <cstdint>
#include <string>
#include <type_traits>

namespace thresher {

using Index = std::int64_t;

template <class Exec>
inline constexpr bool is_gpu = !std::is_same_v<Exec, Kokkos::OpenMP>;

/// A contiguous one-dimensional View in the memory of `Exec`, which is `Kokkos::Cuda` or `Kokkos::OpenMP`.
template <class T, class Exec>
using Vector = Kokkos::View<T*, typename Exec::memory_space>;

/// Host memory that `Exec` reaches directly.
template <class T, class Exec>
using PinnedVector = Kokkos::View<T*, std::conditional_t<is_gpu<Exec>, detail::PinnedSpace, Kokkos::HostSpace>>;

template <class T>
using HostVector = Kokkos::View<T*, Kokkos::HostSpace>;

template <class View>
Index length(View const& view) {
  return static_cast<Index>(view.extent(0));
}

/// Leaves the values unset, so it neither fills nor fences.
template <class T, class Exec>
Vector<T, Exec> allocate(Exec const& exec, std::string const& label, Index size) {
  return Vector<T, Exec>(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label), size);
}

template <class T, class Exec>
PinnedVector<T, Exec> allocate_pinned(std::string const& label, Index size) {
  return PinnedVector<T, Exec>(Kokkos::view_alloc(Kokkos::WithoutInitializing, label), size);
}

template <class View>
View slice(View const& view, Index begin, Index end) {
  return Kokkos::subview(view, Kokkos::pair<Index, Index>(begin, end));
}

}  // namespace thresher

#pragma once

#include <thresher/core/detail/compat.hpp>
#include <thresher/core/views.hpp>

#include <cstdint>
#include <string>
#include <type_traits>

/// Expands `INSTANTIATE(Exec)` for each backend of this build.
#ifdef KOKKOS_ENABLE_CUDA
#define THRESHER_FOR_EACH_BACKEND(INSTANTIATE) INSTANTIATE(Kokkos::OpenMP) INSTANTIATE(Kokkos::Cuda)
#else
#define THRESHER_FOR_EACH_BACKEND(INSTANTIATE) INSTANTIATE(Kokkos::OpenMP)
#endif

// THRESHER_UNROLL keeps a GPU thread's small arrays in registers.
// THRESHER_KEEP_LOOP stops a GPU's compiler from unrolling a loop whose body is long already.
// THRESHER_INDEPENDENT lets the host compiler vectorise a loop whose pointers might overlap.
#ifdef __CUDA_ARCH__
#define THRESHER_UNROLL _Pragma("unroll")
#define THRESHER_KEEP_LOOP _Pragma("unroll 1")
#define THRESHER_INDEPENDENT
#else
#define THRESHER_UNROLL
#define THRESHER_KEEP_LOOP
#define THRESHER_INDEPENDENT _Pragma("omp simd")
#endif

namespace thresher::detail {

using Index = std::int64_t;

template <class Exec>
inline constexpr bool is_gpu = !std::is_same_v<Exec, Kokkos::OpenMP>;

/// Picks a tuning constant by backend.
template <class Exec>
constexpr int tuned(int gpu, int cpu) {
  return is_gpu<Exec> ? gpu : cpu;
}

/// Host memory that `Exec` reaches directly.
template <class T, class Exec>
using PinnedVector = Kokkos::View<T*, std::conditional_t<is_gpu<Exec>, PinnedSpace, Kokkos::HostSpace>>;

template <class T>
using HostVector = Kokkos::View<T*, Kokkos::HostSpace>;

KOKKOS_FORCEINLINE_FUNCTION constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

template <class View>
Index length(View const& view) {
  return static_cast<Index>(view.extent(0));
}

/// Uninitialised, so it neither fills nor fences.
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

}  // namespace thresher::detail

#pragma once

// This header lets one kernel source serve both backends. It lists them, and has the constants and pragmas that differ.

#include <thresher/core/detail/compat.hpp>
#include <thresher/core/views.hpp>

/// Expands `INSTANTIATE(Exec)` for each backend of this build. An engine that has another beside it for OpenMP is
/// compiled with THRESHER_GPU_ONLY.
#ifdef THRESHER_GPU_ONLY
#define THRESHER_FOR_EACH_BACKEND(INSTANTIATE) INSTANTIATE(Kokkos::Cuda)
#elif defined(KOKKOS_ENABLE_CUDA)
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

/// Picks a tuning constant by backend.
template <class Exec>
constexpr int tuned(int gpu, int cpu) {
  return is_gpu<Exec> ? gpu : cpu;
}

KOKKOS_FORCEINLINE_FUNCTION constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace thresher::detail

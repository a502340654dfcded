#pragma once

// A warp multiplies small matrices of doubles on a GPU's tensor cores, and each of its lanes holds a fragment of them.
// The same GPUs can fetch the next factors meanwhile.

#include <thresher/core/detail/intrinsics.hpp>

namespace thresher::detail {

/// Says whether this build is for a GPU whose tensor cores multiply doubles faster than its other units.
constexpr bool has_double_tensor_cores() {
#ifdef __CUDA_ARCH_LIST__
  for (int const arch : {__CUDA_ARCH_LIST__}) {
    if (arch != 800 && arch != 900) return false;
  }
  return true;
#else
  return false;
#endif
}

/// Adds the product of A, which is 16 x 16, and B, which is 16 x 8, to C. Lane 4 g + t holds A[g + 8 i][t + 4 j] as
/// a[2 j + i], B[t + 4 j][g] as b[j], and C[g + 8 i][2 t + j] as c[2 i + j]. Every lane of the warp must call it.
KOKKOS_FORCEINLINE_FUNCTION void multiply_fragments_plainly(int lane, double const (&a)[8], double const (&b)[4],
                                                            double (&c)[4]) {
  for (int k = 0; k < 16; ++k) {
    for (int n = 0; n < 4; ++n) {
      c[n] = ::fma(shuffle(a[k / 4 * 2 + n / 2], lane / 4 * 4 + k % 4),
                   shuffle(b[k / 4], (lane % 4 * 2 + n % 2) * 4 + k % 4), c[n]);
    }
  }
}

/// Does the same on the tensor cores, where the GPU has them.
KOKKOS_FORCEINLINE_FUNCTION void multiply_fragments([[maybe_unused]] int lane, double const (&a)[8],
                                                    double const (&b)[4], double (&c)[4]) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %10, %11}, "
      "{%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]), "d"(b[0]), "d"(b[1]),
        "d"(b[2]), "d"(b[3]));
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#pragma unroll
  for (int n = 0; n < 8; ++n) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c[n % 2 * 2]), "+d"(c[n % 2 * 2 + 1])
        : "d"(a[n]), "d"(b[n / 2]));
  }
#else
  multiply_fragments_plainly(lane, a, b, c);
#endif
}

/// Starts a copy from global memory to a team's scratch that takes no register. Unless `wanted`, it writes zeros and
/// reads nothing.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void start_copy(T& to, T const* from, bool wanted) {
  static_assert(sizeof(T) == 16 && alignof(T) == 16);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(&to))),
      "l"(__cvta_generic_to_global(from)), "r"(wanted ? 16 : 0)
      : "memory");
#else
  to = wanted ? *from : T{};
#endif
}

/// Waits for the copies that this thread has started.
KOKKOS_FORCEINLINE_FUNCTION void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace thresher::detail

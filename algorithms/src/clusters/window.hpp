#pragma once

// These functions take the sums and maxima of windows that slide along a line.

#include <thresher/core/detail/repeat.hpp>

namespace thresher::detail {

inline constexpr int min_window = 3;
inline constexpr int max_window = 9;

/// Calls `work` with the window's size as a compile-time constant.
template <int Size = min_window, class Work>
void with_window_size(int size, Work const& work) {
  if constexpr (Size < max_window) {
    if (size != Size) return with_window_size<Size + 1>(size, work);
  }
  work(std::integral_constant<int, Size>{});
}

/// Holds the sum and the largest of each of `Count` neighbouring windows along a line.
template <class Real, int Count>
struct Windows {
  Real sum[Count];
  Real largest[Count];
};

/// Each sum is added up from left to right, so it has the same bits wherever a tile or a thread's share begins.
template <int Size, int Count, class Real>
KOKKOS_FORCEINLINE_FUNCTION void sliding_sums(Real const (&line)[Size + Count - 1], Real (&sums)[Count]) {
  repeat<Count>([&](int w) {
    sums[w] = line[w];
    repeat<Size - 1>([&](int i) { sums[w] += line[w + 1 + i]; });
  });
}

/// Finds the maxima of windows `First` to `First + Count - 1`. What they have in common is compared once.
template <int Size, int Count, int First = 0, class Real, int Length, int All>
KOKKOS_FORCEINLINE_FUNCTION void sliding_maxima(Real const (&line)[Length], Real (&maxima)[All]) {
  if constexpr (Count > Size) {
    sliding_maxima<Size, Count / 2, First>(line, maxima);
    sliding_maxima<Size, Count - Count / 2, First + Count / 2>(line, maxima);
  } else {
    constexpr int last = First + Count - 1;
    Real left = line[last];
    repeat<Size - Count>([&](int i) { left = max(left, line[last + 1 + i]); });
    maxima[last] = left;
    repeat<Count - 1>([&](int i) { maxima[last - 1 - i] = left = max(left, line[last - 1 - i]); });
    Real right = line[Count > 1 ? First + Size : 0];
    repeat<Count - 1>([&](int i) {
      if (i > 0) right = max(right, line[First + Size + i]);
      maxima[First + 1 + i] = max(maxima[First + 1 + i], right);
    });
  }
}

/// Returns the windows along the line at(0), at(1), ...
template <int Size, int Count, class Real, class At>
KOKKOS_FORCEINLINE_FUNCTION Windows<Real, Count> windows_along(At const& at) {
  Real line[Size + Count - 1];
  repeat<Size + Count - 1>([&](int i) { line[i] = at(i); });
  Windows<Real, Count> windows;
  sliding_sums<Size, Count>(line, windows.sum);
  sliding_maxima<Size, Count>(line, windows.largest);
  return windows;
}

}  // namespace thresher::detail

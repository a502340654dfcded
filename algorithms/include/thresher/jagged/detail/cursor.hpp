#pragma once

#include <thresher/core/detail/backend.hpp>

namespace thresher::detail {

/// Returns n choose k, for 1 <= k <= 4 and n >= 0.
KOKKOS_FORCEINLINE_FUNCTION Index choose(Index n, int k) {
  if (k == 1) return n;
  Index const two = n * (n - 1) >> 1;
  if (k == 2) return two;
  Index const three = two * (n - 2) / 3;
  return k == 3 ? three : three * (n - 3) >> 2;
}

/// Walks the combinations of N members in stored order, the last member fastest. Neighbours that draw on one list form
/// a group, in which places rise.
template <int N>
struct Cursor {
  Index segment;
  Index event;
  Index begin[N];
  int size[N];
  int after[N];  // the later members of the same group
  int place[N];

  KOKKOS_FORCEINLINE_FUNCTION void open(int p, Index const* offsets) {
    begin[p] = offsets[event];
    size[p] = static_cast<int>(max<Index>(offsets[event + 1] - begin[p], 0));
  }

  KOKKOS_FORCEINLINE_FUNCTION Index object(int p) const { return begin[p] + place[p]; }
  KOKKOS_FORCEINLINE_FUNCTION bool leads(int p) const { return p == 0 || after[max(p - 1, 0)] == 0; }
  KOKKOS_FORCEINLINE_FUNCTION Index of_group(int p) const { return leads(p) ? choose(size[p], after[p] + 1) : 1; }

  KOKKOS_FORCEINLINE_FUNCTION Index count() const {
    Index product = 1;
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) product *= of_group(p);
    return product;
  }

  /// Goes to the combination with `rank` before it.
  KOKKOS_FORCEINLINE_FUNCTION void seek(Index rank) {
    Index within[N];
    THRESHER_UNROLL
    for (int p = N - 1; p > 0; --p) {
      Index const choices = of_group(p);
      Index const quotient = choices == 1 ? rank : rank < choices ? 0 : rank / choices;
      within[p] = rank - quotient * choices;
      rank = quotient;
    }
    within[0] = rank;
    int from = 0;
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) {
      if (leads(p)) {
        rank = within[p];
        from = 0;
      }
      place[p] = from + first_of(size[p] - from, after[p] + 1, rank);
      from = place[p] + 1;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void next() {
    bool wraps[N];
    bool carry = true;
    THRESHER_UNROLL
    for (int p = N - 1; p >= 0; --p) {
      place[p] += carry ? 1 : 0;
      carry = wraps[p] = carry && place[p] >= size[p] - after[p];
    }
    THRESHER_UNROLL
    for (int p = 1; p < N; ++p) place[p] = !wraps[p] ? place[p] : leads(p) ? 0 : place[p - 1] + 1;
  }

 private:
  /// Returns the first member of that combination of k out of n. Leaves the rank of the others among those after it.
  KOKKOS_FORCEINLINE_FUNCTION static int first_of(int n, int k, Index& rank) {
    if (k == 1 || rank == 0) return static_cast<int>(rank);
    Index const left = choose(n, k) - rank;
    int low = k;
    for (int high = n; low < high;) {
      int const middle = (low + high) >> 1;
      choose(middle, k) >= left ? high = middle : low = middle + 1;
    }
    rank = choose(low, k) - left;
    return n - low;
  }
};

}  // namespace thresher::detail

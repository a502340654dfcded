#pragma once

// These types adapt the public reductions to their kernel.

#include <thresher/jagged/detail/reduce_kernel.hpp>
#include <thresher/jagged/operations.hpp>

#include <utility>

namespace thresher::detail {

/// Combines N distinct objects of one list, or one of each of N lists.
template <class Exec, int N, bool Distinct>
struct Combinations {
  Index const* offsets[Distinct ? 1 : N];
  Index events;

  Index capacity() const { return events; }
  KOKKOS_FORCEINLINE_FUNCTION static constexpr int unit_bits() { return Pieces::unit_bits_for(N); }
  KOKKOS_FORCEINLINE_FUNCTION Index size() const { return events; }

  KOKKOS_FORCEINLINE_FUNCTION Cursor<N> open(Index event) const {
    Cursor<N> cursor{event, event, {}, {}, {}, {}};
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) {
      cursor.open(p, offsets[Distinct ? 0 : p]);
      cursor.after[p] = Distinct ? N - 1 - p : 0;
    }
    return cursor;
  }
};

/// Calls the user's functor with a cursor's event and objects.
template <class Value>
struct OfMembers {
  Value value;

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION auto operator()(Cursor<N> const& c) const {
    if constexpr (N == 1) {
      return value(c.event, c.object(0));
    } else if constexpr (N == 2) {
      return value(c.event, c.object(0), c.object(1));
    } else {
      return value(c.event, c.object(0), c.object(1), c.object(2));
    }
  }
};

template <int N, class Partial>
KOKKOS_FORCEINLINE_FUNCTION jagged::Best<N> best_of(Cursor<N> cursor, Partial const& partial) {
  jagged::Best<N> best{{}, partial.value};
  if (partial.rank >= 0) cursor.seek(partial.rank);
  THRESHER_UNROLL
  for (int p = 0; p < N; ++p) best.object[p] = partial.rank >= 0 ? cursor.object(p) : -1;
  return best;
}

/// Hands an event's result to `use`. With `NamesObjects`, it first turns the best rank into objects.
template <class Use, bool NamesObjects>
struct OfResult {
  Use use;

  template <int N, class Partial>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Cursor<N> const& cursor, Partial const& partial) const {
    if constexpr (NamesObjects) {
      use(cursor.event, best_of(cursor, partial));
    } else {
      use(cursor.event, partial);
    }
  }
};

/// Stores each event's result.
template <class T>
struct StoreAt {
  T* out;

  template <class Result>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index at, Result const& result) const {
    out[at] = result;
  }
};

}  // namespace thresher::detail

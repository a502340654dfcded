#pragma once

// These functors adapt the public kernels on objects to `visit_objects`.

#include <thresher/core/check.hpp>
#include <thresher/core/detail/pack.hpp>

namespace thresher::detail {

template <class View>
void require_room(char const* kernel, char const* name, View const& view, Index needed) {
  require(length(view) >= needed, "jagged::", kernel, ": ", name, " has ", length(view), " elements, but ", needed,
          " are needed");
}

template <class View>
void require_events(char const* kernel, View const& offsets, Index events) {
  require(length(offsets) == events + 1, "jagged::", kernel, ": out is for ", length(offsets) - 1, " events, not ",
          events);
}

/// Calls `f` with the item alone, for a launch whose items are events.
template <class F>
struct OfEvent {
  F f;
  KOKKOS_FORCEINLINE_FUNCTION auto operator()(Index /*event*/, Index item) const { return f(item); }
};

/// Stores the value of `f` for each object.
template <class F, class T>
struct StoreOf {
  F f;
  T* out;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index event, Index object) const { out[object] = f(event, object); }
};

/// Reads a column through a selection's index.
template <class T>
struct Through {
  Index const* index;
  T const* column;
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Index /*event*/, Index object) const { return column[index[object]]; }
};

/// Returns an event's object number `place`, counted from the end if negative, or -1 if there is none.
KOKKOS_FORCEINLINE_FUNCTION Index object_at(Index const* offsets, Index event, Index place) {
  Index const begin = offsets[event];
  Index const size = offsets[event + 1] - begin;
  return place >= size || place < -size ? -1 : begin + (place < 0 ? size + place : place);
}

/// Stores the column's value for one chosen object of each event, or `missing`.
template <class Place, class In, class Out>
struct Pick {
  Index const* offsets;
  Place place;
  In const* column;
  Out* out;
  Out missing;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index /*same*/, Index event) const {
    Index const object = object_at(offsets, event, place(event));
    out[event] = object < 0 ? missing : column[object];
  }
};

}  // namespace thresher::detail

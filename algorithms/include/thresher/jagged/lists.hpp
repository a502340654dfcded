#pragma once

// Each event owns a list of objects. An object is its index into the columns of its collection, which a kernel's
// functor captures and reads for itself.

#include <thresher/core/views.hpp>
#include <thresher/jagged/detail/marks.hpp>
#include <thresher/jagged/detail/pieces.hpp>

#include <cstdint>

namespace thresher::jagged {

using Index = std::int64_t;

/// Event e owns the objects offsets[e] to offsets[e + 1] - 1.
template <class Exec>
struct Lists {
  /// These events + 1 values never decrease. They need not start at 0 or reach `objects`.
  Vector<Index const, Exec> offsets{};
  /// This is the length of the columns.
  Index objects = 0;

  Index events() const { return offsets.size() == 0 ? 0 : length(offsets) - 1; }
  /// Only a kernel may call this.
  KOKKOS_FORCEINLINE_FUNCTION Index size(Index event) const { return offsets(event + 1) - offsets(event); }
  detail::Span span() const {
    return {offsets.size() == 0 ? nullptr : offsets.data(), events(), events() == 0 ? 0 : objects};
  }
};

/// Holds some objects of other lists, or all of them in another order. Its own object k is their `index[k]`.
template <class Exec>
struct Selection {
  /// Makes room for that many events and objects.
  Selection(Exec const& exec, Index events, Index objects);
  /// Makes room for any part of `lists`.
  Selection(Exec const& exec, Lists<Exec> const& lists) : Selection(exec, lists.events(), lists.objects) {}

  Lists<Exec> lists() const { return {offsets, length(index)}; }
  /// Counts the objects. Waits for `exec`.
  Index size(Exec const& exec) const;

  Vector<Index, Exec> offsets;
  Vector<Index, Exec> index;
};

/// Serves kernels on at most `capacity` events and as many objects, one instance at a time. It takes 2.5 MB, and half a
/// byte for each.
template <class Exec>
struct Workspace {
  Workspace(Exec const& exec, Index capacity);

  detail::Marks<Exec> marks;
  detail::PieceStorage<Exec> pieces;
};

/// Throws std::invalid_argument if the offsets decrease or point outside the objects. Waits for `exec`. The kernels
/// take that for granted.
template <class Exec>
void check(Exec const& exec, Lists<Exec> const& lists);

/// Enqueues out[e] = the number of objects in event e.
template <class Exec>
void sizes(Exec const& exec, Lists<Exec> const& lists, std::type_identity_t<Vector<Index, Exec>> const& out);

/// Enqueues the offsets, from 0, of lists with these sizes, which may be the start of `out`.
template <class Exec>
void offsets(Exec const& exec, Workspace<Exec>& work, std::type_identity_t<Vector<Index const, Exec>> const& sizes,
             std::type_identity_t<Vector<Index, Exec>> const& out);

/// Enqueues the lists of `events`, which must be distinct. `out` is for just that many events.
template <class Exec>
void take(Exec const& exec, Workspace<Exec>& work, Lists<Exec> const& lists,
          std::type_identity_t<Vector<Index const, Exec>> const& events, Selection<Exec> const& out);

}  // namespace thresher::jagged

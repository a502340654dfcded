#pragma once

// A team takes a tile of objects, whatever events they belong to, so no list is too long for the rest.

#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Lists as a kernel takes them. Without offsets, each object is an event of its own.
struct Span {
  Index const* offsets;
  Index events;
  Index objects;

  KOKKOS_FORCEINLINE_FUNCTION Index first() const { return offsets == nullptr ? 0 : max<Index>(offsets[0], 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index end() const { return offsets == nullptr ? objects : min(offsets[events], objects); }

  /// The owner of `object`, which is known to be in [low, high).
  KOKKOS_FORCEINLINE_FUNCTION Index event_of(Index object, Index low, Index high) const {
    while (high - low > 1) {
      Index const middle = (low + high) >> 1;
      (offsets[middle] <= object ? low : high) = middle;
    }
    return low;
  }
};

inline Span flat(Index size) { return {nullptr, size, size}; }

/// A bit for each object, and the number of bits in each word.
struct MarkWords {
  std::uint32_t* words;
  std::int32_t* counts;

  KOKKOS_FORCEINLINE_FUNCTION void set(Index object, std::uint32_t bits) const {
    words[object >> 5] = bits;
    counts[object >> 5] = count_bits(bits);
  }
};

/// Calls body(event, object). The search for the event costs nothing where an inlined body ignores it.
template <class Exec, class Body, bool Marks>
struct ObjectKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 3;
  static constexpr int tile = tuned<Exec>(2048, 1024);
  struct Shared {};

  Span lists;
  Body body;
  bool finds_events;
  MarkWords marks;
  Index teams;

  /// Marks reach to the word that holds the end of the last object.
  KOKKOS_FORCEINLINE_FUNCTION static Index marked(Index objects) { return (objects | 31) + 1; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    Index const first = lists.first();
    Index const last = lists.end();
    Index const limit = Marks ? marked(lists.objects) : last;
    for (Index start = team.index() * tile; start < limit; start += teams * tile) {
      Index const begin = max(start, first);
      Index const end = min(start + tile, last);
      bool const searches = finds_events && lists.offsets != nullptr && begin < end;
      Index const low = searches ? lists.event_of(begin, 0, lists.events) : -1;
      if constexpr (threads == 1) {
        in_order(start, min(start + tile, limit), begin, end, low);
      } else {
        Index const high = searches ? lists.event_of(end - 1, low, lists.events) + 1 : 0;
        for (Index object = start + team.rank(); object - team.lane() < min(start + tile, limit); object += threads) {
          bool const kept =
              object >= begin && object < end && visit(searches ? lists.event_of(object, low, high) : object, object);
          if constexpr (Marks) {
            std::uint32_t const votes = ballot(kept);
            if (team.lane() == 0) marks.set(object, votes);
          }
        }
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void in_order(Index start, Index stop, Index begin, Index end, Index event) const {
    for (Index word = start; word < stop; word += 32) {
      std::uint32_t bits = 0;
      for (Index object = max(word, begin); object < min(word + 32, end); ++object) {
        while (event >= 0 && lists.offsets[event + 1] <= object) ++event;
        bits |= std::uint32_t{visit(event < 0 ? object : event, object)} << (object & 31);
      }
      if constexpr (Marks) marks.set(word, bits);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION bool visit(Index event, Index object) const {
    if constexpr (Marks) {
      return body(event, object);
    } else {
      body(event, object);
      return false;
    }
  }
};

/// Unless `finds_events`, the body gets no true event. How many objects there are may be known only on the device, so a
/// limited number of teams stride through the tiles.
template <bool Marks = false, class Exec, class Body>
void visit_objects(Exec const& exec, std::string const& label, Span lists, Body const& body, bool finds_events = true,
                   MarkWords marks = {}) {
  using Kernel = ObjectKernel<Exec, Body, Marks>;
  Index const tiles = divide_up(Marks ? Kernel::marked(lists.objects) : lists.objects, Kernel::tile);
  Index const teams = min<Index>(tiles, tuned<Exec>(8192, 1024));
  launch_teams(exec, label, teams, Kernel{lists, body, finds_events, marks, teams});
}

}  // namespace thresher::detail

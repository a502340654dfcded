#pragma once

// A team takes a tile of objects, whatever events they belong to, so no list is too long for the rest.

#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Describes lists as a kernel takes them. Without offsets, each object is an event of its own.
struct Span {
  Index const* offsets;
  Index events;
  Index objects;

  KOKKOS_FORCEINLINE_FUNCTION Index first() const { return offsets == nullptr ? 0 : max<Index>(offsets[0], 0); }
  KOKKOS_FORCEINLINE_FUNCTION Index end() const { return offsets == nullptr ? objects : min(offsets[events], objects); }

  /// Finds the owner of `object`, which is known to be in [low, high).
  KOKKOS_FORCEINLINE_FUNCTION Index event_of(Index object, Index low, Index high) const {
    while (high - low > 1) {
      Index const middle = (low + high) >> 1;
      (offsets[middle] <= object ? low : high) = middle;
    }
    return low;
  }
};

inline Span flat(Index size) { return {nullptr, size, size}; }

/// Holds a bit for each object, and the number of bits in each word.
struct MarkWords {
  std::uint32_t* words;
  std::int32_t* counts;

  KOKKOS_FORCEINLINE_FUNCTION void set(Index object, std::uint32_t bits) const {
    words[object >> 5] = bits;
    counts[object >> 5] = count_bits(bits);
  }
};

/// Calls body(event, object).
template <class Exec, class Body, bool Marks>
struct ObjectKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  static constexpr int most = tuned<Exec>(2048, 1024);
  using TeamType = Team<Exec, threads>;

  struct Shared {
    std::uint16_t owners[tuned<Exec>(most, 1)];  // counted from the first
    Index ends[2];
  };

  Span lists;
  Body body;
  bool finds_events;
  MarkWords marks;
  Index teams;

  /// Marks reach to the word that holds the end of the last object.
  KOKKOS_FORCEINLINE_FUNCTION static Index marked(Index objects) { return (objects | 31) + 1; }

  /// Short tiles spread a few objects over the whole device. A single list is often a few chosen events.
  KOKKOS_FORCEINLINE_FUNCTION static int tile_for(Span lists) {
    if (lists.offsets != nullptr && lists.events == 1) return 256;
    return is_gpu<Exec> && lists.objects < 1 << 21 ? 256 : most;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    int const tile = tile_for(lists);
    Index const first = lists.first();
    Index const last = lists.end();
    Index const limit = Marks ? marked(lists.objects) : last;
    for (Index start = team.index() * tile; start < limit; start += teams * tile) {
      Index const begin = max(start, first);
      Index const end = min(start + tile, last);
      bool const searches = finds_events && lists.offsets != nullptr && begin < end;
      if constexpr (threads == 1) {
        in_order(start, min(start + tile, limit), begin, end, searches ? lists.event_of(begin, 0, lists.events) : -1);
      } else {
        side_by_side(team, shared, start, static_cast<int>(min<Index>(tile, limit - start)), begin, end, searches);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void side_by_side(TeamType const& team, Shared& shared, Index start, int size,
                                                Index begin, Index end, bool searches) const {
    Index low = 0;
    Index high = 0;
    if (searches) {
      if (team.warp() < 2) {
        Index const owner = owner_by_warp(team, team.warp() == 0 ? begin : end - 1);
        if (team.lane() == 0) shared.ends[team.warp()] = owner;
      }
      team.barrier();
      low = shared.ends[0];
      high = shared.ends[1] + 1;
    }
    // Among very many empty events, each object looks for its own instead.
    bool const is_listed = searches && high - low <= 8 * most;
    int const from = static_cast<int>(min<Index>(begin - start, size));
    int const to = static_cast<int>(max<Index>(end - start, 0));
    for (int e = team.rank(); is_listed && e < high - low; e += threads) {
      auto const place = [&](int k) { return static_cast<int>(min(max(lists.offsets[low + k], begin), end) - start); };
      for (int i = place(e), stop = place(e + 1); i < stop; ++i) shared.owners[i] = static_cast<std::uint16_t>(e);
    }
    if (searches) team.barrier();
    for (int i = team.rank(); i - team.lane() < size; i += threads) {
      Index const object = start + i;
      bool const kept = i >= from && i < to &&
                        visit(is_listed  ? low + shared.owners[i]
                              : searches ? lists.event_of(object, low, high)
                                         : object,
                              object);
      if constexpr (Marks) {
        std::uint32_t const votes = ballot(kept);
        if (team.lane() == 0) marks.set(object, votes);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index owner_by_warp(TeamType const& team, Index object) const {
    Index low = 0;
    for (Index size = lists.events; size > 1;) {
      Index const step = (size + 31) >> 5;
      Index const probe = team.lane() * step;
      Index const before = step * max(count_bits(ballot(probe < size && lists.offsets[low + probe] <= object)) - 1, 0);
      low += before;
      size = min(step, size - before);
    }
    return low;
  }

  /// `event` is the first object's, or -1 if none is wanted.
  KOKKOS_FORCEINLINE_FUNCTION void in_order(Index start, Index stop, Index begin, Index end, Index event) const {
    // Counting the lists that end before each object saves a branch for each event, which no CPU would predict.
    Index ended[most] = {};
    for (Index e = event; event >= 0 && lists.offsets[e + 1] < end; ++e)
      ++ended[max(lists.offsets[e + 1], begin) - start];
    bool const searches = event >= 0;
    // A body that prefers many objects at once gets their events, and gives each word of their marks.
    if constexpr (requires { Body::takes_many; }) {
      for (Index object = begin; object < end; ++object)
        ended[object - start] = searches ? event += ended[object - start] : object;
      body.on_many(start, stop, begin, end, ended, [&]([[maybe_unused]] Index word, [[maybe_unused]] auto bits) {
        if constexpr (Marks) marks.set(word, bits);
      });
    } else {
      for (Index word = start; word < stop; word += 32) {
        std::uint32_t bits = 0;
        for (Index object = max(word, begin); object < min(word + 32, end); ++object) {
          event += ended[object - start];
          bits |= std::uint32_t{visit(searches ? event : object, object)} << (object & 31);
        }
        if constexpr (Marks) marks.set(word, bits);
      }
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
  Index const tiles = divide_up(Marks ? Kernel::marked(lists.objects) : lists.objects, Kernel::tile_for(lists));
  auto const teams = min<Index>(tiles, tuned<Exec>(8192, 1024));
  launch_teams(exec, label, teams, Kernel{lists, body, finds_events, marks, teams});
}

}  // namespace thresher::detail

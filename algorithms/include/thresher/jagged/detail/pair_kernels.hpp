#pragma once

// A team streams the cut columns of one tile of events, and leaves that tile's values at the start of the tile's own
// stretch of a staging area. A scan of the tiles' counts and a gather then close the gaps.

#include <thresher/core/detail/bit_mask.hpp>
#include <thresher/jagged/detail/object_kernel.hpp>

#include <cstdint>

namespace thresher::detail {

/// Says how many events make a tile, and how many threads share them.
template <class Exec>
struct PairTiling {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int events_per_thread = tuned<Exec>(2, 256);
  static constexpr int events = threads * events_per_thread;
};

inline constexpr std::uint64_t no_bad_event = ~std::uint64_t{0};

/// Points to the staging area, where each tile leaves its pairs.
struct PairStaging {
  double* value;
  std::uint16_t* event;  // within the tile
  std::int32_t* counts;
  std::uint64_t* bad_event;
};

/// Cuts the objects from `base` on, for a BitMask. On a CPU it runs faster if `Keep` has a type Lane, an
/// unsigned integer as wide as its columns, and prefetch_line(object).
template <class Keep>
struct ShiftedCut {
  static constexpr bool has_hints = requires { typename Keep::Lane; };
  struct Plain {
    using Lane = std::uint64_t;
  };
  using Lane = typename std::conditional_t<has_hints, Keep, Plain>::Lane;
  static constexpr int line = 64 / sizeof(Lane);
  /// It fetches 2 KiB ahead, since a CPU's own prefetcher stops at each page.
  static constexpr int ahead = 32 * line;

  Keep keep;
  Index base;

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(int i) const { return keep(base + i); }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_beyond(int i) const {
    for (int k = 0; k < 32; k += line) prefetch_ahead(i + k);
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_ahead([[maybe_unused]] int i) const {
    if constexpr (has_hints) keep.prefetch_line(base + i + ahead);
  }
};

/// Finds the pairs in one tile of events, and stages their values.
template <class Exec, class Keep, class Accept, class Value>
struct SelectPairsKernel {
  using Tiling = PairTiling<Exec>;
  static constexpr int threads = Tiling::threads;
  static constexpr int resident = 8;
  static constexpr int per_thread = Tiling::events_per_thread;
  static constexpr int window = 16384;  // objects masked at a time
  using TeamType = Team<Exec, threads>;

  struct Shared {
    Index first[Tiling::events];
    Index second[Tiling::events];
    std::uint16_t event[Tiling::events];
    BitMask<window> mask;
    int sums[TeamType::warps];
    bool abandon;
  };

  /// Holds the objects of an event that have passed so far.
  struct Tally {
    int count;  // stops at 3
    Index first;
    Index last;
  };

  Span in;
  Keep keep;
  Accept accept;
  Value value;
  PairStaging out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(TeamType const& team, Shared& shared) const {
    Index const tile_start = team.index() * Tiling::events;
    int pairs = -1;
    if constexpr (threads == 1) pairs = list_short_events(team, shared, tile_start);
    if (pairs < 0) {
      Tally tallies[per_thread];
      tally_events(team, shared, tile_start, tallies);
      pairs = list_pairs(team, shared, tallies);
    }
    team.barrier();
    // Few events pass, so their values are computed side by side rather than by the threads that found them.
    for (int k = team.rank(); k < pairs; k += threads) {
      out.value[tile_start + k] = value(shared.first[k], shared.second[k]);
      out.event[tile_start + k] = shared.event[k];
    }
    if (team.rank() == 0) out.counts[team.index()] = pairs;
  }

  /// A lone thread takes this way, with no branch for each event. It returns -1 unless all have under 32 objects.
  KOKKOS_FORCEINLINE_FUNCTION int list_short_events(TeamType const& team, Shared& shared, Index tile_start) const {
    Index const* const offsets = in.offsets + tile_start;
    auto const events = static_cast<int>(min<Index>(Tiling::events, in.events - tile_start));
    std::uint64_t sizes = 0;
    for (int e = 0; e < events; ++e) sizes |= static_cast<std::uint64_t>(offsets[e + 1]) - offsets[e];
    Index const base = offsets[0];
    if (sizes >= 32 || !holds(base, offsets[events])) return -1;
    auto const size = static_cast<int>(offsets[events] - base);
    if (size == 0) return 0;
    ShiftedCut<Keep> const test{keep, base};
    shared.mask.fill(team, size, test);

    auto const bits_of = [&](int e) {
      return shared.mask.bits(static_cast<int>(offsets[e] - base), static_cast<int>(offsets[e + 1] - base));
    };
    int listed = 0;
    for (int e = 0; e < events; ++e) {
      test.prefetch_ahead(size + e * test.line);  // or memory would idle until the next tile
      shared.event[listed] = static_cast<std::uint16_t>(e);
      listed += count_bits(bits_of(e)) == 2 ? 1 : 0;
    }
    int pairs = 0;
    for (int k = 0; k < listed; ++k) {
      int const e = shared.event[pairs] = shared.event[k];
      prefetch_for_value(shared.first[pairs] = offsets[e] + lowest_bit(bits_of(e)));
      prefetch_for_value(shared.second[pairs] = offsets[e] + highest_bit(bits_of(e)));
      pairs += accept(shared.first[pairs], shared.second[pairs]) ? 1 : 0;
    }
    return pairs;
  }

  KOKKOS_FORCEINLINE_FUNCTION void tally_events(TeamType const& team, Shared& shared, Index tile_start,
                                                Tally (&tallies)[per_thread]) const {
    Index const begin = in.offsets[tile_start];
    Index const end = in.offsets[min(tile_start + Tiling::events, in.events)];
    Index const my_start = tile_start + team.rank() * per_thread;
    Index bounds[per_thread + 1];
    THRESHER_UNROLL
    for (int e = 0; e <= per_thread; ++e) bounds[e] = in.offsets[min(my_start + e, in.events)];
    THRESHER_UNROLL
    for (int e = 0; e < per_thread; ++e) {
      tallies[e] = {0, 0, 0};
      if (!holds(bounds[e], bounds[e + 1])) {
        Kokkos::atomic_fetch_min(out.bad_event, static_cast<std::uint64_t>(my_start + e));
      }
    }
    if (!holds(begin, end)) return;

    for (Index base = begin & ~Index{31}; base < end; base += window) {
      int const size = static_cast<int>(min<Index>(end - base, window));
      shared.mask.fill(team, size, ShiftedCut<Keep>{keep, base});
      team.barrier();
      auto const place = [&](Index object) { return static_cast<int>(min(max(object, base), base + size) - base); };
      THRESHER_UNROLL
      for (int e = 0; e < per_thread; ++e) {
        tally_window(shared.mask, base, place(bounds[e]), max(place(bounds[e]), place(bounds[e + 1])), tallies[e]);
      }
      if (base + window < end && should_abandon(team, shared)) return;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void tally_window(BitMask<window> const& mask, Index base, int begin, int end,
                                                       Tally& tally) {
    do {
      std::uint32_t const bits = mask.bits(begin, end);
      tally.first = tally.count == 0 ? base + begin + lowest_bit(bits | 1U << 31) : tally.first;
      tally.last = bits != 0 ? base + begin + highest_bit(bits | 1U) : tally.last;
      tally.count = min(tally.count + count_bits(bits), 3);
      begin += 32;
    } while (begin < end);
  }

  /// Shuffled offsets would have every tile stream most of the columns. This is also the barrier between windows.
  KOKKOS_FORCEINLINE_FUNCTION bool should_abandon(TeamType const& team, Shared& shared) const {
    if (team.rank() == 0) shared.abandon = load_relaxed(*out.bad_event) != no_bad_event;
    team.barrier();
    return shared.abandon;
  }

  KOKKOS_FORCEINLINE_FUNCTION int list_pairs(TeamType const& team, Shared& shared, Tally (&tallies)[per_thread]) const {
    int mine = 0;
    THRESHER_UNROLL
    for (Tally& tally : tallies) {
      if (tally.count == 2 && !accept(tally.first, tally.last)) tally.count = 0;
      mine += tally.count == 2 ? 1 : 0;
    }
    auto const prefix = team.exclusive_sum(mine, shared.sums);
    int k = prefix.before;
    THRESHER_UNROLL
    for (int e = 0; e < per_thread; ++e) {
      if (tallies[e].count != 2) continue;
      prefetch_for_value(tallies[e].first);
      prefetch_for_value(tallies[e].last);
      shared.first[k] = tallies[e].first;
      shared.second[k] = tallies[e].last;
      shared.event[k++] = static_cast<std::uint16_t>(team.rank() * per_thread + e);
    }
    return prefix.total;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool holds(Index begin, Index end) const {
    return 0 <= begin && begin <= end && end <= in.objects;
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_for_value([[maybe_unused]] Index object) const {
    if constexpr (requires { value.prefetch_object(object); }) value.prefetch_object(object);
  }
};

/// Tells the host how many pairs there are, and any event whose offsets are wrong.
struct PairOutcome {
  Index pairs;
  std::uint64_t bad_event;
};

/// Copies the tiles' staged pairs to their places in the result.
template <class Exec>
struct GatherPairsKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 8;
  static constexpr int threads_per_tile = tuned<Exec>(16, 1);
  static constexpr int tiles_per_team = threads / threads_per_tile;
  struct Shared {};

  PairStaging staged;
  Index const* positions;
  Index tiles;
  Index first_event;
  Index* event;
  double* value;
  PairOutcome* outcome;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    if (team.index() == 0 && team.rank() == 0) {
      *outcome = {positions[tiles], *staged.bad_event};
      *staged.bad_event = no_bad_event;
    }
    Index const tile = team.index() * tiles_per_team + team.rank() / threads_per_tile;
    if (tile >= tiles) return;
    Index const from = tile * PairTiling<Exec>::events;
    Index const to = positions[tile];
    Index const count = positions[tile + 1] - to;
    for (Index k = team.rank() % threads_per_tile; k < count; k += threads_per_tile) {
      event[to + k] = first_event + from + staged.event[from + k];
      value[to + k] = staged.value[from + k];
    }
  }
};

}  // namespace thresher::detail

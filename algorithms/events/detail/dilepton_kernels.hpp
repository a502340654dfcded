#pragma once

// A team streams the cut columns of one tile of events, and leaves that tile's masses at the start of the tile's own
// stretch of a staging area. A scan of the tiles' counts and a gather then close the gaps.

#include <thresher/core/detail/bit_mask.hpp>
#include <thresher/core/detail/team.hpp>

#include <cstdint>

namespace thresher::detail {

template <class Exec>
struct DileptonTiling {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int events_per_thread = tuned<Exec>(2, 256);
  static constexpr int events = threads * events_per_thread;
};

inline constexpr std::uint64_t no_bad_event = ~std::uint64_t{0};

struct DileptonStaging {
  double* mass;
  std::uint16_t* event;  // within the tile
  std::int32_t* counts;
  std::uint64_t* bad_event;
};

template <class Real>
struct LeptonColumns {
  Index const* offsets;
  Real const* pt;
  Real const* eta;
  Real const* phi;
  std::int32_t const* charge;  // null when charges are not tested
  Index events;
  Index objects;

  KOKKOS_FORCEINLINE_FUNCTION double mass(Index a, Index b) const {
    double const longitudinal = math::sinh(0.5 * (double{eta[a]} - double{eta[b]}));
    double const transverse = math::sin(0.5 * (double{phi[a]} - double{phi[b]}));
    return 2 * math::sqrt(double{pt[a]} * double{pt[b]} * (longitudinal * longitudinal + transverse * transverse));
  }

  KOKKOS_FORCEINLINE_FUNCTION bool charges_pass(Index a, Index b) const {
    return charge == nullptr || Index{charge[a]} * charge[b] < 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool holds(Index begin, Index end) const {
    return 0 <= begin && begin <= end && end <= objects;
  }
};

template <class Real, bool TestEta>
struct LeptonTest {
  using Lane = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  Real const* pt;
  Real const* eta;
  Real min_pt;
  Real max_abs_eta;

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(int i) const {
    bool const hard = pt[i] > min_pt;
    bool const central = !TestEta || math::fabs(eta[i]) < max_abs_eta;
    return hard && central;
  }

  /// Covers the 32 objects that lie 2 KiB ahead, since a CPU's own prefetcher stops at each page.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_beyond(int i) const {
    constexpr int ahead = 2048 / sizeof(Real);
    for (int k = 0; k < 32; k += 64 / sizeof(Real)) prefetch_line(i + ahead + k);
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_line(Index i) const {
    prefetch(pt + i);
    if constexpr (TestEta) prefetch(eta + i);
  }
};

template <class Exec, class Real, bool TestEta>
struct SelectPairsKernel {
  using Tiling = DileptonTiling<Exec>;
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

  /// The leptons of an event that have passed so far.
  struct Tally {
    int count;  // stops at 3
    Index first;
    Index last;
  };

  LeptonColumns<Real> in;
  Real min_pt;
  Real max_abs_eta;
  DileptonStaging out;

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
    // Few events pass, so their masses are computed side by side rather than by the threads that found them.
    for (int k = team.rank(); k < pairs; k += threads) {
      out.mass[tile_start + k] = in.mass(shared.first[k], shared.second[k]);
      out.event[tile_start + k] = shared.event[k];
    }
    if (team.rank() == 0) out.counts[team.index()] = pairs;
  }

  /// A lone thread's short cut, without a branch for each event. Returns -1 unless all of them have under 32 objects.
  KOKKOS_FORCEINLINE_FUNCTION int list_short_events(TeamType const& team, Shared& shared, Index tile_start) const {
    Index const* const offsets = in.offsets + tile_start;
    auto const events = static_cast<int>(min<Index>(Tiling::events, in.events - tile_start));
    std::uint64_t sizes = 0;
    for (int e = 0; e < events; ++e) sizes |= static_cast<std::uint64_t>(offsets[e + 1]) - offsets[e];
    Index const base = offsets[0];
    if (sizes >= 32 || !in.holds(base, offsets[events])) return -1;
    auto const size = static_cast<int>(offsets[events] - base);
    if (size == 0) return 0;
    LeptonTest<Real, TestEta> const test{in.pt + base, in.eta + base, min_pt, max_abs_eta};
    shared.mask.fill(team, size, test);

    auto const bits_of = [&](int e) {
      return shared.mask.bits(static_cast<int>(offsets[e] - base), static_cast<int>(offsets[e + 1] - base));
    };
    int listed = 0;
    for (int e = 0; e < events; ++e) {
      test.prefetch_line(size + 2048 / sizeof(Real) +
                         e * 64 / sizeof(Real));  // or memory would idle until the next tile
      shared.event[listed] = static_cast<std::uint16_t>(e);
      listed += count_bits(bits_of(e)) == 2 ? 1 : 0;
    }
    int pairs = 0;
    for (int k = 0; k < listed; ++k) {
      int const e = shared.event[pairs] = shared.event[k];
      prefetch_angles(shared.first[pairs] = offsets[e] + lowest_bit(bits_of(e)));
      prefetch_angles(shared.second[pairs] = offsets[e] + highest_bit(bits_of(e)));
      pairs += in.charges_pass(shared.first[pairs], shared.second[pairs]) ? 1 : 0;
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
      if (!in.holds(bounds[e], bounds[e + 1])) {
        Kokkos::atomic_fetch_min(out.bad_event, static_cast<std::uint64_t>(my_start + e));
      }
    }
    if (!in.holds(begin, end)) return;

    for (Index base = begin & ~Index{31}; base < end; base += window) {
      int const size = static_cast<int>(min<Index>(end - base, window));
      shared.mask.fill(team, size, LeptonTest<Real, TestEta>{in.pt + base, in.eta + base, min_pt, max_abs_eta});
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
      if (in.charge != nullptr && tally.count == 2 && !in.charges_pass(tally.first, tally.last)) tally.count = 0;
      mine += tally.count == 2 ? 1 : 0;
    }
    auto const prefix = team.exclusive_sum(mine, shared.sums);
    int k = prefix.before;
    THRESHER_UNROLL
    for (int e = 0; e < per_thread; ++e) {
      if (tallies[e].count != 2) continue;
      prefetch_angles(tallies[e].first);
      prefetch_angles(tallies[e].last);
      shared.first[k] = tallies[e].first;
      shared.second[k] = tallies[e].last;
      shared.event[k++] = static_cast<std::uint16_t>(team.rank() * per_thread + e);
    }
    return prefix.total;
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_angles(Index object) const {
    prefetch(in.phi + object);
    if constexpr (!TestEta) prefetch(in.eta + object);
  }
};

struct DileptonOutcome {
  Index pairs;
  std::uint64_t bad_event;
};

template <class Exec>
struct GatherPairsKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 8;
  static constexpr int threads_per_tile = tuned<Exec>(16, 1);
  static constexpr int tiles_per_team = threads / threads_per_tile;
  struct Shared {};

  DileptonStaging staged;
  Index const* positions;
  Index tiles;
  Index first_event;
  Index* event;
  double* mass;
  DileptonOutcome* outcome;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    if (team.index() == 0 && team.rank() == 0) {
      *outcome = {positions[tiles], *staged.bad_event};
      *staged.bad_event = no_bad_event;
    }
    Index const tile = team.index() * tiles_per_team + team.rank() / threads_per_tile;
    if (tile >= tiles) return;
    Index const from = tile * DileptonTiling<Exec>::events;
    Index const to = positions[tile];
    Index const count = positions[tile + 1] - to;
    for (Index k = team.rank() % threads_per_tile; k < count; k += threads_per_tile) {
      event[to + k] = first_event + from + staged.event[from + k];
      mass[to + k] = staged.mass[from + k];
    }
  }
};

}  // namespace thresher::detail

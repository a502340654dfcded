#pragma once

// This kernel counts a column into a histogram that has one axis and no weights.

#include <thresher/core/detail/team.hpp>
#include <thresher/jagged/detail/binning.hpp>
#include <thresher/jagged/tally.hpp>

namespace thresher::detail {

/// Counts a column. Each team counts a tile in its scratch, where that has room for the bins, and then adds to `slots`.
template <class Exec, class Real>
struct FillCountsKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 6;
  static constexpr int depth = tuned<Exec>(8, 64);
  static constexpr int private_slots = 4096 + jagged::Tally::outside;
  struct Shared {
    unsigned counts[private_slots];
  };

  Binning binning;
  Real const* values;
  Index size;
  int tile;
  Index* slots;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    int const used = binning.bins + jagged::Tally::outside;
    if (used > private_slots) return for_each_slot(team, [&](int slot) { add_atomically(slots[slot], 1); });

    for (int slot = team.rank(); slot < used; slot += threads) shared.counts[slot] = 0;
    team.barrier();
    for_each_slot(team, [&](int slot) { team.add_shared(shared.counts[slot], 1U); });
    team.barrier();
    for (int slot = team.rank(); slot < used; slot += threads) {
      if (shared.counts[slot] != 0) add_atomically(slots[slot], shared.counts[slot]);
    }
  }

  template <class Count>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_slot(Team<Exec, threads> const& team, Count const& count) const {
    Real const* const mine = values + team.index() * tile;
    int const end = static_cast<int>(min<Index>(size - team.index() * tile, tile));
    for (int i = team.rank(); i < end; i += depth * threads) {
      Real loaded[depth];
      if (!is_gpu<Exec> && binning.scale != 0 && i + depth <= end) {
        count_run(mine + i, count);
        continue;
      }
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) loaded[d] = mine[min(i + d * threads, end - 1)];
      THRESHER_UNROLL
      for (int d = 0; d < depth; ++d) {
        if (i + d * threads < end) count(binning.slot(loaded[d]));
      }
    }
  }

  /// A CPU finds the bins of a run in SIMD lanes, and asks Binning only about the values outside or near an edge.
  template <class Count>
  KOKKOS_FORCEINLINE_FUNCTION void count_run(Real const* run, Count const& count) const {
    Binning const own = binning;
    int bins[depth];
    for (int d = 0; d < depth; d += 64 / sizeof(Real)) prefetch(run + d + 4 * depth);
    THRESHER_INDEPENDENT
    for (int d = 0; d < depth; ++d) {
      double const position = (run[d] - own.low) * own.scale;
      double const above = position > 0 ? position : 0;
      double const inside = above < own.bins ? above : 0;
      double const rest = inside - static_cast<int>(inside);
      bins[d] = static_cast<int>(min(rest, 1 - rest) > own.margin ? inside : -1.0);
    }
    for (int d = 0; d < depth; ++d) count(bins[d] >= 0 ? bins[d] : own.slot(run[d]));
  }
};

}  // namespace thresher::detail

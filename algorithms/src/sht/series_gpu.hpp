#pragma once

// This is how a GPU walks a series without tensor cores. A warp keeps a piece's chains in registers, and works alone.

#include "sht/series.hpp"

#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

template <int Terms, int Depth>
KOKKOS_FORCEINLINE_FUNCTION void start_chains(SeriesPass const& pass, int m, SeriesPass::Piece const& piece, int lane,
                                              bool has_steps, Chains<double, Depth, Terms>& chains) {
  repeat<Depth>([&](int d) {
    int const point = piece.begin + 32 * d + lane;
    bool const real = has_steps && point < piece.end;
    StartValues const start = real ? pass.start(m, point) : StartValues{};
    chains.argument[d] = real ? pass.series.at[point].argument : 0;
    chains.now[d] = start.now;
    chains.before[d] = start.before;
    repeat<Terms>([&](int j) { chains.values[j][d] = 0; });
  });
}

/// Returns as many teams as leave each thread the registers for its chains and some more.
constexpr int resident_teams(int terms, int depth) {
  int const registers = 2 * depth * (3 + terms) + 3 * terms + 44;
  return max(16384 / (32 * registers) * 4, 1);
}

/// A warp takes each order and piece, the low orders first. It stages 32 steps in scratch while it loads the next.
template <class Exec, int Terms, int Depth>
struct SumKernel {
  static constexpr int threads = 32;
  static constexpr int resident = resident_teams(Terms, Depth);
  static constexpr int capacity = 32 * Depth;
  struct Shared {
    Factors factors[32];
    Complex terms[Terms / 2][32];
  };

  SeriesPass pass;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const item = static_cast<int>(team.index());
    int const m = item / pass.pieces(capacity);
    auto const piece = pass.piece(m, item % pass.pieces(capacity), capacity);
    int const steps = pass.series.steps(m) - piece.first_step;
    Chains<double, Depth, Terms> chains;
    start_chains(pass, m, piece, team.lane(), steps > 0, chains);
    if (steps > 0) walk(pass.series.offsets[m] + piece.first_step, steps, team.lane(), shared, chains);
    repeat<Depth>([&](int d) {
      int const point = piece.begin + 32 * d + team.lane();
      if (point < piece.end) pass.store<Terms>(m, point, [&](int j) { return chains.values[j][d]; });
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void walk(Index first, int steps, int lane, Shared& staged,
                                        Chains<double, Depth, Terms>& chains) const {
    Factors factors;
    Complex terms[Terms / 2];
    auto const fetch = [&](int k) {
      Index const step = first + min(k + lane, steps - 1);
      factors = pass.series.factors[step];
      repeat<Terms / 2>(
          [&](int j) { terms[j] = reinterpret_cast<Complex const*>(pass.terms)[step * (Terms / 2) + j]; });
    };
    fetch(0);
    THRESHER_KEEP_LOOP
    for (int k = 0; k < steps; k += step_block) {
      if (k % 32 == 0) {
        synchronise_warp();
        staged.factors[lane] = factors;
        repeat<Terms / 2>([&](int j) { staged.terms[j][lane] = terms[j]; });
        synchronise_warp();
        fetch(k + 32);
      }
      repeat<step_block>([&](int i) {
        repeat<Terms / 2>([&](int j) {
          Complex const term = staged.terms[j][(k & 24) + i];
          chains.add(2 * j, term.re);
          chains.add(2 * j + 1, term.im);
        });
        chains.advance(Factors{staged.factors[(k & 24) + i]});
      });
    }
  }
};

/// Two warps for each order take every second piece, and add into terms of their own. For a few steps each lane leaves
/// its 32 partial sums in a column of scratch, and then adds up one row.
template <class Exec, int Terms, int Depth>
struct ProjectKernel {
  static constexpr int threads = 32;
  static constexpr int resident = resident_teams(Terms, Depth);
  static constexpr int capacity = 32 * Depth;
  static constexpr int ways = projection_ways<Exec>;
  static constexpr int run = 32 / Terms;
  struct Shared {
    Factors factors[32];
    alignas(16) double partial[32][34];  // The pitch spreads the rows over the banks.
  };

  SeriesPass pass;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const item = static_cast<int>(team.index());
    int const m = item / ways;
    int const lane = team.lane();
    int const steps = pass.series.steps(m);
    double* const mine = pass.terms + item % ways * pass.way_stride + pass.series.offsets[m] * Terms + lane;
    for (int i = 0; i < steps * Terms; i += 32) mine[i] = 0;
    for (int index = item % ways; index < pass.pieces(capacity); index += ways) {
      auto const piece = pass.piece(m, index, capacity);
      if (piece.first_step >= steps) continue;
      Chains<double, Depth, Terms> chains;
      start_chains(pass, m, piece, lane, true, chains);
      repeat<Depth>([&](int d) {
        int const point = piece.begin + 32 * d + lane;
        if (point < piece.end) pass.load<Terms>(m, point, [&](int j, double value) { chains.values[j][d] = value; });
      });
      walk(pass.series.factors + pass.series.offsets[m] + piece.first_step, steps - piece.first_step, lane,
           mine + piece.first_step * Terms, shared, chains);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void walk(Factors const* all, int steps, int lane, double* mine, Shared& staged,
                                               Chains<double, Depth, Terms>& chains) {
    Factors factors = all[min(lane, steps - 1)];
    THRESHER_KEEP_LOOP
    for (int k = 0; k < steps; k += run) {
      if (k % 32 == 0) {
        staged.factors[lane] = factors;
        factors = all[min(k + 32 + lane, steps - 1)];
      }
      double const so_far = mine[k * Terms];
      synchronise_warp();
      repeat<run>([&](int i) {
        repeat<Terms>([&](int j) { chains.template project<true>(j, staged.partial[i * Terms + j][lane]); });
        chains.advance(Factors{staged.factors[(k & (32 - run)) + i]});
      });
      synchronise_warp();
      auto const* const row = reinterpret_cast<Complex const*>(staged.partial[lane]);
      Complex sums[2] = {row[0], row[1]};
      repeat<14>([&](int i) { sums[i % 2] = sums[i % 2] + row[i + 2]; });
      mine[k * Terms] = so_far + ((sums[0].re + sums[0].im) + (sums[1].re + sums[1].im));
    }
  }
};

template <int Terms, int Depth, class Exec>
  requires is_gpu<Exec>
void sum_series(Exec const& exec, SeriesPass const& pass) {
  launch_teams(exec, "thresher::sht::sum", Index{pass.series.orders} * pass.pieces(32 * Depth),
               SumKernel<Exec, Terms, Depth>{pass});
}

template <int Terms, int Depth, class Exec>
  requires is_gpu<Exec>
void project_series(Exec const& exec, SeriesPass const& pass) {
  launch_teams(exec, "thresher::sht::project", Index{pass.series.orders} * projection_ways<Exec>,
               ProjectKernel<Exec, Terms, Depth>{pass});
}

}  // namespace thresher::detail

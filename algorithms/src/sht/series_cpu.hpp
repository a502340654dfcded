#pragma once

// This is how a CPU walks a series. A thread takes an order at a time, and keeps a piece's chains in SIMD registers.

#include "sht/each_row.hpp"
#include "sht/series.hpp"

#include <algorithm>
#include <numeric>

namespace thresher::detail {

/// Walks the series of one order on one thread.
template <int Terms, int Depth>
class HostWalk {
 public:
  /// Neighbouring orders share the cache lines of the modes.
  static constexpr int orders_a_turn = 4;

  static void sum(SeriesPass const& pass, int m) {
    int const steps = pass.series.steps(m);
    for (int index = 0; index < pass.pieces(capacity); ++index) {
      auto const piece = pass.piece(m, index, capacity);
      State state{};
      if (piece.first_step < steps) {
        start(pass, m, piece, state);
        Index const first = pass.series.offsets[m] + piece.first_step;
        add_steps(pass.series.factors + first, pass.terms + first * Terms, steps - piece.first_step, state);
      }
      for (int point = piece.begin; point < piece.end; ++point) {
        pass.store<Terms>(m, point, [&](int j) { return slots(state.values[j])[point - piece.begin]; });
      }
    }
  }

  /// A stretch of steps goes through many pieces, so that its sums stay in the L1 cache.
  static void project(SeriesPass const& pass, int m) {
    int const steps = pass.series.steps(m);
    double* const terms = pass.terms + pass.series.offsets[m] * Terms;
    Factors const* const factors = pass.series.factors + pass.series.offsets[m];
    std::fill_n(terms, steps * Terms, 0.0);
    State states[group];
    int first_steps[group];
    for (int index = 0; index < pass.pieces(capacity);) {
      int count = 0;
      for (; count < group && index < pass.pieces(capacity); ++index) {
        auto const piece = pass.piece(m, index, capacity);
        if (piece.first_step >= steps) continue;
        first_steps[count] = piece.first_step;
        load(pass, m, piece, states[count++]);
      }
      for (int k = count == 0 ? steps : *std::min_element(first_steps, first_steps + count); k < steps; k += stretch) {
        int const end = std::min(k + stretch, steps);
        HostLanes sums[stretch * Terms] = {};
        for (int i = 0; i < count; ++i) {
          int const first = std::max(k, first_steps[i]);
          if (first < end) project_steps(factors + first, sums + (first - k) * Terms, end - first, states[i]);
        }
        for (int i = 0; i < (end - k) * Terms; ++i) {
          terms[k * Terms + i] += std::reduce(slots(sums + i), slots(sums + i) + host_lanes);
        }
      }
    }
  }

 private:
  using State = Chains<HostLanes, Depth, Terms>;
  static constexpr int capacity = host_lanes * Depth;
  static constexpr int group = 2048 / capacity;
  static constexpr int stretch = 24576 / (8 * host_lanes * Terms);

  static double* slots(HostLanes* lanes) { return reinterpret_cast<double*>(lanes); }

  static void start(SeriesPass const& pass, int m, SeriesPass::Piece const& piece, State& state) {
    for (int point = piece.begin; point < piece.end; ++point) {
      StartValues const values = pass.start(m, point);
      slots(state.argument)[point - piece.begin] = pass.series.at[point].argument;
      slots(state.now)[point - piece.begin] = values.now;
      slots(state.before)[point - piece.begin] = values.before;
    }
    for (int i = 0; i < capacity; i += 4) prefetch(pass.series.starts + Index{m} * pass.series.points + piece.end + i);
  }

  static void load(SeriesPass const& pass, int m, SeriesPass::Piece const& piece, State& state) {
    state = {};
    start(pass, m, piece, state);
    for (int point = piece.begin; point < piece.end; ++point) {
      pass.load<Terms>(m, point, [&](int j, double value) { slots(state.values[j])[point - piece.begin] = value; });
    }
  }

  // These two stay apart from their callers, so that nothing else competes for the registers.

  __attribute__((noinline, flatten)) static void add_steps(Factors const* factors, double const* terms, int steps,
                                                           State& state) {
    State chains = state;
    for (int k = 0; k < steps; k += 2) {
      repeat<2>([&](int i) {
        repeat<Terms>([&](int j) { chains.add(j, terms[(k + i) * Terms + j]); });
        chains.advance(factors[k + i]);
      });
    }
    repeat<Terms * Depth>([&](int i) { state.values[i / Depth][i % Depth] = chains.values[i / Depth][i % Depth]; });
  }

  __attribute__((noinline, flatten)) static void project_steps(Factors const* factors, HostLanes* sums, int steps,
                                                               State& state) {
    State chains = state;
    for (int k = 0; k < steps; k += 2) {
      repeat<2>([&](int i) {
        repeat<Terms>([&](int j) { chains.template project<false>(j, sums[(k + i) * Terms + j]); });
        chains.advance(factors[k + i]);
      });
    }
    repeat<Depth>([&](int d) {
      state.now[d] = chains.now[d];
      state.before[d] = chains.before[d];
    });
  }
};

template <int Terms, int Depth>
void sum_series(Kokkos::OpenMP const& exec, SeriesPass const& pass) {
  using Walk = HostWalk<Terms, Depth>;
  take_turns(exec, "thresher::sht::sum", pass.series.orders, Walk::orders_a_turn,
             [&](int /*worker*/, int m) { Walk::sum(SeriesPass{pass}, m); });
}

template <int Terms, int Depth>
void project_series(Kokkos::OpenMP const& exec, SeriesPass const& pass) {
  using Walk = HostWalk<Terms, Depth>;
  take_turns(exec, "thresher::sht::project", pass.series.orders, Walk::orders_a_turn,
             [&](int /*worker*/, int m) { Walk::project(SeriesPass{pass}, m); });
}

}  // namespace thresher::detail

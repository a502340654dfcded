#pragma once

// These kernels fill a series' tables, once for a plan.

#include "sht/each_row.hpp"
#include "sht/series.hpp"

namespace thresher::detail {

/// Counts an order's steps before any padding.
KOKKOS_FORCEINLINE_FUNCTION int true_steps(int spin, int lmax, int m) {
  return spin == 0 ? (lmax - m) / 2 + 1 : max(lmax - max(m, spin) + 1, 0);
}

/// The orthonormal functions obey next q_{k+1} = (t - centre) q_k - last q_{k-1}, where `last` is the `next` of the
/// step before. Scaling them by h_k makes the factor of P_{k-1} one.
struct FillFactors {
  static constexpr int orders_a_row = 32;
  Series series;

  struct Step {
    double centre;
    double next;
  };

  KOKKOS_FORCEINLINE_FUNCTION Step step(double m, double k) const {
    auto const e_squared = [&](double l) { return (l - m) * (l + m) / (4 * l * l - 1); };
    if (series.spin == 0) {
      double const l = m + 2 * k;
      return {e_squared(l + 1) + e_squared(l + 2), math::sqrt(e_squared(l + 2) * e_squared(l + 3))};
    }
    double const s = series.spin;
    double const l = max(m, s) + k;
    return {-s * m / (l * (l + 1)), math::sqrt(e_squared(l + 1) * ((l + 1 - s) * (l + 1 + s))) / (l + 1)};
  }

  template <class ThreadShare>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, ThreadShare const& share) const {
    share.each(row * orders_a_row, min((row + 1) * orders_a_row, series.orders), [&](int m) {
      int const steps = true_steps(series.spin, series.lmax, m);
      double before = 1;
      double now = 1;
      double last = 0;
      for (int k = 0; k < series.steps(m); ++k) {
        Step const s = step(m, k);
        double const next = k == 0 ? 1 : -before * last / s.next;
        double const a = k < steps ? now / (next * s.next) : 0;
        series.factors[series.offsets[m] + k] = {a, -a * s.centre};
        series.scales[series.offsets[m] + k] = k < steps ? now : 0;
        before = now;
        now = next;
        last = s.next;
      }
    });
  }
};

/// Holds the constant factor of an order's first function, which is `value` times 2^(-500 `level`).
struct FirstFactor {
  double value;
  double level;
};

/// Runs a tile's recurrences, in a wider range than a double has, until one of them is about to matter.
template <int Lanes, int Depth>
struct FillStarts {
  Series series;
  FirstFactor const* norms;
  std::uint64_t* lost;  // set if a point that matters later has no start that a double can hold

  static constexpr double level_step = 0x1p-500;
  static constexpr double negligible = 0x1p-60;

  /// The true values are these times `level_step` to the power `level`.
  struct Scaled {
    double now[Depth];
    double before[Depth];
    double level[Depth];
  };

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION static void each(Visit const& visit) {
    THRESHER_UNROLL
    THRESHER_INDEPENDENT
    for (int d = 0; d < Depth; ++d) visit(d);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void lift(double& value, double& level) {
    bool const small = math::fabs(value) < level_step;
    value *= small ? 1 / level_step : 1;
    level += small ? 1 : 0;
  }

  /// This is sin^|m - s|(theta) sin^(2 min(m, s))(theta / 2) for the spin s, times the norm.
  KOKKOS_FORCEINLINE_FUNCTION void first_values(int m, int first, int end, Scaled& scaled,
                                                double (&argument)[Depth]) const {
    double sine[Depth];
    double half[Depth];
    double factor[Depth];
    THRESHER_UNROLL
    for (int d = 0; d < Depth; ++d) {
      Point const& p = series.at[min(first + d * Lanes, end - 1)];
      argument[d] = p.argument;
      sine[d] = p.sin_theta;
      half[d] =
          (series.spin != 0 && p.cos_theta > 0 ? p.sin_theta * p.sin_theta / (1 + p.cos_theta) : 1 - p.cos_theta) / 2;
      factor[d] = first + d * Lanes < end && p.needs(m) ? norms[m].value : 0;
    }
    each([&](int d) {
      scaled.now[d] = 1;
      scaled.before[d] = scaled.level[d] = 0;
    });
    auto const multiply = [&](double const(&by)[Depth]) {
      each([&](int d) {
        scaled.now[d] *= by[d];
        lift(scaled.now[d], scaled.level[d]);
      });
    };
    int const halves = min(m, series.spin);
    int const sines = max(m, series.spin) - halves;
    for (int bit = highest_bit(sines | halves | 1); bit >= 0; --bit) {
      each([&](int d) { scaled.level[d] *= 2; });
      multiply(scaled.now);
      if ((sines >> bit & 1) != 0) multiply(sine);
      if ((halves >> bit & 1) != 0) multiply(half);
    }
    multiply(factor);
    each([&](int d) {
      double const level = scaled.level[d] + norms[m].level;
      scaled.now[d] *= level < 0 ? 1 / level_step : 1;
      scaled.level[d] = max(level, 0.0);
    });
  }

  /// Returns whether any of this thread's values then matters.
  KOKKOS_FORCEINLINE_FUNCTION static bool advance(Factors const* factors, double const (&argument)[Depth],
                                                  Scaled& scaled) {
    Factors own[step_block];
    repeat<step_block>([&](int i) { own[i] = factors[i]; });
    double found[Depth];
    each([&](int d) {
      double now = scaled.now[d];
      double before = scaled.before[d];
      repeat<step_block / 2>([&](int i) {
        before += (own[2 * i].a * argument[d] + own[2 * i].b) * now;
        now += (own[2 * i + 1].a * argument[d] + own[2 * i + 1].b) * before;
      });
      double const size = max(math::fabs(now), math::fabs(before));
      double const lower = min(size > 1 ? 1.0 : 0.0, scaled.level[d]);
      found[d] = scaled.level[d] == 0 ? size : 0;
      scaled.now[d] = now * (lower != 0 ? level_step : 1);
      scaled.before[d] = before * (lower != 0 ? level_step : 1);
      scaled.level[d] -= lower;
    });
    int count = 0;
    repeat<Depth>([&](int d) { count += found[d] > negligible ? 1 : 0; });
    return count > 0;
  }

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int item, Share<Lanes> const& share) const {
    int const m = item / series.tiles();
    int const begin = item % series.tiles() * series.tile;
    int const end = min(begin + series.tile, series.points);
    int const steps = series.steps(m);
    series.first_steps[item] = steps;
    bool is_needed = false;
    for (int point = begin + share.rank; point < end && !is_needed; point += Lanes)
      is_needed = series.at[point].needs(m);
    if (ballot(is_needed) == 0) return;

    Scaled scaled;
    double argument[Depth];
    first_values(m, begin + share.rank, end, scaled, argument);
    for (int k = 0; k < steps; k += step_block) {
      Scaled const start = scaled;
      if (ballot(advance(series.factors + series.offsets[m] + k, argument, scaled)) == 0) continue;
      series.first_steps[item] = k;
      repeat<Depth>([&](int d) {
        int const point = begin + share.rank + d * Lanes;
        if (point >= end) return;
        double const scale = start.level[d] == 0 ? 1 : start.level[d] == 1 ? level_step : 0;
        series.starts[Index{m} * series.points + point] = {start.now[d] * scale, start.before[d] * scale};
        if (scale == 0 && start.now[d] != 0) store_relaxed(*lost, 1);
      });
      return;
    }
  }
};

}  // namespace thresher::detail

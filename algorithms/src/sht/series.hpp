#pragma once

// All spins come down to sums over k of terms d_k times P_k(t), at many points t and for each order m, where
//
//   P_{k+1} = (A_k t + B_k) P_k + P_{k-1}.
//
// Spin 0 takes Ishioka's form: t = cos^2(theta), a step is two degrees, and a point is a ring and its mirror image.
// Other spins take t = cos(theta), one degree a step, and a point for each ring. P starts far below the range of a
// double, so a table holds, for each order and tile of points, the step from which it matters and the values there.

#include "sht/modes.hpp"

#include <thresher/core/detail/repeat.hpp>

namespace thresher::detail {

/// The steps of an order are padded to a multiple of this, and so is a tile's first step.
inline constexpr int step_block = 8;

/// Holds A_k and B_k.
struct alignas(16) Factors {
  double a;
  double b;
};

/// Holds P_k and P_{k-1} at the step from which they matter.
struct alignas(16) StartValues {
  double now;
  double before;
};

/// A series is summed at points, which run from the equator to the pole.
struct Point {
  double cos_theta;
  double sin_theta;
  double argument;
  double inverse_sin_squared;
  int ring;
  int mirror;
  int highest_order;
  int lowest_order;

  /// Outside these orders, the point's functions are negligible.
  KOKKOS_FORCEINLINE_FUNCTION bool needs(int m) const { return m >= lowest_order && m <= highest_order; }
};

/// Points to the tables of one series on the device.
struct Series {
  int spin;
  int lmax;
  int orders;
  int points;
  int tile;
  Index const* offsets;  // of each order's steps, and their end
  Point const* at;
  Factors* factors;
  double* scales;       // h_k, where h_k P_k is the orthonormal function
  int* first_steps;     // [order, tile]
  StartValues* starts;  // [stretch, order, point]

  KOKKOS_FORCEINLINE_FUNCTION int tiles() const { return (points + tile - 1) / tile; }
  KOKKOS_FORCEINLINE_FUNCTION int steps(int m) const { return static_cast<int>(offsets[m + 1] - offsets[m]); }
};

/// This is a SIMD register of doubles. The device's compiler knows no such type, and never runs what uses it.
#if defined(__AVX512F__)
inline constexpr int host_lanes = 8;
#elif defined(__AVX__)
inline constexpr int host_lanes = 4;
#else
inline constexpr int host_lanes = 2;
#endif
#ifdef __CUDA_ARCH__
using HostLanes = double;
#else
using HostLanes = double __attribute__((vector_size(8 * host_lanes)));
#endif

/// Counts the points that a lane takes at once, for 4 or 8 real terms a step. They just fit the registers.
template <class Exec>
constexpr int points_a_lane(int terms) {
  return tuned<Exec>(8, (host_lanes == 8 ? 16 : 8) / terms);
}

template <class Exec>
inline constexpr int widest_tile = tuned<Exec>(32, host_lanes) * points_a_lane<Exec>(4);

/// Holds the recurrences of a few points, with their sums or with the values to be projected. `Lanes` is double on a
/// GPU.
template <class Lanes, int Depth, int Terms>
struct Chains {
  Lanes argument[Depth];
  Lanes now[Depth];
  Lanes before[Depth];
  Lanes values[Terms][Depth];

  KOKKOS_FORCEINLINE_FUNCTION void advance(Factors const& factors) {
    repeat<Depth>([&](int d) {
      Lanes const next = (factors.a * argument[d] + factors.b) * now[d] + before[d];
      before[d] = now[d];
      now[d] = next;
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(int j, double term) {
    repeat<Depth>([&](int d) { values[j][d] += term * now[d]; });
  }

  /// Adds to `sum`, unless this is its `First` part.
  template <bool First>
  KOKKOS_FORCEINLINE_FUNCTION void project(int j, Lanes& sum) const {
    Lanes total = First ? values[j][0] * now[0] : values[j][0] * now[0] + sum;
    repeat<Depth - 1>([&](int d) { total += values[j][d + 1] * now[d + 1]; });
    sum = total;
  }
};

/// Describes one pass over a series, between its terms and the rings' modes. A step has two complex terms for each row:
/// the even and the odd part for spin 0, and those of spin +s and -s, which take both rows of `modes`, for a spin s.
struct SeriesPass {
  Series series;
  int points;  // Only so many of the series' points are taken.
  bool over_sin_squared;
  Modes modes;
  double* terms;
  Index way_stride;  // Unless this is 0, a GPU projects into two copies of the terms, which are added later.

  KOKKOS_FORCEINLINE_FUNCTION SeriesPass from_row(int row) const {
    SeriesPass later = *this;
    later.modes.data += row * modes.row_stride;
    return later;
  }

  /// A tile is cut into pieces of `capacity` points.
  KOKKOS_FORCEINLINE_FUNCTION int pieces_a_tile(int capacity) const { return (series.tile + capacity - 1) / capacity; }
  KOKKOS_FORCEINLINE_FUNCTION int pieces(int capacity) const {
    return (points + series.tile - 1) / series.tile * pieces_a_tile(capacity);
  }

  struct Piece {
    int begin;
    int end;
    int first_step;
  };

  KOKKOS_FORCEINLINE_FUNCTION Piece piece(int m, int index, int capacity) const {
    int const tile = index / pieces_a_tile(capacity);
    int const begin = tile * series.tile + index % pieces_a_tile(capacity) * capacity;
    return {begin, min(min(begin + capacity, (tile + 1) * series.tile), points),
            series.first_steps[m * series.tiles() + tile]};
  }

  KOKKOS_FORCEINLINE_FUNCTION StartValues start(int m, int point) const {
    return series.starts[Index{m} * series.points + point];
  }

  /// `sum(j)` is the sum of the real terms j.
  template <int Terms, class Sum>
  KOKKOS_FORCEINLINE_FUNCTION void store(int m, int point, Sum const& sum) const {
    Point const& p = series.at[point];
    if (modes.trimmed && m > p.highest_order) return;
    if (Terms == 4 && series.spin != 0) {
      modes.at(0, p.ring, m) = {sum(0), sum(1)};
      modes.at(1, p.mirror, m) = {sum(2), sum(3)};
      return;
    }
    double const scale = over_sin_squared ? p.inverse_sin_squared : 1;
    double const x = p.cos_theta * scale;
    Complex* const north = &modes.at(0, p.ring, m);
    Complex* const south = &modes.at(0, p.mirror, m);
    repeat<Terms / 4>([&](int row) {
      Complex const even = Complex{sum(4 * row), sum(4 * row + 1)} * scale;
      Complex const odd = Complex{sum(4 * row + 2), sum(4 * row + 3)} * x;
      north[row * modes.row_stride] = even + odd;
      south[row * modes.row_stride] = even - odd;
    });
  }

  /// This is the transpose, for a spin with that of the step from its two signs to Q and U. Calls `set(j, value)`.
  template <int Terms, class Set>
  KOKKOS_FORCEINLINE_FUNCTION void load(int m, int point, Set const& set) const {
    Point const& p = series.at[point];
    if (m > p.highest_order) return;
    auto const put = [&](int j, Complex value) {
      set(j, value.re);
      set(j + 1, value.im);
    };
    if (Terms == 4 && series.spin != 0) {
      put(0, (modes.at(0, p.ring, m) + modes.at(1, p.ring, m).times_i()) * 0.5);
      put(2, (modes.at(0, p.mirror, m) - modes.at(1, p.mirror, m).times_i()) * 0.5);
      return;
    }
    double const scale = (over_sin_squared ? p.inverse_sin_squared : 1) * (p.ring == p.mirror ? 0.5 : 1);
    repeat<Terms / 4>([&](int row) {
      Complex const north = modes.at(row, p.ring, m);
      Complex const south = modes.at(row, p.mirror, m);
      put(4 * row, (north + south) * scale);
      put(4 * row + 2, (north - south) * (p.cos_theta * scale));
    });
  }
};

template <class Exec>
inline constexpr int projection_ways = tuned<Exec>(2, 1);

}  // namespace thresher::detail

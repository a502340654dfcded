#pragma once

// A harmonic of spin s and order m is sin^|m - s|(theta) times a polynomial in cos(theta). So it is a sum of scalar
// harmonics of the order |m - s| and of no higher degree, and any spin can go through the scalar Legendre sums.
//
// With x = cos(theta), the harmonics are the orthonormal Jacobi functions (1 - x)^(a / 2) (1 + x)^(b / 2) p_n(x), where
// a = |m - s| and b = m + s, or their mirror images. The scalar ones have b = a. Each of the min(m, s) steps from b + 2
// to b is a chain of plane rotations along l (Slevinsky, Appl. Comput. Harmon. Anal. 47, 2019), which loses no
// accuracy, and divides by nothing at the poles.

#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/core/detail/repeat.hpp>

namespace thresher::detail {

/// Turns E and B into the scalar a_lm of the pair's two maps, or does the transpose. A row of the launch is a scalar
/// order: first those for m >= s, which go to `high`, and then those for m < s, which go to `low`. A warp takes `Lanes`
/// degrees at a time, and each lane only ever reads what it has written.
template <int Lanes, bool Transposed>
struct LowerSpin {
  Matrix alm;
  sht::Band band;
  int spin;
  Complex* high;
  Complex* low;
  /// These are sqrt(n) up to n = 2 lmax + 1, and then their inverses.
  double const* roots;

  /// Holds the coefficients of both maps, or between the steps those of spin +s and -s.
  struct Pair {
    Complex first;
    Complex second;

    KOKKOS_FORCEINLINE_FUNCTION Pair operator*(double b) const { return {first * b, second * b}; }
    KOKKOS_FORCEINLINE_FUNCTION Pair operator+(Pair const& b) const { return {first + b.first, second + b.second}; }

    /// Spin +s is the mirror image of -s, which gives its odd degrees the other sign.
    KOKKOS_FORCEINLINE_FUNCTION Pair split(int l) const {
      return {(first + second.times_i()) * (l % 2 == 0 ? 1 : -1), first - second.times_i()};
    }
    KOKKOS_FORCEINLINE_FUNCTION Pair joined(int l) const {
      Complex const plus = first * (l % 2 == 0 ? 1 : -1);
      return {plus + second, (second - plus).times_i()};
    }
  };

  struct Angle {
    double sine;
    double cosine;
  };

  KOKKOS_FORCEINLINE_FUNCTION Angle angle(int l, int order, int level) const {
    double const* const inverses = roots + 2 * band.lmax + 2;
    double const scale = inverses[l + level + 1] * inverses[l + order + level + 1];
    return {scale * roots[l - order - level] * roots[l - level],
            scale * roots[order + 2 * level + 1] * roots[2 * l + 1]};
  }

  /// Rotates each lane's `value` with what the lane before has left over. `carry` passes that on between calls.
  KOKKOS_FORCEINLINE_FUNCTION static Pair rotated(Pair const& value, double sine, double cosine, int lane,
                                                  Pair& carry) {
    // What a lane leaves over is linear in what it gets, so a scan composes those functions.
    Pair left = value * cosine;
    double slope = -sine;
    THRESHER_UNROLL
    for (int distance = 1; distance < Lanes; distance *= 2) {
      Pair const earlier = shuffle(left, lane - distance);
      double const earlier_slope = shuffle(slope, lane - distance);
      if (lane >= distance) left = left + earlier * slope;
      if (lane >= distance) slope *= earlier_slope;
    }
    left = left + carry * slope;
    Pair const passed = shuffle(left, lane - 1);
    Pair const result = value * sine + (lane == 0 ? carry : passed) * cosine;
    carry = shuffle(left, Lanes - 1);
    return result;
  }

  /// Takes one order through the step between b = a + 2 `level` and b + 2. `own` is indexed by l, and its second row
  /// lies `stride` further on. An order that needs no step has one that only copies.
  KOKKOS_FORCEINLINE_FUNCTION void step(int m, int level, Complex* own, Index stride, int lane) const {
    int const order = max(m - spin, spin - m);
    int const steps = min(m, spin);
    bool const is_outer = level >= steps - 1;
    bool const is_inner = level == 0;
    double const scale = m < spin && order % 2 != 0 ? 0.5 : -0.5;
    Pair carry{};
    for (int i = lane; i - lane <= band.lmax - order; i += Lanes) {
      int const l = Transposed ? order + i : band.lmax - i;
      bool const is_inside = i <= band.lmax - order;
      Index const given = band.index(l, m);
      Pair value{};
      if (!Transposed && is_outer) {
        // The degrees below the spin are not even read, as users leave anything there.
        if (is_inside && l >= max(m, spin)) value = Pair{alm.complex(given), alm.complex(alm.length + given)}.split(l);
      } else if (is_inside) {
        value = {own[l], own[stride + l]};
        if (Transposed && is_inner) value = value.split(l);
      }
      if (steps > 0) {
        auto const [sine, cosine] = is_inside && l >= order + level ? angle(l, order, level) : Angle{};
        value = rotated(value, sine, cosine, lane, carry);
      }
      if (!is_inside) continue;
      if (Transposed ? is_outer : is_inner) value = value.joined(l) * scale;
      if (!Transposed || !is_outer) {
        own[l] = value.first;
        own[stride + l] = value.second;
      } else if (l >= m) {
        alm.set(given, value.first);
        alm.set(alm.length + given, value.second);
      }
    }
  }

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int row, Share<Lanes> const& share) const {
    bool const is_low = row > band.mmax;
    int const order = is_low ? row - band.mmax - 1 : row;
    int const m = is_low ? spin - order : spin + order;
    sht::Band const scalar{band.lmax, is_low ? spin : band.mmax};
    Complex* const own = (is_low ? low : high) + scalar.index(0, order);
    if (m > band.mmax || (is_low && order == 0)) {
      if (!Transposed) share.each(order, band.lmax + 1, [&](int l) { own[l] = own[scalar.size() + l] = {}; });
      return;
    }
    if (Transposed) {
      share.each(m, order,
                 [&](int l) { repeat<2>([&](int r) { alm.set(r * alm.length + band.index(l, m), Complex{}); }); });
    }
    int const steps = max(min(m, spin), 1);
    for (int i = 0; i < steps; ++i) step(m, Transposed ? i : steps - 1 - i, own, scalar.size(), share.rank);
  }
};

}  // namespace thresher::detail

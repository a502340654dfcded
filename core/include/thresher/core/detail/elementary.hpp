#pragma once

// These elementary functions have no branches or tables, so a CPU vectorises them. Each step is one correctly rounded
// operation, and no product is left for a compiler to fuse or not, so every backend gives the same bits.

#include <thresher/core/detail/backend.hpp>

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

namespace thresher::detail {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

template <class Real>
inline constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// a b + c, rounded once.
KOKKOS_FORCEINLINE_FUNCTION float fused(float a, float b, float c) { return ::fmaf(a, b, c); }
KOKKOS_FORCEINLINE_FUNCTION double fused(double a, double b, double c) { return ::fma(a, b, c); }

/// `value`, negated if `bits` is odd.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real negate_if_odd(Real value, BitsOf<Real> bits) {
  return same_bits<Real>(same_bits<BitsOf<Real>>(value) ^ bits << (8 * sizeof(Real) - 1));
}

/// Series::term(K) + Series::term(K + 1) x + ..., up to term `Last`.
template <class Series, int Last, int K = 1, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real horner(Real x) {
  constexpr auto coefficient = static_cast<Real>(Series::term(K));
  if constexpr (K == Last) {
    return coefficient;
  } else {
    return fused(horner<Series, Last, K + 1>(x), x, coefficient);
  }
}

/// Gives the Taylor coefficients of sin(x) / x as a series in x^2.
struct SineSeries {
  static constexpr double term(int k) { return k == 0 ? 1 : -term(k - 1) / (2 * k * (2 * k + 1)); }
};

/// Gives the Taylor coefficients of artanh(x) / x as a series in x^2.
struct ArtanhSeries {
  static constexpr double term(int k) { return 1.0 / (2 * k + 1); }
};

/// sin x for |x| <= pi / 2.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real central_sine(Real x) {
  Real const square = x * x;
  return fused(x * square, horner < SineSeries, sizeof(Real) == 4 ? 5 : 10 > (square), x);
}

/// sin x for any x, with an absolute error of at most 2 max(1, |x|) epsilon: what rounding x itself would cause.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real sine(Real x) {
  constexpr auto rounder = static_cast<Real>(BitsOf<Real>{3} << (fraction_bits<Real> - 1));
  Real const shifted = fused(x, std::numbers::inv_pi_v<Real>, rounder);  // Its last bits count the half turns.
  Real const angle = fused(shifted - rounder, -std::numbers::pi_v<Real>, x);
  // The angle is larger only where x is too large to have a fraction. A NaN gets through.
  return negate_if_odd(central_sine(math::fabs(angle) > 2 ? 0 : angle), same_bits<BitsOf<Real>>(shifted));
}

/// ln x for a positive, normal x.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real logarithm(Real x) {
  using Bits = BitsOf<Real>;
  constexpr int shift = fraction_bits<Real>;
  constexpr Bits bias = std::numeric_limits<Real>::max_exponent - 1;
  constexpr auto whole = static_cast<Real>(Bits{1} << shift);
  // x = 2^exponent m, with m between sqrt(1/2) and sqrt(2).
  Bits const bits = same_bits<Bits>(x);
  Bits const biased = (bits + (bias << shift) - same_bits<Bits>(std::numbers::sqrt2_v<Real> / 2)) >> shift;
  Real const exponent = same_bits<Real>(same_bits<Bits>(whole) | biased) - (whole + bias);
  Real const m = same_bits<Real>(bits - ((biased - bias) << shift));

  Real const s = (m - 1) / (m + 1);
  Real const square = s * s;
  Real const artanh = fused(s * square, horner < ArtanhSeries, sizeof(Real) == 4 ? 4 : 10 > (square), s);
  return fused(exponent, std::numbers::ln2_v<Real>, artanh + artanh);
}

}  // namespace thresher::detail

#pragma once

// These are the operations of the vector reductions, in the form that core's Reducer takes.

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/reduce.hpp>
#include <thresher/vector/reductions.hpp>

#include <limits>

namespace thresher::detail {

/// Sums the products of two inputs.
struct Dot : Sum<double> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(double& sum, double x, double y) const { sum = fused(x, y, sum); }
};

/// Takes the root of the summed squares.
struct Norm : Sum<double> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(double& sum, double x) const { sum = fused(x, x, sum); }
  KOKKOS_FORCEINLINE_FUNCTION double finish(double sum) const { return math::sqrt(sum); }
};

/// Finds the least or the greatest element.
template <class Real, bool Greatest>
struct Extreme {
  using Value = Real;
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  KOKKOS_FORCEINLINE_FUNCTION Real identity() const { return Greatest ? -infinity : infinity; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Real& best, Real x) const {
    Real const better = Greatest ? max(best, x) : min(best, x);  // keeps a NaN in `best`
    best = x == x ? better : x;                                  // NOLINT(misc-redundant-expression)
  }
  KOKKOS_FORCEINLINE_FUNCTION void join(Real& best, Real other) const { (*this)(best, other); }
  KOKKOS_FORCEINLINE_FUNCTION double finish(Real best) const { return best; }
};

/// Sums the distances from `origin`, and their squares.
struct ShiftedMoments {
  struct Value {
    double first;
    double second;
  };

  double origin;
  double count;

  KOKKOS_FORCEINLINE_FUNCTION Value identity() const { return {0, 0}; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Value& sums, double x) const {
    double const distance = x - origin;
    sums = {sums.first + distance, fused(distance, distance, sums.second)};
  }
  KOKKOS_FORCEINLINE_FUNCTION void join(Value& sums, Value const& other) const {
    sums = {sums.first + other.first, sums.second + other.second};
  }
  KOKKOS_FORCEINLINE_FUNCTION vector::Moments finish(Value const& sums) const {
    double const shift = sums.first / count;
    return {origin + shift, math::sqrt(max(fused(-shift, shift, sums.second / count), 0.0))};
  }
};

/// Takes as the origin the median of three elements, away from the ends, where data is often padded.
template <class Real>
struct MomentsOf {
  using Value = ShiftedMoments::Value;
  Real const* x;
  Index size;

  KOKKOS_FORCEINLINE_FUNCTION ShiftedMoments on_device() const {
    if (size == 0) return {0, 0};
    Real const a = x[size / 7 * 2];
    Real const b = x[size / 11 * 6];
    double const median = max(min(a, b), min(max(a, b), x[size / 13 * 10]));
    return {math::isfinite(median) ? median : 0, static_cast<double>(size)};
  }
};

}  // namespace thresher::detail

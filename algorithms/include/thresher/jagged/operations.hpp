#pragma once

// These operations say what `reduce` does with an event's values. The extremes pass over NaN, so
// a functor returns `skip` for what is not to count.

#include <Kokkos_Core.hpp>

#include <cstdint>
#include <limits>

namespace thresher::jagged {

inline constexpr double skip = std::numeric_limits<double>::quiet_NaN();

/// Adds numbers or four-vectors, starting from 0. The order depends only on the backend and the number of values.
template <class T = double>
struct Sum {
  using Partial = T;
  KOKKOS_FORCEINLINE_FUNCTION static T identity() { return {}; }
  KOKKOS_FORCEINLINE_FUNCTION static T lift(T value, std::int64_t /*rank*/) { return value; }
  KOKKOS_FORCEINLINE_FUNCTION static void join(T& sum, T later) { sum = sum + later; }
};

/// Counts the values that are true.
struct Count : Sum<std::int64_t> {
  KOKKOS_FORCEINLINE_FUNCTION static std::int64_t lift(bool value, std::int64_t /*rank*/) { return value ? 1 : 0; }
};

/// Implements Any and All. `Empty` is the result for an empty list.
template <bool Empty>
struct Logical {
  using Partial = bool;
  KOKKOS_FORCEINLINE_FUNCTION static bool identity() { return Empty; }
  KOKKOS_FORCEINLINE_FUNCTION static bool lift(bool value, std::int64_t /*rank*/) { return value; }
  KOKKOS_FORCEINLINE_FUNCTION static void join(bool& result, bool later) { result = result == Empty ? later : result; }
};

/// For an empty list, Any gives false and All gives true.
using Any = Logical<false>;
using All = Logical<true>;

/// Implements Min and Max.
template <class T, bool Least>
struct Extreme {
  using Partial = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  KOKKOS_FORCEINLINE_FUNCTION static T identity() { return Least ? +highest : +lowest; }
  KOKKOS_FORCEINLINE_FUNCTION static T lift(T value, std::int64_t /*rank*/) { return value; }
  KOKKOS_FORCEINLINE_FUNCTION static void join(T& best, T later) {
    best = (Least ? later < best : later > best) ? later : best;
  }
};

/// For an empty list, Min gives infinity or the highest integer, and Max gives the opposite.
template <class T = double>
struct Min : Extreme<T, true> {};
template <class T = double>
struct Max : Extreme<T, false> {};

/// Holds the objects of the best combination, and its value. With none, they are -1 and it is NaN.
template <int N>
struct Best {
  std::int64_t object[N];
  double value;

  KOKKOS_FORCEINLINE_FUNCTION bool found() const { return object[0] >= 0; }
};

/// Finds the least or the greatest value, and the rank of the combination that has it.
template <bool Least>
struct ArgExtreme {
  struct Partial {
    double value;
    std::int64_t rank;
  };
  KOKKOS_FORCEINLINE_FUNCTION static Partial identity() { return {skip, -1}; }
  KOKKOS_FORCEINLINE_FUNCTION static Partial lift(double value, std::int64_t rank) { return {value, rank}; }
  KOKKOS_FORCEINLINE_FUNCTION static void join(Partial& best, Partial later) {
    bool const is_no_better = Least ? later.value >= best.value : later.value <= best.value;
    if (!is_no_better && later.value == later.value) best = later;  // NOLINT(misc-redundant-expression): not NaN
  }
};

/// Each of these gives a `Best`. A tie goes to the first in stored order.
using ArgMin = ArgExtreme<true>;
using ArgMax = ArgExtreme<false>;

}  // namespace thresher::jagged

#pragma once

// These functions run the code of a correction, as correctionlib would evaluate it.

#include <thresher/core/detail/elementary.hpp>
#include <thresher/events/detail/correction_code.hpp>

namespace thresher::detail::correction {

KOKKOS_FORCEINLINE_FUNCTION double of_two(Do op, double a, double x) {
  switch (op) {
    case Do::copy:
      return x;
    case Do::add:
      return a + x;
    case Do::subtract:
      return a - x;
    case Do::multiply:
      return a * x;
    case Do::divide:
      return a / x;
    case Do::pow:
      return ::pow(a, x);
    case Do::atan2:
      return ::atan2(a, x);
    case Do::max:
      return a < x ? x : a;
    case Do::min:
      return x < a ? x : a;
    case Do::either:
      return a != 0 || x != 0 ? 1 : 0;
    case Do::both:
      return a != 0 && x != 0 ? 1 : 0;
    case Do::equal:
      return a == x ? 1 : 0;
    case Do::unequal:
      return a != x ? 1 : 0;
    case Do::less:
      return a < x ? 1 : 0;
    case Do::at_most:
      return a <= x ? 1 : 0;
    case Do::greater:
      return a > x ? 1 : 0;
    default:
      return a >= x ? 1 : 0;
  }
}

KOKKOS_FORCEINLINE_FUNCTION double of_one(Do op, double a) {
  switch (op) {
    case Do::negate:
      return -a;
    case Do::abs:
      return ::fabs(a);
    case Do::round:
      return ::round(a);
    case Do::sqrt:
      return ::sqrt(a);
    case Do::exp:
      return ::exp(a);
    case Do::log:
      return ::log(a);
    case Do::log10:
      return ::log10(a);
    case Do::erf:
      return ::erf(a);
    case Do::sin:
      return ::sin(a);
    case Do::cos:
      return ::cos(a);
    case Do::tan:
      return ::tan(a);
    case Do::asin:
      return ::asin(a);
    case Do::acos:
      return ::acos(a);
    case Do::atan:
      return ::atan(a);
    case Do::sinh:
      return ::sinh(a);
    case Do::cosh:
      return ::cosh(a);
    case Do::tanh:
      return ::tanh(a);
    case Do::asinh:
      return ::asinh(a);
    case Do::acosh:
      return ::acosh(a);
    default:
      return ::atanh(a);
  }
}

/// Counts the rising numbers that are not above the value. All are, for NaN.
KOKKOS_FORCEINLINE_FUNCTION int count_up_to(double value, double const* numbers, int size) {
  int low = 0;
  while (low < size) {
    int const middle = (low + size) >> 1;
    value < numbers[middle] ? size = middle : low = middle + 1;
  }
  return low;
}

/// Takes the data of `Do::bin`, and returns -1 for a value that is to leave.
KOKKOS_FORCEINLINE_FUNCTION int bin_of(double value, double const* data) {
  auto const bins = static_cast<int>(data[0]);
  auto const flow = static_cast<Flow>(static_cast<int>(data[1]));
  bool const are_equal = data[3] != 0;
  double const* const edges = data + 4;
  double const low = edges[0];
  double const high = edges[are_equal ? 1 : bins];
  if (flow == Flow::leave && !(value >= low && value < high)) return -1;
  if (are_equal || flow == Flow::wrap) {
    double share = (value - low) / (high - low);
    if (flow == Flow::wrap && !(are_equal && value >= low && value < high)) share -= ::floor(share);
    if (are_equal) return share < 0 ? 0 : share < 1 ? min(static_cast<int>(bins * share), bins - 1) : bins - 1;
    value = low + fused(share, high - low, 0.0);  // This product is rounded first, on every backend.
  }
  return min(max(count_up_to(value, edges, bins + 1) - 1, 0), bins - 1);
}

/// Leaves the result in the first slot, or returns false if the correction has none for these inputs. As a call of its
/// own, it would make a GPU's kernels spill more registers, in every analysis.
KOKKOS_FORCEINLINE_FUNCTION bool evaluate(double const* table, double* slots) {
  for (double const* next = table + 1;;) {
    auto const op = static_cast<Do>(static_cast<int>(next[0]));
    double& own = slots[static_cast<int>(next[1])];
    double const operand = next[2];
    int const x = op == Do::number ? 0 : static_cast<int>(operand);
    next += instruction_words;
    if (op >= Do::copy) {
      own = op >= Do::negate ? of_one(op, own) : of_two(op, own, slots[x]);
    } else if (op == Do::number) {
      own = operand;
    } else if (op == Do::bin) {
      int const bin = bin_of(slots[x], next);
      own = own * next[0] + bin;
      next = bin < 0 ? table + static_cast<int>(next[2]) : next + 5 + (next[3] != 0 ? 1 : static_cast<int>(next[0]));
    } else if (op == Do::key) {
      auto const keys = static_cast<int>(next[0]);
      int const count = count_up_to(slots[x], next + 1, keys);
      own = count > 0 && next[count] == slots[x] ? count - 1 : keys;
      next += 1 + keys;
    } else if (op == Do::take) {
      own = next[static_cast<int>(own)];
      next += x;
    } else if (op == Do::branch || op == Do::jump) {
      next = table + (op == Do::jump ? x : static_cast<int>(next[static_cast<int>(own)]));
    } else {
      slots[0] = own;
      return op == Do::give;
    }
  }
}

}  // namespace thresher::detail::correction

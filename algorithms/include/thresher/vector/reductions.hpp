#pragma once

// These functions reduce Views of any length and alignment, each in one pass. The arithmetic is double for either type
// of input. Its order depends on the length and the backend alone, so a result repeats bit for bit on any number of
// threads. Up to 2^32 elements, the error of a sum is at most 2e-12 times the sum of its terms' magnitudes.
//
//   sum      x[0] + x[1] + ...                        0 when empty
//   dot      x[0] y[0] + x[1] y[1] + ...              0 when empty; lengths that differ throw std::invalid_argument
//   norm     sqrt(dot(x, x)), unscaled as in NumPy    0 when empty
//   min      the least element, or NaN if any is      +infinity when empty
//   max      the greatest element, or NaN if any is   -infinity when empty
//   moments  mean and standard deviation              NaN when empty

#include <thresher/core/detail/backend.hpp>

#include <memory>

namespace thresher::vector {

/// Holds a mean and a standard deviation. They are summed as distances from a typical element, the median of three, so
/// a mean far from 0 costs no accuracy. Where that element lies z deviations from the mean, the relative error of
/// `deviation` is at most 1 + z^2 times a sum's bound.
struct Moments {
  double mean;
  /// This is the root of the mean squared distance from the mean, as numpy.std gives it.
  double deviation;
};

/// Owns the workspace for repeated reductions, on one instance at a time. Each call enqueues its work, allocates
/// nothing, and leaves its result on the device.
template <class Exec>
class ReductionPlan {
 public:
  using Floats = Vector<float const, Exec>;
  using Doubles = Vector<double const, Exec>;
  template <class T>
  using Result = Kokkos::View<T, typename Exec::memory_space>;

  explicit ReductionPlan(Exec const& exec);
  ReductionPlan(ReductionPlan&&) noexcept;
  ReductionPlan& operator=(ReductionPlan&&) noexcept;
  ~ReductionPlan();

  void sum(Exec const& exec, Floats const& x, Result<double> const& result);
  void sum(Exec const& exec, Doubles const& x, Result<double> const& result);
  void dot(Exec const& exec, Floats const& x, Floats const& y, Result<double> const& result);
  void dot(Exec const& exec, Doubles const& x, Doubles const& y, Result<double> const& result);
  void norm(Exec const& exec, Floats const& x, Result<double> const& result);
  void norm(Exec const& exec, Doubles const& x, Result<double> const& result);
  void min(Exec const& exec, Floats const& x, Result<double> const& result);
  void min(Exec const& exec, Doubles const& x, Result<double> const& result);
  void max(Exec const& exec, Floats const& x, Result<double> const& result);
  void max(Exec const& exec, Doubles const& x, Result<double> const& result);
  void moments(Exec const& exec, Floats const& x, Result<Moments> const& result);
  void moments(Exec const& exec, Doubles const& x, Result<Moments> const& result);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::vector

namespace thresher::detail {

template <class T, class Exec, class Enqueue>
T reduce_once(Exec const& exec, Enqueue const& enqueue) {
  using Plan = vector::ReductionPlan<Exec>;
  Plan plan(exec);
  // Kokkos 3.4 would launch a kernel to destroy a View of structs.
  auto const storage = allocate<double>(exec, "thresher::vector::result", divide_up(sizeof(T), 8));
  typename Plan::template Result<T> const result(reinterpret_cast<T*>(storage.data()));
  enqueue(plan, result);
  T value{};
  Kokkos::deep_copy(exec, Kokkos::View<T, Kokkos::HostSpace>(&value), result);
  exec.fence();
  return value;
}

}  // namespace thresher::detail

namespace thresher::vector {

// These make a plan, wait for `exec`, and return the value.

template <class Exec, class X>
double sum(Exec const& exec, X const& x) {
  return detail::reduce_once<double>(exec, [&](auto& plan, auto const& result) { plan.sum(exec, x, result); });
}

template <class Exec, class X, class Y>
double dot(Exec const& exec, X const& x, Y const& y) {
  return detail::reduce_once<double>(exec, [&](auto& plan, auto const& result) { plan.dot(exec, x, y, result); });
}

template <class Exec, class X>
double norm(Exec const& exec, X const& x) {
  return detail::reduce_once<double>(exec, [&](auto& plan, auto const& result) { plan.norm(exec, x, result); });
}

template <class Exec, class X>
double min(Exec const& exec, X const& x) {
  return detail::reduce_once<double>(exec, [&](auto& plan, auto const& result) { plan.min(exec, x, result); });
}

template <class Exec, class X>
double max(Exec const& exec, X const& x) {
  return detail::reduce_once<double>(exec, [&](auto& plan, auto const& result) { plan.max(exec, x, result); });
}

template <class Exec, class X>
Moments moments(Exec const& exec, X const& x) {
  return detail::reduce_once<Moments>(exec, [&](auto& plan, auto const& result) { plan.moments(exec, x, result); });
}

}  // namespace thresher::vector

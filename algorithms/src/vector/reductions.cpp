#include "vector/reduction_ops.hpp"

#include <thresher/vector/reductions.hpp>

namespace thresher::vector {

/// Keeps the Reducer out of the public header.
template <class Exec>
struct ReductionPlan<Exec>::State {
  template <class Op, class T, class... In>
  void reduce(Exec const& exec, char const* name, Op const& op, Result<T> const& result, In const&... in) const {
    std::string const label = std::string("thresher::vector::") + name;
    require(result.data() != nullptr, label, ": the result View is not allocated");
    reducer(exec, label, op, result.data(), in...);
  }

  detail::Reducer<Exec> reducer;
};

template <class Exec>
ReductionPlan<Exec>::ReductionPlan(Exec const& exec)
    : state_(std::make_unique<State>(State{{exec, "thresher::vector::partials"}})) {}

template <class Exec>
ReductionPlan<Exec>::ReductionPlan(ReductionPlan&&) noexcept = default;
template <class Exec>
ReductionPlan<Exec>& ReductionPlan<Exec>::operator=(ReductionPlan&&) noexcept = default;
template <class Exec>
ReductionPlan<Exec>::~ReductionPlan() = default;

#define THRESHER_DEFINE(Views, Real)                                                                              \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::sum(Exec const& exec, Views const& x, Result<double> const& result) {                 \
    state_->reduce(exec, "sum", detail::Sum<double>{}, result, x);                                                \
  }                                                                                                               \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::dot(Exec const& exec, Views const& x, Views const& y, Result<double> const& result) { \
    state_->reduce(exec, "dot", detail::Dot{}, result, x, y);                                                     \
  }                                                                                                               \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::norm(Exec const& exec, Views const& x, Result<double> const& result) {                \
    state_->reduce(exec, "norm", detail::Norm{}, result, x);                                                      \
  }                                                                                                               \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::min(Exec const& exec, Views const& x, Result<double> const& result) {                 \
    state_->reduce(exec, "min", detail::Extreme<Real, false>{}, result, x);                                       \
  }                                                                                                               \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::max(Exec const& exec, Views const& x, Result<double> const& result) {                 \
    state_->reduce(exec, "max", detail::Extreme<Real, true>{}, result, x);                                        \
  }                                                                                                               \
  template <class Exec>                                                                                           \
  void ReductionPlan<Exec>::moments(Exec const& exec, Views const& x, Result<Moments> const& result) {            \
    state_->reduce(exec, "moments", detail::MomentsOf<Real>{x.data(), length(x)}, result, x);                     \
  }
THRESHER_DEFINE(Floats, float)
THRESHER_DEFINE(Doubles, double)

#define THRESHER_INSTANTIATE(Exec) template class ReductionPlan<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::vector

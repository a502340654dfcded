#include "vector_step.hpp"

#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>
#include <thresher/vector/transform.hpp>

namespace thresher::benchmarks {
namespace {

struct UsersFunctor {
  template <class Real>
  KOKKOS_FUNCTION Real operator()(Real x, Real y) const {
    return x * x - 3 * y;
  }
};

template <class Real, class Exec>
void add_steps(Steps& steps) {
  VectorSteps<Real, Exec> const add{steps, "thresher"};
  using Data = VectorData<Real, Exec>;
  add.writing("add", 3, [](Exec const& exec, Data const& d) { vector::add(exec, d.x, d.y, d.out); });
  add.writing("axpy", 3, [](Exec const& exec, Data const& d) { vector::axpy(exec, Real{2.5}, d.x, d.out); });
  add.writing("transform", 2, [](Exec const& exec, Data const& d) { vector::root_plus_sine(exec, d.x, d.out); });
  add.writing("functor", 3,
              [](Exec const& exec, Data const& d) { vector::transform(exec, d.x, d.y, d.out, UsersFunctor{}); });
  add.writing("uniform", 1, [](Exec const& exec, Data const& d) { vector::fill_uniform(exec, d.out, {}); });
  add.writing("normal", 1, [](Exec const& exec, Data const& d) { vector::fill_normal(exec, d.out, {}); });

  auto const plan = std::make_shared<vector::ReductionPlan<Exec>>(Exec());
  add.reducing("sum", 1, [=](Exec const& exec, Data const& d) { plan->sum(exec, d.x, d.wide); });
  add.reducing("dot", 2, [=](Exec const& exec, Data const& d) { plan->dot(exec, d.x, d.y, d.wide); });
  add.reducing("norm", 1, [=](Exec const& exec, Data const& d) { plan->norm(exec, d.x, d.wide); });
  add.reducing("min", 1, [=](Exec const& exec, Data const& d) { plan->min(exec, d.x, d.wide); });
  add.reducing("max", 1, [=](Exec const& exec, Data const& d) { plan->max(exec, d.x, d.wide); });
  typename vector::ReductionPlan<Exec>::template Result<vector::Moments> const moments("thresher::benchmark::moments");
  add.add(
      "moments", 1, [=](Exec const& exec, Data const& d) { plan->moments(exec, d.x, moments); },
      [](Data const& d) { return vector::moments(Exec(), d.x).deviation; });
}

}  // namespace

void add_vector_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    add_steps<float, typename decltype(backend)::type>(steps);
    add_steps<double, typename decltype(backend)::type>(steps);
  });
}

}  // namespace thresher::benchmarks

// Kokkos Kernels on the vector steps, through the calls that every release has. They use the default instance.

#include "vector_step.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas1_nrm2.hpp>
#include <KokkosBlas1_sum.hpp>
#include <KokkosBlas1_update.hpp>

namespace thresher::benchmarks {
namespace {

template <class Real, class Exec>
void add_their_steps(Steps& steps) {
  VectorSteps<Real, Exec> const add{steps, "kokkos-kernels"};
  using Data = VectorData<Real, Exec>;
  add.writing("add", 3, [](Exec const&, Data const& d) { KokkosBlas::update(1, d.x, 1, d.y, 0, d.out); });
  add.writing("axpy", 3, [](Exec const&, Data const& d) { KokkosBlas::axpy(Real{2.5}, d.x, d.out); });
  add.reducing("sum", 1, [](Exec const&, Data const& d) { Kokkos::deep_copy(d.wide, KokkosBlas::sum(d.x)); });
  add.reducing("dot", 2, [](Exec const&, Data const& d) { Kokkos::deep_copy(d.wide, KokkosBlas::dot(d.x, d.y)); });
  add.reducing("norm", 1, [](Exec const&, Data const& d) { Kokkos::deep_copy(d.wide, KokkosBlas::nrm2(d.x)); });
}

}  // namespace

void add_kokkos_kernels_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    add_their_steps<float, typename decltype(backend)::type>(steps);
    add_their_steps<double, typename decltype(backend)::type>(steps);
  });
}

}  // namespace thresher::benchmarks

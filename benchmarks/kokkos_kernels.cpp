// Kokkos Kernels on the vector steps and a matrix product, through the calls that every release has. They use the
// default instance.

#include "sky_analysis_steps.hpp"
#include "vector_step.hpp"

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas1_nrm2.hpp>
#include <KokkosBlas1_sum.hpp>
#include <KokkosBlas1_update.hpp>
#include <KokkosBlas3_gemm.hpp>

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
    using Exec = typename decltype(backend)::type;
    add_their_steps<float, Exec>(steps);
    add_their_steps<double, Exec>(steps);
    if (!is_gpu<Exec>) return;
    auto const gemm = [](Exec const&, auto left, auto right, auto out) {
      KokkosBlas::gemm("N", "T", 1, left, right, 1, out);
    };
    steps.push_back({step_name<Exec>("sht_product", "kokkos-kernels"),
                     [=](Settings const& s) { return square_product<Exec>(s, gemm); }});
  });
}

}  // namespace thresher::benchmarks

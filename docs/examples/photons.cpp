#include <thresher/photons/interpolator.hpp>

#include <iostream>

using Exec = Kokkos::DefaultExecutionSpace;
using Stack = Kokkos::View<std::uint16_t***, Kokkos::LayoutRight, Exec::memory_space>;

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  Exec const exec;
  Stack const darks("example::darks", 1000, 40, 60);
  Stack const frames("example::frames", 2, 40, 60);
  Kokkos::deep_copy(Kokkos::subview(frames, 0, 20, 30), 900);
  Kokkos::deep_copy(Kokkos::subview(frames, 0, 20, 31), 300);
  Kokkos::deep_copy(Kokkos::subview(frames, 1, 20, 30), 700);
  Kokkos::deep_copy(Kokkos::subview(frames, 1, 20, 31), 500);

  thresher::ClusterFinder<Exec> finder(exec, {.rows = 40, .cols = 60});
  finder.add_darks(darks);
  auto const found = finder.find(frames);
  auto const clusters = thresher::as_arrays(found);

  // A real flat field has millions of clusters.
  thresher::EtaHistogram<Exec> histogram(exec, {.bins = 99});
  histogram.add(clusters.data);
  thresher::Interpolator<Exec> interpolator(
      exec, {.flat = histogram.flat_field(), .rosenblatt = true, .rows = 40, .cols = 60});
  using Reals = thresher::Vector<double, Exec>;
  thresher::Photons<Exec> const photons{Reals("example::x", 2), Reals("example::y", 2), Reals("example::energy", 2)};
  interpolator.add(clusters, photons);

  auto const x = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), photons.x);
  std::cout << "the photons lie at x = " << x(0) << " and " << x(1) << '\n';
}

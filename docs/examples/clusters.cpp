#include <thresher/clusters/finder.hpp>

#include <iostream>

using Exec = Kokkos::DefaultExecutionSpace;
using Stack = Kokkos::View<std::uint16_t***, Kokkos::LayoutRight, Exec::memory_space>;

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  Stack const darks("example::darks", 1000, 40, 60);
  Stack const frames("example::frames", 2, 40, 60);
  Kokkos::deep_copy(darks, 4000);
  Kokkos::deep_copy(frames, 4000);
  Kokkos::deep_copy(Kokkos::subview(frames, 1, 20, 30), 5200);

  thresher::ClusterFinder<Exec> finder(Exec(), {.rows = 40, .cols = 60, .size = 3});
  finder.add_darks(darks);
  auto const clusters = finder.find(frames);

  auto const host = [](auto const& view) { return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view); };
  std::cout << clusters.x.size() << " cluster: " << host(clusters.data)(0, 1, 1) << " ADU in column "
            << host(clusters.x)(0) << '\n';
}

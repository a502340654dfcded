#include <thresher/sht/analysis.hpp>
#include <thresher/sht/spectra.hpp>

#include <cstdio>

using Exec = Kokkos::DefaultExecutionSpace;

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  namespace sht = thresher::sht;
  Exec const exec;
  sht::Plan<Exec> plan(exec, sht::Grid::healpix(128), {.lmax = 256});
  sht::Spectra<double, Exec> const power("example::power", 1, 257);
  sht::Alm<double, Exec> const alm("example::alm", 1, plan.band().size());
  sht::Maps<double, Exec> const map("example::map", 1, plan.grid().pixels());

  Kokkos::deep_copy(power, 2.0);
  sht::random_alm(exec, plan.band(), power, alm, {.seed = 1});
  plan.synthesis(alm, map);
  sht::Analysis<Exec>(plan).iterate(map, alm);
  sht::spectra(exec, plan.band(), alm, power);

  auto const found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), power);
  std::printf("C_256 is about %.0f\n", found(0, 256));
}

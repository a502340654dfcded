#pragma once

// These steps time the transforms of other spins, rotations and coupling matrices, with lmax = 2 nside.

#include "device_step.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/sht/masks.hpp>
#include <thresher/sht/plan.hpp>
#include <thresher/sht/rotation.hpp>

namespace thresher::benchmarks {

template <class Exec>
sht::Alm<double, Exec> as_alm(Vector<double, Exec> const& values, sht::Band band) {
  return sht::Alm<double, Exec>(reinterpret_cast<Kokkos::complex<double>*>(values.data()),
                                length(values) / 2 / band.size(), band.size());
}

template <class Exec>
Prepared of_other_spin(Settings const& settings, int spin, bool adjoint) {
  sht::Plan<Exec> const plan(Exec(), sht::Grid::healpix(settings.nside),
                             {.lmax = 2 * settings.nside, .polarised = true, .spin = spin});
  auto const alm = scrambled<double, Exec>(4 * plan.band().size());
  auto const pixels = scrambled<double, Exec>(2 * plan.grid().pixels());
  auto const run = [=](Exec const& /*exec*/) {
    sht::Maps<double, Exec> const maps(pixels.data(), 2, plan.grid().pixels());
    adjoint ? plan.adjoint(maps, as_alm<Exec>(alm, plan.band()), sht::Fields::qu)
            : plan.synthesis(as_alm<Exec>(alm, plan.band()), maps, sht::Fields::qu);
  };
  return {8 * static_cast<double>(alm.size() + pixels.size()), timed<Exec>(run)};
}

/// Turns T, E and B.
template <class Exec>
Prepared rotation(Settings const& settings) {
  sht::Band const band{2 * settings.nside};
  sht::Rotator<Exec> const rotator(Exec(), band);
  auto const alm = scrambled<double, Exec>(6 * band.size());
  return {16 * static_cast<double>(alm.size()),
          timed<Exec>([=](Exec const& /*exec*/) { rotator.rotate({1, 2, 3}, as_alm<Exec>(alm, band)); })};
}

/// Makes M00, M02, M+ and M-, for a mask up to 3 nside - 1.
template <class Exec>
Prepared couplings(Settings const& settings) {
  Index const size = 2 * settings.nside + 1;
  auto const out = allocate<double>(Exec(), "thresher::benchmark::couplings", 2 * size * size);
  return {32 * static_cast<double>(size * size), [=, mask = std::vector<double>(3 * settings.nside, 1)] {
            Stopwatch const watch;
            for (std::array<int, 2> const spins : {std::array{0, 0}, {0, 2}, {2, 2}})
              sht::coupling_matrix(Exec(), mask, spins,
                                   sht::Maps<double, Exec>(out.data(), spins[0] > 0 ? 2 * size : size, size));
            return watch.seconds();
          }};
}

template <class Exec>
void add_sky_analysis(Steps& steps) {
  for (bool const back : {false, true}) {
    steps.push_back({step_name<Exec>(back ? "sht_adjoint_spin3" : "sht_synthesis_spin3"),
                     [=](Settings const& s) { return of_other_spin<Exec>(s, 3, back); }});
  }
  steps.push_back({step_name<Exec>("sht_rotation"), rotation<Exec>});
  steps.push_back({step_name<Exec>("sht_coupling"), couplings<Exec>});
}

}  // namespace thresher::benchmarks

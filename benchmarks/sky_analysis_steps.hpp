#pragma once

// These steps time the transforms of other spins, rotations and coupling matrices, with lmax = 2 nside.

#include "device_step.hpp"
#include "sht/dense.hpp"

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

/// Times multiply(exec, left, right, out), which adds left times the transpose of right, for matrices of lmax rows.
template <class Exec, class Multiply>
Prepared square_product(Settings const& settings, Multiply multiply) {
  Index const size = 2 * settings.nside;
  auto const values = scrambled<double, Exec>(3 * size * size);
  auto const matrix = [=](int i) { return sht::Maps<double, Exec>(values.data() + i * size * size, size, size); };
  return {8 * static_cast<double>(values.size()),
          timed<Exec>([=](Exec const& exec) { multiply(exec, matrix(0), matrix(1), matrix(2)); }),
          [=] { return element_of(values, 2 * size * size); }};
}

template <class Exec>
void add_sky_analysis(Steps& steps) {
  for (bool const back : {false, true}) {
    for (int const spin : {3, 30, 100, 300, 1000}) {
      steps.push_back({step_name<Exec>(message(back ? "sht_adjoint_spin" : "sht_synthesis_spin", spin)),
                       [=](Settings const& s) { return of_other_spin<Exec>(s, std::min(spin, 2 * s.nside), back); }});
    }
  }
  steps.push_back({step_name<Exec>("sht_product"), [](Settings const& s) {
                     return square_product<Exec>(s, [](Exec const& exec, auto left, auto right, auto out) {
                       auto const size = static_cast<int>(out.extent(0));
                       detail::add_product(
                           exec, {{left.data(), size}, {right.data(), size}, {out.data(), size}, size, size, size});
                     });
                   }});
  steps.push_back({step_name<Exec>("sht_rotation"), rotation<Exec>});
  steps.push_back({step_name<Exec>("sht_coupling"), couplings<Exec>});
}

}  // namespace thresher::benchmarks

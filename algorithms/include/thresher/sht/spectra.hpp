#pragma once

// Power spectra, filters and random skies. All enqueue, and allocate nothing.

#include <thresher/sht/beam.hpp>
#include <thresher/sht/detail/harmonics.hpp>

namespace thresher::sht {

/// [spectrum, l]
template <class Real, class Exec>
using Spectra = Maps<Real, Exec>;

/// C_l = sum over all m of Re(a_lm conj(b_lm)) / (2 l + 1), for n rows of each. The n (n + 1) / 2 spectra go diagonal
/// by diagonal, as healpy's: TT, EE, BB, TE, EB, TB, with the first letter's field from `first`.
template <class Exec, detail::ComplexRows First, detail::ComplexRows Second, detail::RealRows Out>
  requires detail::Writable<Out>
void cross_spectra(Exec const& exec, Band band, First const& first, Second const& second, Out const& out) {
  using detail::Rows;
  detail::Harmonics<Exec>::spectra(exec, band, Rows::of<Exec>(first), Rows::of<Exec>(second), Rows::of<Exec>(out));
}

template <class Exec, detail::ComplexRows In, detail::RealRows Out>
  requires detail::Writable<Out>
void spectra(Exec const& exec, Band band, In const& alm, Out const& out) {
  cross_spectra(exec, band, alm, alm, out);
}

/// a_lm *= b_l. The filter's rows repeat through those of `alm`, and must reach lmax.
template <class Exec, detail::RealRows Filter, detail::ComplexRows InOut>
  requires detail::Writable<InOut>
void filter(Exec const& exec, Band band, Filter const& b, InOut const& alm) {
  detail::Harmonics<Exec>::filter(exec, band, detail::Rows::of<Exec>(b), detail::Rows::of<Exec>(alm));
}

struct RandomSkyOptions {
  std::uint64_t seed = 0;
  /// The number of the batch's first sky. Each number gives another.
  std::uint64_t first_sky = 0;
};

/// Gaussian a_lm of T from the spectrum TT, or of T, E and B from TT, EE, BB and TE, which EB and TB may follow. A
/// coefficient depends only on the seed, the sky, l, m and the spectra at l. Those must be a covariance: no power is
/// negative, TE^2 is not above TT EE, and so on.
template <class Exec, detail::RealRows In, detail::ComplexRows Out>
  requires detail::Writable<Out>
void random_alm(Exec const& exec, Band band, In const& power, Out const& alm, RandomSkyOptions const& options = {}) {
  detail::Harmonics<Exec>::draw(exec, band, detail::Rows::of<Exec>(power), detail::Rows::of<Exec>(alm), options.seed,
                                options.first_sky);
}

}  // namespace thresher::sht

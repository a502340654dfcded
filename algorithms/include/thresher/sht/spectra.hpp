#pragma once

// These functions compute power spectra, apply filters and draw random skies. All enqueue, and allocate nothing.

#include <thresher/sht/beam.hpp>
#include <thresher/sht/views.hpp>

namespace thresher::sht {

/// Spectra are indexed as [spectrum, l].
template <class Real, class Exec>
using Spectra = Maps<Real, Exec>;

/// C_l = sum over all m of Re(a_lm conj(b_lm)) / (2 l + 1), for n rows of each. The n (n + 1) / 2 spectra go diagonal
/// by diagonal, as healpy's: TT, EE, BB, TE, EB, TB, with the first letter's field from `first`.
template <class Exec>
void cross_spectra(Exec const& exec, Band band, ComplexIn<Exec> first, ComplexIn<Exec> second, RealOut<Exec> out);

template <class Exec>
void spectra(Exec const& exec, Band band, ComplexIn<Exec> alm, RealOut<Exec> out) {
  cross_spectra(exec, band, alm, alm, out);
}

/// a_lm *= b_l. The filter's rows repeat through those of `alm`, and must reach lmax.
template <class Exec>
void filter(Exec const& exec, Band band, RealIn<Exec> b, ComplexOut<Exec> alm);

/// Does the same with complex b_l.
template <class Exec>
void complex_filter(Exec const& exec, Band band, ComplexIn<Exec> b, ComplexOut<Exec> alm);

/// Chooses which random skies are drawn.
struct RandomSkyOptions {
  std::uint64_t seed = 0;
  /// This is the number of the batch's first sky. Each number gives another.
  std::uint64_t first_sky = 0;
  /// E and B are 0 below l = 2. With this they are drawn there too, as three scalar fields need.
  bool draws_low_degrees = false;
};

/// Draws Gaussian a_lm of T from the spectrum TT, or of T, E and B from TT, EE, BB and TE, which EB and TB may follow.
/// A coefficient depends only on the seed, the sky, l, m and the spectra at l. Those must be a covariance: no power is
/// negative, TE^2 is not above TT EE, and so on.
template <class Exec>
void random_alm(Exec const& exec, Band band, RealIn<Exec> power, ComplexOut<Exec> alm,
                RandomSkyOptions const& options = {});

/// Draws one sky of any number of correlated fields. `mixing` is what `mixing_of` in covariance.hpp makes of their
/// spectra.
template <class Exec>
void correlated_alm(Exec const& exec, Band band, RealIn<Exec> mixing, ComplexOut<Exec> alm,
                    RandomSkyOptions const& options = {});

}  // namespace thresher::sht

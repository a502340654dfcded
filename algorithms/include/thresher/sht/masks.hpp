#pragma once

// These functions taper a mask, and find how it couples the degrees of a spectrum. Each allocates its own workspace,
// and waits. decoupler.hpp goes all the way to bandpowers.

#include <thresher/sht/decoupler.hpp>
#include <thresher/sht/views.hpp>

namespace thresher::sht {

/// Takes one HEALPix map in RING order, in which UNSEEN counts as 0. `out` must not overlap it. Throws
/// std::invalid_argument for a value that is not finite, or is further below 0 than a smoothed mask rings.
template <class Exec>
void apodise(Exec const& exec, RealIn<Exec> mask, RealOut<Exec> out, Apodisation const& apodisation);

/// A coupling matrix takes spins up to this.
inline constexpr int max_coupled_spin = 32;

/// Finds M[l, l'], by which the mean pseudo-spectrum of two fields is M C. `mask_spectrum` is the C_l of their masks,
/// on the host. `out` is in double, with lmax + 1 columns. If neither spin is 0 it has twice as many rows, for M+ and
/// M-: the pseudo-EE is M+ EE + M- BB, and the pseudo-EB is M+ EB - M- BE.
template <class Exec>
void coupling_matrix(Exec const& exec, std::span<double const> mask_spectrum, std::array<int, 2> spins,
                     RealOut<Exec> out);

}  // namespace thresher::sht

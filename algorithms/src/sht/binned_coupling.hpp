#pragma once

// These functions go from the spectra of masks to the matrices of bandpowers. Both wait.

#include <thresher/sht/decoupler.hpp>

#include <cmath>

namespace thresher::detail {

/// Returns sqrt((l + a)! / (l - a)!), by which `a` derivatives multiply a degree.
inline double derivative_factor(int l, int a) {
  double square = 1;
  for (int k = 1 - a; k <= a; ++k) square *= l + k;
  return l < a ? 0 : std::sqrt(square);
}

/// A pure mode is a sum of three terms, with 0, 1 and 2 derivatives on the mask. Returns the factor of one.
inline double purity_factor(int l, int derivatives) {
  if (derivatives == 0) return 1;
  return l < 2 ? 0 : (derivatives == 1 ? 2 * derivative_factor(l, 1) : 1) / derivative_factor(l, 2);
}

/// Gives the cross spectrum of two masks, by their numbers.
using MaskSpectra = std::function<std::vector<double>(int, int)>;
/// Gives the cross spectrum of the product of the first two masks with that of the last two.
using MaskProductSpectra = std::function<std::vector<double>(std::array<int, 4>)>;

/// Returns the blocks of a workspace, whose `mask_lmax` must be set.
template <class Exec>
std::vector<sht::Workspace::Block> solve_coupling(Exec const& exec, sht::Workspace const& workspace,
                                                  MaskSpectra const& masks, sht::DecouplerOptions const& options);

/// `spectra` are those of the first sky, of the second, and between them. For one sky, the last two are empty.
template <class Exec>
std::vector<double> gaussian_covariance(Exec const& exec, sht::Workspace const& workspace,
                                        MaskProductSpectra const& masks, std::array<std::span<double const>, 3> spectra,
                                        sht::DecouplerOptions const& options);

}  // namespace thresher::detail

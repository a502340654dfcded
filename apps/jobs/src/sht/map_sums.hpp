#pragma once

// These sums over maps on the host run in long double, which a GPU lacks, so they give the same on every backend. A
// mask is in the order of the first map, or empty.

#include <thresher/sht/recipe.hpp>

namespace thresher::jobs {

sht::OddPixels odd_pixels_of(sht::Recipe::Input const& input);

/// Returns the weighted mean of the first row's pixels that are not hidden.
double monopole_of(sht::Recipe::Input const& input, std::span<double const> mask);

/// Returns the mean product of the weights of the first and the last input, in T and in any Q. A hidden pixel has the
/// weight 0. Returns nothing if there is neither a mask nor such a pixel. The odd pixels must have been counted.
std::vector<double> sky_fractions(std::vector<sht::Recipe::Input> const& inputs, std::span<double const> mask);

}  // namespace thresher::jobs

#pragma once

// These sums over maps on the host run in long double, which a GPU lacks, so they give the same on every backend. A
// mask is in the order of the first map, or empty.

#include <thresher/sht/recipe.hpp>

namespace thresher::jobs {

/// Gives each pixel's area, in units of the whole sky divided by the map's pixels.
class PixelAreas {
 public:
  explicit PixelAreas(sht::Grid const& grid);

  double operator()(std::int64_t pixel) const { return of_rows_.empty() ? 1 : of_rows_[pixel / columns_]; }
  bool cover_the_sky() const { return covers_; }

 private:
  std::vector<double> of_rows_;
  std::int64_t columns_ = 0;
  bool covers_ = true;
};

sht::OddPixels odd_pixels_of(sht::Recipe::Input const& input);

/// Returns the weighted mean of the first row's pixels that are not hidden.
double monopole_of(sht::Recipe::Input const& input, std::span<double const> mask, PixelAreas const& areas);

/// Returns the mean product of the weights of the first and the last input, in T and in any Q. A hidden pixel has the
/// weight 0. Returns nothing for a whole sky with neither a mask nor such a pixel. The odd pixels must have been
/// counted.
std::vector<double> sky_fractions(std::vector<sht::Recipe::Input> const& inputs, std::span<double const> mask,
                                  PixelAreas const& areas);

}  // namespace thresher::jobs

#pragma once

// These sums give single values of a transform, term by term from the definition. They share no code with the library's
// transforms, and so can check them: they have their own centres of HEALPix's pixels, the textbook recurrence in l in
// long double, and no FFT.

#include <thresher/sht/coordinates.hpp>
#include <thresher/sht/grid.hpp>

#include <complex>
#include <random>
#include <span>

namespace thresher::jobs {

/// Places the pixels of a ring.
struct DirectRing {
  /// Follows the formulas of Gorski et al. (2005). `index` counts from 0 at the north pole.
  DirectRing(int nside, int index);
  /// Takes a row of a CAR map.
  DirectRing(sht::Ring const& ring, sht::CarAxis const& longitude);

  /// The longitude of the pixel `j` is `phi0` + pi `half_steps(j)` / `circle`.
  std::int64_t half_steps(int j) const { return (runs_west ? -2 : 2) * j + (is_shifted ? 1 : 0); }

  long double cos_theta;
  std::int64_t first_pixel;
  int pixels;
  int circle;
  bool is_shifted = false;
  bool runs_west = false;
  double phi0 = 0;
};

/// Compares the transforms of one sky with direct sums at a sample of their values. Some samples lie where a transform
/// is most likely to go wrong, and the others move from call to call. A sky has one component, or the three of T, Q and
/// U and of T, E and B. Its arrays are [component, value].
class DirectSums {
 public:
  using Coefficient = std::complex<double>;

  /// The samples depend only on `sky`.
  DirectSums(sht::Grid const& grid, sht::Band band, int components, std::int64_t sky);

  /// Returns the largest difference that is allowed. Rounding errors near the poles grow with the square of lmax.
  static double bound(sht::Band band) { return 1e-9 * std::max(1.0, std::pow(band.lmax / 2048.0, 2)); }

  /// Throws std::runtime_error unless `maps` are Y `alm` at a few pixels of a few rings. Each ring takes as many steps
  /// as there are a_lm.
  void check_synthesis(std::span<Coefficient const> alm, std::span<double const> maps);
  /// Throws unless `alm` are Y^H `maps` for every l of a few orders. Each order takes a step for each pixel, and one
  /// for each l on each ring.
  void check_adjoint(std::span<double const> maps, std::span<Coefficient const> alm);
  /// Throws unless each row of `after`, as a scalar field, has at a few directions what `before` has where they came
  /// from.
  void check_rotation(std::span<Coefficient const> before, sht::EulerAngles const& angles,
                      std::span<Coefficient const> after);

  /// This is relative to the largest value of T, or of the polarisation.
  double largest_difference = 0;

 private:
  int random_below(int end) { return static_cast<int>(random_() % end); }
  template <class Place>
  void note(double difference, double scale, Place const& place);

  int nside_;
  std::vector<DirectRing> rings_;
  sht::Band band_;
  int components_;
  std::int64_t sky_;
  std::mt19937_64 random_;
};

}  // namespace thresher::jobs

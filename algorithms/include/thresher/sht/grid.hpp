#pragma once

// A Grid says where a map's pixels lie, and a Band says which a_lm go with it.

#include <thresher/sht/car.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace thresher::sht {

/// A ring holds equally spaced pixels at one latitude.
struct Ring {
  double cos_theta;
  double sin_theta;
  /// This is the longitude of the first pixel.
  double phi0;
  /// Each pixel has this weight in the quadrature. Those of a whole sky add up to 4 pi.
  double weight;
  /// This is -1 if a CAR map has no row here, and the ring is only the mirror image of one.
  std::int64_t first_pixel;
  /// So many pixels go round the sky.
  int pixels;
};

/// A grid lists its rings from north to south, each with its mirror image. Their pixels follow each other in that
/// order and run eastwards, unless a CarGeometry says otherwise.
class Grid {
 public:
  static constexpr int max_nside = 8192;
  static constexpr int max_rings = 32768;
  static constexpr int max_ring_pixels = 65536;

  /// The pixels are in RING order. `nside` need not be a power of 2.
  static Grid healpix(int nside);
  /// Analysis on it is exact up to lmax = rings - 1 and mmax = (ring_pixels - 1) / 2.
  static Grid gauss_legendre(int rings, int ring_pixels);
  /// The pixels are in the order of the map's rows and columns. With N = 180 degrees / the rows' step, analysis of a
  /// whole sky is exact up to lmax = (N - 1) / 2, if its outer rows lie on the poles or half a step from them.
  static Grid car(CarGeometry const& geometry);

  std::span<Ring const> rings() const& { return rings_; }
  void rings() const&& = delete;
  std::int64_t pixels() const {
    return car_ ? car_->latitude.length * car_->longitude.length : rings_.back().first_pixel + rings_.back().pixels;
  }
  /// Counts the pixels of a ring that a map holds.
  int pixels_of(Ring const& ring) const {
    return ring.first_pixel < 0 ? 0 : car_ ? static_cast<int>(car_->longitude.length) : ring.pixels;
  }
  /// Returns 0 unless the grid is HEALPix.
  int nside() const { return nside_; }
  std::optional<CarGeometry> const& geometry() const { return car_; }
  /// Returns the default lmax: 3 nside - 1, one less than the rings of a Gauss-Legendre grid, or N - 1 for CAR.
  int usual_lmax() const;
  /// Returns the first HEALPix pixel that is less than so many degrees from the equator, and the one after the last.
  std::array<std::int64_t, 2> pixels_near_equator(double degrees) const;

 private:
  Grid(std::vector<Ring> north, int rings, int nside);
  Grid(std::vector<Ring> rings, CarGeometry const& geometry) : rings_(std::move(rings)), nside_(0), car_(geometry) {}

  std::vector<Ring> rings_;
  int nside_;
  std::optional<CarGeometry> car_;
};

/// A band holds the a_lm for 0 <= m <= mmax and m <= l <= lmax, in healpy's order.
struct Band {
  static constexpr int max_degree = 32768;

  int lmax = 0;
  int mmax = lmax;

  /// Throws std::invalid_argument unless 0 <= mmax <= lmax <= `max_degree`.
  static Band checked(std::int64_t lmax, std::int64_t mmax);

  constexpr std::int64_t index(int l, int m) const { return std::int64_t{m} * (2 * lmax + 1 - m) / 2 + l; }
  constexpr std::int64_t size() const { return index(lmax, mmax) + 1; }
  bool operator==(Band const&) const = default;
};

/// Says what the rows of a batch are. A sky is one, two or three of them, and a batch any number of skies.
enum class Fields : std::uint8_t {
  scalar = 1,  // spin 0
  qu = 2,      // maps of Q and U, a_lm of E and B; or the same of the spin that a plan names
  tqu = 3,     // T, Q, U and T, E, B
};

/// A field of spin 0 is one row. A field of spin 2 is two rows, which a transform mixes: Q and U, or E and B.
enum class Spin : std::uint8_t { zero = 0, two = 2 };

constexpr int rows_of(Fields fields) { return static_cast<int>(fields); }
constexpr int spectra_of(Fields fields) { return rows_of(fields) * (rows_of(fields) + 1) / 2; }

/// Returns the spin of the field to which a batch's row belongs.
constexpr Spin spin_of(Fields fields, std::int64_t row) {
  return fields == Fields::qu || (fields == Fields::tqu && row % 3 > 0) ? Spin::two : Spin::zero;
}

}  // namespace thresher::sht

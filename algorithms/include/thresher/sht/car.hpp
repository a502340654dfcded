#pragma once

// A map in plate carree (CAR) has rows of equal latitude and columns of equal longitude. FITS and pixell place it on
// the sky by the keys of the World Coordinate System, which a CarGeometry holds.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace thresher::sht {

/// Holds one axis of a CAR map, with its keys NAXIS, CTYPE, CRPIX, CRVAL and CDELT. Angles are in degrees.
struct CarAxis {
  std::int64_t length = 0;
  std::string type{};
  /// FITS counts pixels from 1.
  double reference_pixel = 0;
  double reference_value = 0;
  double step = 0;

  /// Returns the angle at the centre of a pixel, which is counted from 0.
  double at(std::int64_t pixel) const {
    return reference_value + (static_cast<double>(pixel + 1) - reference_pixel) * step;
  }
};

/// Gives the keys of a header by their names. A missing text is empty.
struct HeaderKeys {
  std::function<std::string(std::string const&)> text;
  std::function<std::optional<double>(std::string const&)> number;
};

/// Says where the pixels of a map of [row, column] lie: on the whole sky, in a band of latitude, or in a patch.
struct CarGeometry {
  /// Returns pixell's `fullsky_geometry`, whose first and last rows lie half a pixel from the poles.
  static CarGeometry full_sky(double arcminutes);
  /// Throws std::invalid_argument unless the keys describe a geometry that passes `check`.
  static CarGeometry of_header(std::int64_t rows, std::int64_t columns, HeaderKeys const& keys);

  /// Throws std::invalid_argument unless the rows lie between the poles, and a whole number of columns goes round.
  void check() const;
  /// Counts the columns that would go round the sky.
  int full_columns() const;
  /// Says whether both have the same pixels, to a thousandth of one.
  bool has_pixels_of(CarGeometry const& other) const;
  /// Returns HEALPix's letter for the coordinates: C, G or E.
  char frame() const { return longitude.type.starts_with("RA") ? 'C' : longitude.type.front(); }
  /// Returns the same pixels, with their axes named for one of those frames. Any other letter changes nothing.
  CarGeometry in_frame(char frame) const;

  CarAxis longitude{};
  CarAxis latitude{};
};

}  // namespace thresher::sht

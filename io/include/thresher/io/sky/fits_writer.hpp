#pragma once

// These functions write maps, a_lm or spectra as HEALPix's tables, which healpy reads, and CAR maps as the images
// that pixell reads.

#include <thresher/io/fits/file.hpp>
#include <thresher/sht/car.hpp>

namespace thresher::io::sky {

/// Holds the rows of one result, with a unit for each row, and the keys that its tables get.
struct FitsRows {
  std::span<double const> values;
  std::vector<std::string> units;
  /// This is FITS's letter for the stored type, D or E.
  char type;
  fits::Keys keys{};
};

/// The rows are T, or T, Q and U.
void write_maps(fits::File& file, FitsRows rows);
/// The image takes the place of the file's empty primary unit.
void write_image(fits::File& file, FitsRows rows, sht::CarGeometry const& geometry);
/// Returns the keys that place a CAR map on the sky.
fits::Keys keys_of(sht::CarGeometry const& geometry);
/// The rows are complex, and in healpy's order. Each gets a table of its own.
void write_alm(fits::File& file, FitsRows const& rows, int lmax, int mmax);
/// The rows are TT, or TT, EE, BB, TE, EB and TB.
void write_spectra(fits::File& file, FitsRows const& rows);

}  // namespace thresher::io::sky

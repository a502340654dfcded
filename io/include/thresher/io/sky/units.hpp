#pragma once

// The units of maps, a_lm and spectra are texts that are carried from input to output, and never converted.

#include <thresher/io/hdf5/node.hpp>

#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace thresher::io::sky {

/// A transform never mixes T with the polarisation, so each may have a unit of its own. It does mix Q with U, and E
/// with B, so those must share one. A unit is empty if it is not known.
struct Units {
  /// Takes those that a file states for T, or Q and U, or all three, and likewise for T, E and B. A component without a
  /// unit has that of the others. Throws if the two of polarisation differ.
  static Units of_components(std::string const& where, std::span<std::string const> stated);
  /// Takes those that a file states for TT, EE, BB, TE, EB and TB. Throws unless all are the same, or are the products
  /// that `of_products` gives.
  static Units of_spectra(std::string const& where, std::array<std::string, 6> const& stated);

  /// Returns those of T, Q and U, or of T, E and B.
  std::vector<std::string> rows() const { return {temperature, polarisation, polarisation}; }
  /// Returns those of TT, EE, BB, TE, EB and TB, where the second letter's field is in the units `second`.
  std::vector<std::string> of_products(Units const& second) const;

  std::string temperature;
  std::string polarisation;
};

/// Returns the name and text of the HDF5 attribute for these units of a dataset's rows: `units` if all are the same,
/// and otherwise `row_units`, which lists them between semicolons.
std::pair<char const*, std::string> units_attribute(std::vector<std::string> const& rows);
/// Returns the unit of each of a dataset's rows, from either attribute.
std::vector<std::string> units_about(hdf5::Node const& dataset, std::int64_t rows);

}  // namespace thresher::io::sky

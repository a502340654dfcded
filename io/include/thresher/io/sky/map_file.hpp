#pragma once

#include <thresher/io/input_name.hpp>
#include <thresher/sht/recipe.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::sky {

/// Calls `use` with the values of maps on the host, as a span of float or of double.
template <class Use>
auto with_pixels(Array const& maps, Use const& use) {
  auto const size = static_cast<std::size_t>(maps.size());
  if (maps.type.bytes == sizeof(float)) return use(std::span(static_cast<float*>(maps.data), size));
  return use(std::span(static_cast<double*>(maps.data), size));
}

/// Reads a HEALPix or CAR map from FITS or from an HDF5 dataset. Its texts are empty where the file says nothing.
class MapFile {
 public:
  static std::unique_ptr<MapFile> open(InputName const& input);

  MapFile() = default;
  MapFile(MapFile const&) = delete;
  MapFile& operator=(MapFile const&) = delete;
  virtual ~MapFile() = default;

  /// Finds columns by name or by number from 0. With none, it takes T, Q and U or Q and U where the file begins with
  /// those, and otherwise the first.
  std::vector<int> choose(std::vector<std::string> const& wanted) const;
  /// Fills `out` with a row for each of `chosen`. The pixels that a partial map leaves out are `unseen`.
  /// `out` is of double, or of float if all those columns `fit_float`, or of their `stored_type` if that is one of the
  /// two with swapped bytes. What only CFITSIO can decode is read on one thread, whatever `threads` allows.
  virtual void read(std::vector<int> const& chosen, Array const& out, int threads) const = 0;
  /// Returns the type that those columns have in the file, if they share one and need no decoding.
  virtual std::optional<NumberType> stored_type(std::vector<int> const& chosen) const = 0;

  std::string where;
  std::int64_t pixels = 0;
  std::optional<double> nside;
  /// Only a CAR map has this.
  std::optional<sht::CarGeometry> geometry;
  std::string ordering;
  std::string polarisation_convention;
  std::string coordinates;
  double bad_value = sht::unseen;
  std::vector<std::string> names;
  std::vector<std::string> units;
  /// Says for each column whether a float holds its values exactly.
  std::vector<bool> fit_float;
  /// The columns before this one hold text.
  int first_numbers = 0;
  /// These sentences tell a user how the file is read.
  std::vector<std::string> notices;
};

}  // namespace thresher::io::sky

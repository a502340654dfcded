#pragma once

// Each kind of map has a reader of its own. This header opens them, and has what they share.

#include <thresher/io/fits/file.hpp>
#include <thresher/io/sky/map_file.hpp>

namespace thresher::io::sky {

/// Sets a map's geometry, pixels and coordinates from the keys of an array of [..., row, column]. Returns the number
/// of its planes.
std::int64_t place_car_map(MapFile& map, std::vector<std::int64_t> const& shape, sht::HeaderKeys const& keys);

/// Returns T, or Q and U, or all three, and for more components their numbers.
std::vector<std::string> component_names(std::int64_t count);

/// Says whether a column or an extension is named after the Stokes parameter with that letter in lower case.
bool is_stokes(std::string const& name, char letter);

/// `file` stands at an image.
std::unique_ptr<MapFile> open_car_image(fits::File file);

std::unique_ptr<MapFile> open_fits_map(InputName const& input);
std::unique_ptr<MapFile> open_hdf5_map(InputName const& input);

}  // namespace thresher::io::sky

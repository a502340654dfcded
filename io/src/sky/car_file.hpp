#pragma once

// These functions read maps in plate carree.

#include <thresher/io/fits/file.hpp>
#include <thresher/io/sky/map_file.hpp>

namespace thresher::io::sky {

/// Sets a map's geometry, pixels and coordinates from the keys of an array of [..., row, column]. Returns the number
/// of its planes.
std::int64_t place_car_map(MapFile& map, std::vector<std::int64_t> const& shape, sht::HeaderKeys const& keys);

/// Returns T, or Q and U, or all three, and for more components their numbers.
std::vector<std::string> component_names(std::int64_t count);

/// `file` stands at an image.
std::unique_ptr<MapFile> open_car_image(fits::File file);

}  // namespace thresher::io::sky

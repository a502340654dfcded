#pragma once

#include <thresher/io/input_name.hpp>

#include <cstdint>
#include <vector>

namespace thresher::io::sky {

/// A quadrature has a weight for each ring, or for each pixel.
enum class Weights : std::uint8_t { ring, pixel };

/// Reads a quadrature's weights as HEALPix's files hold them, each less 1. Throws unless they are for `nside`.
std::vector<double> read_weights(InputName const& input, Weights kind, std::int64_t nside);

}  // namespace thresher::io::sky

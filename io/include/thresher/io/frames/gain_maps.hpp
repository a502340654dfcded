#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace thresher::io::frames {

/// Reads PSI's binary gain maps of a JUNGFRAU, and returns the ADU per keV as [3, rows, cols].
///
/// A module's file holds planes of 512 x 1024 doubles: G0, G1, G2, and usually HG0, which `high_gain` takes in place of
/// G0. The modules fill the frame row by row. With `rows` and `cols` 0, they lie below each other.
std::vector<double> read_gain_maps(std::vector<std::string> const& modules, bool high_gain, std::int64_t rows = 0,
                                   std::int64_t cols = 0);

inline constexpr std::int64_t jungfrau_rows = 512;
inline constexpr std::int64_t jungfrau_cols = 1024;

}  // namespace thresher::io::frames

#pragma once

// This tells the darks that hold a measurement from those that stand in for a frame that never arrived.

#include "clusters/types.hpp"

#include <vector>

namespace thresher::detail {

/// Says what a frame holds besides its samples that have every bit set or are not finite.
enum class DarkContent : std::uint8_t {
  nothing,
  zeros,
  sparse,  // at least half are 0
  dense,
};

/// Looks at each frame on the device, and waits.
template <class Exec>
std::vector<DarkContent> classify_darks(Exec const& exec, RawFrames const& darks);

}  // namespace thresher::detail

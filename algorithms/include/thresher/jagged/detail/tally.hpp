#pragma once

#include <thresher/jagged/tally.hpp>

namespace thresher::detail {
using jagged::FixedPoint;
using jagged::Tally;
}  // namespace thresher::detail

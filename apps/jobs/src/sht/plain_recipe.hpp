#pragma once

#include "sht/reader.hpp"

#include <thresher/engine/skies.hpp>

namespace thresher::jobs {

/// Holds a sky's result as it has been computed for a verification.
struct PlainSky {
  std::vector<double> values;
  SkySums sums;
  /// No transform was further from its direct sums than this.
  double sampled_difference;
};

/// Reads a sky, and computes its result by another way than a Recipe does. Masks, weights, iteration, filters and
/// spectra are plain loops on the host. The transforms between them go to `runner`, which is on OpenMP. Throws if one
/// of those differs from direct sums at sampled values.
PlainSky compute_plainly(SkyTask const& task, SkyReader& reader, engine::SkyRunner& runner, std::int64_t sky);

}  // namespace thresher::jobs

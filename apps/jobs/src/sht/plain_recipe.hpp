#pragma once

#include "sht/direct_sums.hpp"
#include "sht/task.hpp"

namespace thresher::jobs {

/// Reads a sky, and computes its result by another way than a Recipe does. Masks, weights, iteration, filters and
/// spectra are plain loops on the host. The transforms between them go to `runner`, which is on OpenMP, and `direct`
/// checks each of them.
std::vector<double> compute_plainly(SkyTask& task, std::int64_t sky, sht::RecipeRunner& runner, DirectSums& direct);

}  // namespace thresher::jobs

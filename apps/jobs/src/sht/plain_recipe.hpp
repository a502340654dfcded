#pragma once

#include "sht/direct_sums.hpp"
#include "sht/task.hpp"

namespace thresher::jobs {

/// Shows what was read of a sky, and any maps within that as an Intake has left them.
struct PlainInput {
  std::span<std::byte const> bytes;
  std::span<sht::Recipe::Input const> maps;
};

/// Computes a sky's result by another way than a Recipe does. Masks, weights, iteration, filters and
/// spectra are plain loops on the host. The transforms between them go to `runner`, which is on OpenMP, and `direct`
/// checks each of them.
std::vector<double> compute_plainly(SkyTask& task, std::int64_t sky, PlainInput input, sht::RecipeRunner& runner,
                                    DirectSums& direct);

}  // namespace thresher::jobs

#pragma once

#include <thresher/profile/exports/launches.hpp>

#include <span>

namespace thresher::profile {

/// All launches of one name.
struct Kernel {
  std::string name;
  std::int64_t launches = 0;
  /// Combined as each metric's Kind says. A sum is missing if any launch lacks its part.
  Values values;
  bool mentions_local_memory = false;

  std::optional<double> seconds() const { return values[Metric::seconds]; }
};

/// Longest first, and then those without a time in the order in which they came.
std::vector<Kernel> rank_kernels(std::span<Launch const> launches);

}  // namespace thresher::profile

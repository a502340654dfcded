#pragma once

#include <thresher/profile/metrics.hpp>

#include <span>
#include <string>
#include <vector>

namespace thresher::profile {

/// Holds the metrics of one launch, or of all launches of one name.
struct Kernel {
  /// This is the Kokkos label where there is one, and else the kernel's symbol.
  std::string name;
  std::int64_t launches = 1;
  /// They are combined as each metric's Kind says. A launch that lacks a metric has no part in it.
  Values values{};
  /// The details page has no count of local-memory accesses, but its advice can mention them.
  bool mentions_local_memory = false;
  bool every_launch_timed = false;

  std::optional<double> seconds() const { return values[Metric::seconds]; }
};

inline constexpr char const* how_to_get_labels =
    "collect with `thresher profile run`, or with ncu --nvtx and libthresher_nvtx.so as the Kokkos tool";

inline bool lacks_its_label(Kernel const& kernel) {
  return kernel.name.find("cuda_parallel_launch") != std::string::npos;
}

/// Lists the kernels, the longest first, and then those without a time in the order in which they came.
std::vector<Kernel> rank_kernels(std::span<Kernel const> launches);

}  // namespace thresher::profile

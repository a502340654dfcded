#pragma once

// A launch costs as much as a few frames, so a team takes one tile through several. Each refresh of the mean passes a
// neighbour's decisions half a window inwards, so the team also works on a halo of that width for each refresh.

#include <thresher/core/detail/backend.hpp>

#include <limits>

namespace thresher::detail {

/// The most cells, halo included, that a team holds.
struct RegionLimits {
  int width;
  int height;
  int halo;
};

/// On a GPU they fill a team's 48 KB of scratch, and cut 400 x 400 pixels into one tile for each of 130
/// multiprocessors. On a CPU they fit a core's L2 cache.
template <class Exec>
constexpr RegionLimits region_limits(int size) {
  if (!is_gpu<Exec>) return {136, 120, 8};
  return size < 8 ? RegionLimits{52, 44, 6} : RegionLimits{56, 48, 8};
}

struct Tiling {
  int width;
  int height;
  int across;
  int down;
  int halo;
};

/// The tiles with which `units` teams at a time finish soonest.
template <class Exec>
Tiling plan_tiling(int rows, int cols, RegionLimits limits, int halo, int units) {
  auto const parts = [](int whole, int part) { return static_cast<int>(divide_up(whole, part)); };
  int const least_across = parts(cols, limits.width - 2 * halo);
  int const least_down = parts(rows, limits.height - 2 * halo);
  Tiling best{};
  double least_cost = std::numeric_limits<double>::infinity();
  for (int across = least_across; across <= least_across + tuned<Exec>(0, 8); ++across) {
    for (int down = least_down; down <= least_down + units; ++down) {
      Tiling tiling{parts(cols, across), parts(rows, down), 0, 0, halo};
      tiling.across = parts(cols, tiling.width);
      tiling.down = parts(rows, tiling.height);
      // The halo shrinks from frame to frame, so about half of it counts on each side.
      auto const cost = static_cast<double>(divide_up(Index{tiling.across} * tiling.down, units) *
                                            (tiling.width + halo + 8) * (tiling.height + halo + 1));
      if (cost >= least_cost) continue;
      least_cost = cost;
      best = tiling;
    }
  }
  return best;
}

}  // namespace thresher::detail

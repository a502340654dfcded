#pragma once

// A launch costs as much as a few frames, so a team takes one tile through several. Each refresh of the mean passes a
// neighbour's decisions half a window inwards, so the team also works on a halo of that width for each refresh.

#include <thresher/core/detail/backend.hpp>

#include <limits>

namespace thresher::detail {

/// With an interval of 1 the mean is fresh in every frame. Otherwise it is held.
enum class Mean : std::uint8_t { fresh, held };

/// Gives the most cells, halo included, that a team holds, and how a GPU shares them out.
struct RegionShape {
  int width;
  int height;
  int halo;
  int strip;     // rows that one thread owns
  int resident;  // teams on a multiprocessor
};

/// On a GPU a fresh mean needs a wide halo, so a region fills a team's 48 KB of scratch; 400 x 400 pixels then make one
/// tile for each of 130 multiprocessors. A held mean needs little, and small teams hide each other's waits. On a CPU a
/// region fits a core's L2 cache, and the rows in work its L1.
template <class Exec>
constexpr RegionShape region_shape(int size, Mean mean) {
  if (!is_gpu<Exec>) return size == 3 ? RegionShape{224, 124, 12, 1, 1} : RegionShape{224, 116, 8, 1, 1};
  if (mean == Mean::fresh) return size < 8 ? RegionShape{52, 44, 6, 4, 1} : RegionShape{56, 48, 8, 4, 1};
  return size < 5 ? RegionShape{42, 18, 4, 3, 2} : RegionShape{48, 24, 4, 4, 2};
}

/// Says how a frame is cut into tiles, one for each team.
struct Tiling {
  int width;
  int height;
  int across;
  int down;
  int halo;
};

/// Returns the tiles with which `units` multiprocessors or threads finish soonest.
template <class Exec>
Tiling plan_tiling(int rows, int cols, RegionShape limits, int halo, int units) {
  auto const parts = [](int whole, int part) { return static_cast<int>(divide_up(whole, part)); };
  int const least_across = parts(cols, limits.width - 2 * halo);
  int const least_down = parts(rows, limits.height - 2 * halo);
  int const at_once = units * limits.resident;
  Tiling best{};
  double least_cost = std::numeric_limits<double>::infinity();
  for (int across = least_across; across <= least_across + tuned<Exec>(0, 8); ++across) {
    for (int down = least_down; down <= least_down + at_once; ++down) {
      Tiling tiling{parts(cols, across), parts(rows, down), 0, 0, halo};
      tiling.across = parts(cols, tiling.width);
      tiling.down = parts(rows, tiling.height);
      // The halo shrinks from frame to frame, so about half of it counts on each side.
      auto const cost = static_cast<double>(divide_up(Index{tiling.across} * tiling.down, at_once) *
                                            (tiling.width + halo + 8) * (tiling.height + halo + 1));
      if (cost >= least_cost) continue;
      least_cost = cost;
      best = tiling;
    }
  }
  return best;
}

}  // namespace thresher::detail

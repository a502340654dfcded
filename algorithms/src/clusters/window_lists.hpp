#pragma once

// A GPU writes v for every pixel, and gathers the windows from there. A CPU's memory is too slow for that, so each tile
// lists the windows of its centres while they are still in the cache.

#include "clusters/tiling.hpp"

#include <span>
#include <vector>

namespace thresher::detail {

/// A place is a centre's row and column, as y << 16 | x.
using Place = std::uint32_t;

/// Holds a batch's windows. Each frame of a tile has a list, which one thread fills in raster order.
class WindowLists {
 public:
  /// Empties the lists, and keeps their memory.
  void begin(Index frames, Tiling const& tiling, int area);

  /// This is room for more centres of a tile. Its pointers are null if there is no memory for them.
  struct Room {
    Place* places;
    double* windows;
  };
  Room extend(Index frame, Index tile, int count) noexcept;

  std::span<Place const> places(Index frame, Index tile) const {
    List const& list = lists_[frame * tiles() + tile];
    return {list.places.data(), list.size};
  }

  /// Throws std::bad_alloc if an `extend` has failed since `begin`.
  void check() const;

  /// Finds the windows of a run of one frame's centres, in raster order and with none left out.
  void locate(Index frame, Place const* places, int count, double const** windows) const;

 private:
  struct alignas(64) List {
    std::vector<Place> places;
    std::vector<double> windows;
    std::size_t size = 0;
    bool failed = false;
  };

  Index tiles() const { return Index{tiling_.across} * tiling_.down; }

  Tiling tiling_{};
  std::size_t area_ = 0;
  std::vector<List> lists_;
};

}  // namespace thresher::detail

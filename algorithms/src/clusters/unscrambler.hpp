#pragma once

#include "clusters/types.hpp"

#include <thresher/clusters/options.hpp>
#include <thresher/core/detail/team.hpp>
#include <thresher/core/memory.hpp>

namespace thresher::detail {

/// Copies each sample of some frames to the pixel that the map gives it.
template <class Exec, class Word>
struct UnscrambleKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int tile = 4096;
  struct Shared {};

  Word const* stored;
  Index samples;
  std::int32_t const* map;
  Word* ordered;
  Index pixels;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    Index const tiles = divide_up(pixels, tile);
    Index const frame = team.index() / tiles;
    Index const first = team.index() % tiles * tile;
    for (Index p = first + team.rank(); p < min(first + tile, pixels); p += threads) {
      ordered[frame * pixels + p] = stored[frame * samples + map[p]];
    }
  }
};

/// Applies the pixel map, if there is one, so that no other kernel has to.
template <class Exec>
class Unscrambler {
 public:
  /// Waits.
  Unscrambler(Exec const& exec, ClusterOptions const& options, Index max_frames)
      : map_(to_device(exec, "thresher::clusters::pixel_map",
                       std::vector<std::int32_t>(options.pixel_map.begin(), options.pixel_map.end()))),
        ordered_(allocate<std::uint32_t>(exec, "thresher::clusters::unscrambled", max_frames * length(map_))) {}

  /// Enqueues. The result is overwritten by the next call.
  RawFrames operator()(Exec const& exec, RawFrames const& frames) const {
    if (map_.size() == 0) return frames;
    bytes_in(frames.type) == 2 ? launch<std::uint16_t>(exec, frames) : launch<std::uint32_t>(exec, frames);
    // The map scatters a packet's padding, so a single sample of it must count as padding too.
    return {ordered_.data(), frames.type, frames.count, 1, length(map_), 1};
  }

 private:
  template <class Word>
  void launch(Exec const& exec, RawFrames const& frames) const {
    using Kernel = UnscrambleKernel<Exec, Word>;
    launch_teams(exec, "thresher::clusters::unscramble", frames.count * divide_up(length(map_), Kernel::tile),
                 Kernel{static_cast<Word const*>(frames.data), frames.rows * frames.cols, map_.data(),
                        reinterpret_cast<Word*>(ordered_.data()), length(map_)});
  }

  Vector<std::int32_t, Exec> map_;
  Vector<std::uint32_t, Exec> ordered_;
};

}  // namespace thresher::detail

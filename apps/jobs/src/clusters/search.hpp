#pragma once

#include "clusters/setup.hpp"

namespace thresher::jobs {

/// What is left of a pass over a range of frames.
struct Searched {
  FrameCounts counts;
  Pedestal pedestal;
  std::vector<std::int64_t> hit_map{};
  std::vector<std::int64_t> frames_since_quiet{};
  Spectrum spectrum{};
};

/// Gets each batch's frame numbers and clusters in order, on one thread.
using ClusterSink = std::function<void(std::span<std::int64_t const> numbers, detail::HostClusters const&)>;

struct Pass {
  Backend backend;
  ClusterOptions const& finder;
  detail::PayloadType payload;
  std::int64_t batch_frames;
  int readers;  // 0 chooses
  Timings* timings;
  /// Called with the frames of each batch, on this thread.
  std::function<void(std::int64_t)> progress;
};

/// The pedestal is empty if too few darks are fit to use.
Searched take_darks(Pass const& pass, FrameRange const& darks);
Searched search_frames(Pass const& pass, Pedestal const& start, FrameRange const& frames, ClusterSink const& sink);

}  // namespace thresher::jobs

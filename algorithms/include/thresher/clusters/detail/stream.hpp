#pragma once

#include <thresher/clusters/detail/engine.hpp>
#include <thresher/clusters/detail/frame_piece.hpp>
#include <thresher/core/pipeline.hpp>

#include <array>

namespace thresher::detail {

/// Takes frames from the host through a finder, and the clusters back.
template <class Exec>
class ClusterStream {
 public:
  /// No piece may have more than `batch_frames`.
  ClusterStream(ClusterEngine<Exec>& engine, Index batch_frames, PayloadType payload, PipelineOptions const& options);

  /// `layout` gives the frames' type and shape. `progress` is called on this thread, with each piece's `frames`.
  void run(RawFrames const& layout, bool are_darks, FrameSource const& source,
           std::function<void(Index)> const& progress = {});

 private:
  class Work;

  ClusterEngine<Exec>& engine_;
  Index batch_frames_;
  PayloadType payload_;
  Pipeline<Exec> pipeline_;
  std::array<std::unique_ptr<Collector<Exec>>, Pipeline<Exec>::lanes> collectors_;
};

}  // namespace thresher::detail

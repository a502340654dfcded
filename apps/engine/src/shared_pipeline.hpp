#pragma once

#include <thresher/core/pipeline.hpp>

namespace thresher::engine {

/// Keeps a pipeline for the jobs of a process, so that its buffers serve one call after another.
template <class Exec>
struct SharedPipeline {
  /// Hands over the buffers if they are too large to stay beyond the work that needed them.
  std::unique_ptr<Pipeline<Exec>> give_up_if_large() {
    if (pipeline.host_bytes() <= 512 << 20) return nullptr;
    return std::make_unique<Pipeline<Exec>>(std::exchange(pipeline, Pipeline<Exec>(PipelineOptions{})));
  }

  Pipeline<Exec> pipeline{PipelineOptions{}};
};

}  // namespace thresher::engine

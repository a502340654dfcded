#include "workloads.hpp"

#include <thresher/engine/frames.hpp>

namespace thresher::engine {

Frames& frame_kernels() {
  static Frames kernels;
  return kernels;
}

}  // namespace thresher::engine

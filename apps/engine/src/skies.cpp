#include "workloads.hpp"

#include <thresher/engine/skies.hpp>

namespace thresher::engine {

Skies& sky_kernels() {
  static Skies kernels;
  return kernels;
}

}  // namespace thresher::engine

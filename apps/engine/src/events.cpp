#include "workloads.hpp"

#include <thresher/engine/events.hpp>

namespace thresher::engine {

Events& event_kernels() {
  static Events kernels;
  return kernels;
}

}  // namespace thresher::engine

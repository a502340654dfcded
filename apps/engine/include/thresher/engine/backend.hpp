#pragma once

// These types say where work is to run.

#include <cstdint>
#include <stdexcept>

namespace thresher::engine {

/// Chooses between the CPU and the GPU.
enum class Backend : std::uint8_t { openmp, cuda };

inline char const* name_of(Backend backend) { return backend == Backend::cuda ? "cuda" : "openmp"; }

/// This is thrown when the caller has asked for the work to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted; nothing was written") {}
};

/// Names the backend of a call, and says how the call fits in with its caller's own work on a GPU.
struct Where {
  Backend backend = Backend::openmp;
  /// The GPU that holds the caller's arrays, or -1 if none does.
  int gpu = -1;
  /// The caller's cudaStream_t, or 0. The call's work comes after what is in that stream, and before what follows.
  std::uintptr_t stream = 0;
  /// Long calls ask this between their steps, from any thread.
  bool (*is_cancelled)() = nullptr;

  void throw_if_cancelled() const {
    if (is_cancelled != nullptr && is_cancelled()) throw Cancelled();
  }
};

}  // namespace thresher::engine

#pragma once

// This header tells which GPUs the machine has. It asks NVIDIA's driver itself, so that it needs no engine and no
// toolkit.

#include <cstdint>
#include <string>
#include <vector>

namespace thresher::engine {

/// Describes one GPU.
struct Gpu {
  std::string name;
  int compute_capability = 0;  // such as 90
  std::size_t memory_bytes = 0;
};

/// Holds what the driver says.
struct CudaDriver {
  /// The newest CUDA that it runs, such as 13000, or 0 without a driver.
  int version = 0;
  std::vector<Gpu> gpus;
  std::string why_no_gpu;
};

/// The first call starts the driver.
CudaDriver const& cuda_driver();

/// Makes the context on a GPU that an engine would make as it starts, and leaves any failure for the engine to report.
void wake_gpu(int number);

}  // namespace thresher::engine

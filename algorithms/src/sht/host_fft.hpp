#pragma once

// This header hides ducc's FFT, which is slow to compile and must not pass through nvcc.

#include <cstddef>
#include <memory>

namespace thresher::detail {

/// Is a plan for complex transforms of one length, which any number of threads may share. Each number is two doubles.
class HostFft {
 public:
  explicit HostFft(int length);

  /// Counts the doubles of scratch that `run` needs.
  std::size_t scratch_size() const;
  /// Transforms `batch` rows in place, on the calling thread.
  void run(double* rows, int batch, bool is_forward, double* scratch) const;

 private:
  struct Plan;
  std::shared_ptr<Plan const> plan_;
};

}  // namespace thresher::detail

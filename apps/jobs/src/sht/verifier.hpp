#pragma once

#include "sht/host_transforms.hpp"

namespace thresher::jobs {

/// Computes a job's skies a second time, by another way. Weights, iteration, filters and spectra are plain loops on the
/// host. The transforms between them run on OpenMP, and each is compared with direct sums at sampled values.
class SkyVerifier {
 public:
  /// Keeps a reference to `task`.
  explicit SkyVerifier(SkyTask const& task);

  /// Takes the job's own result.
  void expect(std::span<double const> values) { expected_.assign(values.begin(), values.end()); }

  /// Throws if the sky that `handlers` read gives another. Their `write` is not called.
  void check(std::int64_t sky, SkyHandlers const& handlers);

  SkyVerification found;

 private:
  SkyTask const& task_;
  std::unique_ptr<HostTransforms> transforms_;
  std::vector<double> expected_;
};

}  // namespace thresher::jobs

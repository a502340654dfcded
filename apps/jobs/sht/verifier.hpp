#pragma once

#include <thresher/jobs/sht/worker.hpp>

namespace thresher::jobs {

/// Repeats a job's skies on OpenMP, one at a time.
class SkyVerifier {
 public:
  /// Keeps a reference to `task`.
  SkyVerifier(ShtOptions const& options, SkyTask const& task);

  /// Takes the job's own result.
  void expect(std::span<double const> values) { expected_.assign(values.begin(), values.end()); }

  /// Throws if the sky that `handlers` read gives another. Their `write` is not called.
  void check(std::int64_t sky, SkyHandlers handlers);

  /// Relative to the norm.
  double largest_difference = 0;
  double const bound;

 private:
  SkyTask const& task_;
  std::unique_ptr<SkyWorker> worker_;
  std::vector<double> expected_;
};

}  // namespace thresher::jobs

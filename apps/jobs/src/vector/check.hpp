#pragma once

#include <thresher/jobs/vector/job.hpp>

#include <span>

namespace thresher::jobs {

using engine::VectorRun;

/// Holds results against the C library's arithmetic in double, a stretch at a time.
class VectorCheck {
 public:
  VectorCheck(double rtol, double atol) : rtol_(rtol), atol_(atol) {}

  void compute_references(VectorRun::Stretch const& stretch);
  /// Throws at the first element that is too far from those references.
  void verify(VectorRun::Stretch const& stretch);

  auto const& largest_errors() const { return largest_errors_; }

 private:
  double rtol_;
  double atol_;
  std::array<std::vector<double>, VectorRun::formulas.size()> references_;
  std::array<double, VectorRun::formulas.size()> largest_errors_{};
};

/// Throws unless the two are equal, as the kernels promise.
void require_equal_runs(VectorRun::Stretch const& first, VectorRun::Stretch const& second);

}  // namespace thresher::jobs

#pragma once

#include <thresher/jobs/vector/job.hpp>

#include <span>

namespace thresher::jobs {

/// The run's vectors: the two inputs, and then each kernel's result.
inline constexpr std::array vector_names{"a", "b", "c", "y", "out"};
inline constexpr std::size_t vector_inputs = 2;
inline constexpr std::array vector_formulas{"c = a + b", "y = 2.5 a + y", "out = sqrt(a^2 + 1) + sin(a)"};
inline constexpr float vector_alpha = 2.5;

/// The same stretch of each vector, on the host.
struct VectorStretch {
  std::int64_t first = 0;
  std::array<std::span<float const>, vector_names.size()> values;
};

/// Holds results against the C library's arithmetic in double, a stretch at a time.
class VectorCheck {
 public:
  VectorCheck(double rtol, double atol) : rtol_(rtol), atol_(atol) {}

  void compute_references(VectorStretch const& stretch);
  /// Throws at the first element that is too far from those references.
  void verify(VectorStretch const& stretch);

  double largest_error(std::size_t kernel) const { return largest_errors_[kernel]; }

 private:
  double rtol_;
  double atol_;
  std::array<std::vector<double>, vector_formulas.size()> references_;
  std::array<double, vector_formulas.size()> largest_errors_{};
};

/// Throws unless the two are equal, as the kernels promise. Returns the largest difference.
double compare_runs(VectorStretch const& first, VectorStretch const& second);

}  // namespace thresher::jobs

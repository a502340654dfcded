#pragma once

#include "sht/direct_sums.hpp"
#include "sht/task.hpp"

#include <thresher/engine/skies.hpp>

#include <random>

namespace thresher::jobs {

/// Transforms one sky on OpenMP, and compares each transform with direct sums at a sample of its values. Some samples
/// lie where a transform is most likely to go wrong, and the others move from call to call.
class CheckedTransforms {
 public:
  using Coefficient = std::complex<double>;

  /// Keeps references to `task` and `runner`, which is on OpenMP. The samples depend only on `sky`.
  CheckedTransforms(SkyTask const& task, engine::SkyRunner& runner, std::int64_t sky);

  /// Returns the largest difference that is allowed. Rounding errors near the poles grow with the square of lmax.
  static double bound(sht::Band band);

  /// Both throw std::runtime_error beyond the bound.
  void synthesis(std::span<Coefficient const> alm, std::span<double> maps);
  void adjoint(std::span<double const> maps, std::span<Coefficient> alm);

  /// This is relative to the largest value of T, or of the polarisation.
  double largest_difference = 0;

 private:
  int random_below(int end) { return static_cast<int>(random_() % end); }
  void note(double difference, double scale, std::function<std::string()> const& place);

  SkyTask const& task_;
  engine::SkyRunner& runner_;
  DirectSums direct_;
  std::int64_t sky_;
  std::mt19937_64 random_;
};

}  // namespace thresher::jobs

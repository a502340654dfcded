#pragma once

// How an analysis can end.

#include <stdexcept>

namespace thresher::sht {

/// An iteration's corrections grew, or spoiled the low degrees without shrinking, so its a_lm are of no use.
struct Diverged : std::domain_error {
  using std::domain_error::domain_error;
};

struct LeastSquaresOptions {
  double tolerance = 1e-10;
  int max_iterations = 20;
};

/// Norms are weighted by W, and taken over a sky's rows together.
struct Fit {
  /// |f - Y a| / |f|
  double residual = 0;
  int iterations = 0;
  /// Whether the residual is within the tolerance, or no a_lm could make it smaller by that fraction of itself.
  bool converged = true;
};

}  // namespace thresher::sht

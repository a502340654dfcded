#pragma once

// These types say how an analysis has ended.

#include <cstdint>
#include <stdexcept>
#include <string>

namespace thresher::sht {

/// This is the base of all that is thrown for maps which cannot be analysed.
struct Refused : std::domain_error {
  using std::domain_error::domain_error;

  /// Says which of a Recipe's maps were refused.
  int input = 0;
};

/// An iteration's corrections grew, or spoiled the low degrees without shrinking, so its a_lm are of no use.
struct Diverged : Refused {
  using Refused::Refused;
};

/// Least squares has used up its iterations, and the Recipe demanded that it converge.
struct NotConverged : Refused {
  using Refused::Refused;
};

/// Pixels that nothing hides are NaN or infinite.
struct NotFinite : Refused {
  NotFinite(std::int64_t pixels, std::int64_t earliest)
      : Refused("the maps are NaN or infinite in " + std::to_string(pixels) +
                " of their pixels, which would ruin every a_lm; mask those, or set them to UNSEEN"),
        count(pixels),
        first(earliest) {}

  std::int64_t count;
  /// This is the index of the first such value, counted through all rows.
  std::int64_t first;
};

/// Says when least squares stops.
struct LeastSquaresOptions {
  double tolerance = 1e-10;
  int max_iterations = 20;
};

/// A fit says how well a_lm describe their maps. Norms are weighted by W, and taken over a sky's rows together.
struct Fit {
  /// This is |f - Y a| / |f|.
  double residual = 0;
  int iterations = 0;
  /// Says whether the residual is within the tolerance, or no a_lm could make it smaller by that fraction of itself.
  bool converged = true;
};

}  // namespace thresher::sht

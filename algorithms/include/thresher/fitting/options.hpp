#pragma once

// These types say what is fitted to many curves at once, and need no Kokkos.

#include <cstdint>
#include <vector>

namespace thresher {

/// Names the function that is fitted. Its width is always positive.
enum class FitModel : std::uint8_t {
  /// This is p0 exp(-(x - p1)^2 / (2 p2^2)).
  gaussian,
  /// This is p0 x + p1.
  line,
  /// These are p0 + p1 x + (1 +- erf((x - p2) / (sqrt(2) p3))) (p4 + p5 (x - p2)) / 2.
  rising_s_curve,
  falling_s_curve,
};

/// Describes the fits of curves that share their x.
struct FitOptions {
  static constexpr std::int64_t max_points = 1 << 20;

  FitModel model = FitModel::gaussian;
  /// These are finite. Except for a line, they must rise or fall throughout.
  std::vector<double> x{};
  /// Takes the values for counts, whose errors are sqrt(max(y, 1)).
  bool are_counts = false;
  /// Fits a Gaussian twice more, each time from 1.5 widths below its peak to 3 above. This keeps the tail that shared
  /// charge makes from pulling at it.
  bool near_peak = false;

  int parameters() const { return model == FitModel::gaussian ? 3 : model == FitModel::line ? 2 : 6; }
};

}  // namespace thresher

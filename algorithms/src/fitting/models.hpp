#pragma once

// Each model gives its value and its derivatives at a point, and start values from a curve. `width` is the number of
// the parameter that must stay positive, or -1. `slope` and `level` are those of a straight line within it, or -1. The
// fit takes the level at `middle`, since far from x = 0 it could not tell the two apart.

#include <thresher/core/detail/elementary.hpp>

namespace thresher::detail {

/// Gives the Taylor coefficients of exp(x).
struct ExponentialSeries {
  static constexpr double term(int k) { return k == 0 ? 1 : term(k - 1) / k; }
};

/// Returns exp(-z^2 / 2), without a branch, so that a CPU vectorises it. The far tails are 0, since their squares would
/// be subnormal, and so slow.
KOKKOS_FORCEINLINE_FUNCTION double bell(double z) {
  constexpr double rounder = 0x1.8p52;
  double const power = -0.5 * z * z;
  double const shifted = fused(power, std::numbers::log2e, rounder);  // Its last bits count the halvings.
  double const rest = fused(shifted - rounder, -std::numbers::ln2, power);
  auto const scale = same_bits<double>((same_bits<std::uint64_t>(shifted) + 1023) << 52);
  double const value = scale * horner<ExponentialSeries, 12, 0>(rest);
  return power > -60 ? value : 0;
}

/// Is p0 exp(-(x - p1)^2 / (2 p2^2)).
struct GaussianModel {
  static constexpr int count = 3;
  static constexpr int width = 2;
  static constexpr int slope = -1;
  static constexpr int level = -1;

  KOKKOS_FORCEINLINE_FUNCTION static double at(double x, double const (&p)[count], double inverse_width,
                                               double (&slopes)[count]) {
    double const z = (x - p[1]) * inverse_width;
    slopes[0] = bell(z);
    slopes[1] = p[0] * inverse_width * slopes[0] * z;
    slopes[2] = slopes[1] * z;
    return p[0] * slopes[0];
  }

  /// Starts at the highest point of the smoothed curve, or at the deepest, with the width at half of that height.
  template <class Curve>
  KOKKOS_FORCEINLINE_FUNCTION static void start(Curve const& curve, double (&p)[count]) {
    auto const smoothed = [&](int i) { return (curve.value(i - 1) + 2 * curve.value(i) + curve.value(i + 1)) / 4; };
    int const peak = curve.best([&](int i) { return math::fabs(smoothed(i)); });
    p[0] = smoothed(peak);
    p[1] = curve.x(peak);
    p[2] = curve.sum([&](int i) { return 2 * curve.value(i) * p[0] > p[0] * p[0] ? curve.spacing(i) : 0; }) / 2.355;
    p[2] = max(p[2], curve.spacing(peak) / 2);
  }
};

/// Is p0 x + p1.
struct LineModel {
  static constexpr int count = 2;
  static constexpr int width = -1;
  static constexpr int slope = 0;
  static constexpr int level = 1;

  double middle;

  KOKKOS_FORCEINLINE_FUNCTION double at(double x, double const (&p)[count], double /*inverse_width*/,
                                        double (&slopes)[count]) const {
    slopes[0] = x - middle;
    slopes[1] = 1;
    return p[0] * slopes[0] + p[1];
  }

  template <class Curve>
  KOKKOS_FORCEINLINE_FUNCTION static void start(Curve const& /*curve*/, double (&p)[count]) {
    p[0] = p[1] = 0;
  }
};

/// Is p0 + p1 x + (1 + sign erf((x - p2) / (sqrt(2) p3))) (p4 + p5 (x - p2)) / 2.
struct SCurveModel {
  static constexpr int count = 6;
  static constexpr int width = 3;
  static constexpr int slope = 1;
  static constexpr int level = 0;

  double middle;
  double sign;

  KOKKOS_FORCEINLINE_FUNCTION double at(double x, double const (&p)[count], double inverse_width,
                                        double (&slopes)[count]) const {
    constexpr double root_of_half = std::numbers::sqrt2 / 2;
    double const z = (x - p[2]) * inverse_width;
    double const step = (1 + sign * ::erf(root_of_half * z)) / 2;
    double const height = p[4] + p[5] * (x - p[2]);
    double const rise = sign * root_of_half * std::numbers::inv_sqrtpi * inverse_width * bell(z) * height;
    slopes[0] = 1;
    slopes[1] = x - middle;
    slopes[2] = -rise - step * p[5];
    slopes[3] = -rise * z;
    slopes[4] = step;
    slopes[5] = step * (x - p[2]);
    return p[0] + p[1] * slopes[1] + step * height;
  }

  /// Starts where the curve is steepest. With no height, the first step of the fit finds only the linear parameters.
  template <class Curve>
  KOKKOS_FORCEINLINE_FUNCTION void start(Curve const& curve, double (&p)[count]) const {
    int const reach = min(max(curve.points() / 16, 1), 32);
    double const direction = curve.x(1) > curve.x(0) ? sign : -sign;
    int const edge =
        curve.best([&](int i) { return direction * (curve.mean(i, i + reach) - curve.mean(i - reach, i)); });
    p[0] = p[1] = p[4] = p[5] = 0;
    p[2] = (curve.x(edge) + curve.x(max(edge - 1, 0))) / 2;
    p[3] = reach * curve.spacing(edge);
  }
};

}  // namespace thresher::detail

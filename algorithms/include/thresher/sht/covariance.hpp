#pragma once

// This decides which spectra a Gaussian sky can be drawn from.

#include <thresher/core/check.hpp>

#include <cmath>
#include <span>

namespace thresher::sht {

/// Fully correlated spectra that were printed with four significant digits can give TE^2 = 1.002 TT EE.
inline constexpr double most_rounded_correlation = 1.0021;

/// `power` is on the host, as [spectrum, l]: TT alone, or TT, EE, BB, TE, EB and TB. Throws std::invalid_argument
/// unless that is a covariance at every l. `hint` ends the message for a fault that spectra in the wrong order would
/// cause.
inline void check_covariance(std::span<double const> power, std::size_t degrees, char const* hint) {
  bool const polarised = power.size() > degrees;
  require(power.size() == (polarised ? 6 : 1) * degrees, "sht: the spectra are not 1 or 6 rows of ", degrees);
  for (std::size_t i = 0; i < power.size(); ++i) {
    require(std::isfinite(power[i]) && (power[i] >= 0 || i >= 3 * degrees),
            "the spectra must be finite, and TT, EE and BB not negative, but one is ", power[i],
            " at l = ", i % degrees, polarised && power[i] < 0 ? hint : "");
  }
  // E and B have no degrees below 2.
  for (std::size_t l = 2; polarised && l < degrees; ++l) {
    auto const correlation = [&](std::size_t cross, std::size_t first, std::size_t second, char const* fault) {
      double const shared = power[cross * degrees + l];
      double const value =
          shared == 0 ? 0 : shared / std::sqrt(power[first * degrees + l]) / std::sqrt(power[second * degrees + l]);
      require(value * value <= most_rounded_correlation, fault, " at l = ", l, ", which no sky can have", hint);
      return value;
    };
    double const te = correlation(3, 0, 1, "TE^2 is above TT EE");
    double const eb = correlation(4, 1, 2, "EB^2 is above EE BB");
    double const tb = correlation(5, 0, 2, "TB^2 is above TT BB");
    // This is the determinant of the matrix of correlations, with the allowance for rounding on its diagonal.
    double const diagonal = most_rounded_correlation;
    require(diagonal * (diagonal * diagonal - te * te - eb * eb - tb * tb) + 2 * te * eb * tb >= 0,
            "TE, EB and TB contradict each other at l = ", l, ", so that no sky can have all three", hint);
  }
}

}  // namespace thresher::sht

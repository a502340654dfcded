#pragma once

// Which spectra a Gaussian sky can be drawn from. The command and the Python package both ask here.

#include <thresher/core/detail/check.hpp>

#include <cmath>
#include <span>

namespace thresher::detail {

/// Fully correlated spectra that were printed with four significant digits can give TE^2 = 1.002 TT EE.
inline constexpr double most_rounded_correlation = 1.0021;

/// `power` is on the host, as [spectrum, l]: TT alone, or TT, EE, BB and TE. Throws std::invalid_argument unless that
/// is a covariance at every l. `hint` ends the message for a fault that spectra in the wrong order would cause.
inline void check_covariance(std::span<double const> power, std::size_t degrees, char const* hint) {
  bool const polarised = power.size() > degrees;
  require(power.size() == (polarised ? 4 : 1) * degrees, "sht: the spectra are not 1 or 4 rows of ", degrees);
  for (std::size_t i = 0; i < power.size(); ++i) {
    require(std::isfinite(power[i]) && (power[i] >= 0 || i >= 3 * degrees),
            "the spectra must be finite, and TT, EE and BB not negative, but one is ", power[i],
            " at l = ", i % degrees, polarised && power[i] < 0 ? hint : "");
  }
  // E has no degrees below 2.
  for (std::size_t l = 2; polarised && l < degrees; ++l) {
    double const te = power[3 * degrees + l];
    require(te * te <= most_rounded_correlation * power[l] * power[degrees + l], "TE^2 is above TT EE at l = ", l,
            ", which no sky can have", hint);
  }
}

}  // namespace thresher::detail

#pragma once

// This decides which spectra a Gaussian sky can be drawn from.

#include <thresher/core/check.hpp>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace thresher::detail {

/// Replaces the lower triangle of a matrix of correlations, row by row, with its Cholesky factor, as if `diagonal`
/// stood on its diagonal. Returns false if it is not positive semi-definite; a field then shares no more than it has.
inline bool factorise_correlations(std::span<double> lower, std::size_t fields, double diagonal) {
  bool is_sound = true;
  for (std::size_t i = 0; i < fields; ++i) {
    double* const row = &lower[i * (i + 1) / 2];
    double left = diagonal;
    for (std::size_t j = 0; j < i; ++j) {
      double const* const earlier = &lower[j * (j + 1) / 2];
      for (std::size_t k = 0; k < j; ++k) row[j] -= row[k] * earlier[k];
      // A smaller pivot is all rounding.
      double const wanted = earlier[j] > 1e-7 ? row[j] / earlier[j] : 0;
      is_sound = is_sound && wanted * wanted <= left;
      row[j] = std::clamp(wanted, -std::sqrt(left), std::sqrt(left));
      left = std::max(left - row[j] * row[j], 0.0);
    }
    row[i] = std::sqrt(left);
  }
  return is_sound;
}

}  // namespace thresher::detail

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

/// `power` has the n (n + 1) / 2 spectra of n `fields` as [spectrum, l], diagonal by diagonal. Returns the Cholesky
/// factors of their covariances, as [element of the lower triangle, l], or throws as `check_covariance` does.
inline std::vector<double> mixing_of(std::span<double const> power, std::size_t fields, char const* hint) {
  std::size_t const count = fields * (fields + 1) / 2;
  require(fields > 0 && power.size() % count == 0, "sht: the spectra are not ", count, " rows");
  std::size_t const degrees = power.size() / count;
  std::vector<double> mixing(power.size());
  for (std::size_t l = 0; l < degrees; ++l) {
    auto const shared = [&](std::size_t i, std::size_t j) {
      return power[((i - j) * (2 * fields + 1 - (i - j)) / 2 + j) * degrees + l];
    };
    std::vector<double> lower;
    for (std::size_t i = 0; i < fields; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        require(std::isfinite(shared(i, j)) && shared(i, i) >= 0,
                "the spectra must be finite, and those of a field with itself not negative, but field ", i,
                " has another at l = ", l, hint);
        lower.push_back(shared(i, j) == 0 ? 0 : shared(i, j) / std::sqrt(shared(i, i)) / std::sqrt(shared(j, j)));
      }
    }
    std::vector<double> trial = lower;
    require(detail::factorise_correlations(trial, fields, most_rounded_correlation),
            "the fields are more than fully correlated at l = ", l, ", which no sky can be", hint);
    detail::factorise_correlations(lower, fields, 1);
    for (std::size_t i = 0, k = 0; i < fields; ++i) {
      for (std::size_t j = 0; j <= i; ++j, ++k) mixing[k * degrees + l] = lower[k] * std::sqrt(shared(i, i));
    }
  }
  return mixing;
}

}  // namespace thresher::sht

#pragma once

#include <thresher/io/sky/spectra.hpp>

#include <cmath>
#include <numbers>

namespace thresher::jobs {

/// Returns toy spectra with the look of the microwave background, in µK^2: a plateau, damped acoustic peaks, and E out
/// of phase with T.
inline io::sky::Spectra model_spectra(int lmax) {
  io::sky::Spectra spectra{"the model", {}, true, true};
  for (int degree = 0; degree <= lmax; ++degree) {
    double const l = degree;
    double const to_cl = l < 2 ? 0 : 2 * std::numbers::pi / (l * (l + 1));
    double const phase = std::numbers::pi * (l + 80) / 300;
    double const damping = std::exp(-std::pow(l / 1400, 1.5));
    double const tt =
        (1000 + 6000 * l * l / (l * l + 1e4) * (0.3 + 0.7 * std::pow(std::cos(phase), 2)) / (1 + l / 700)) * damping;
    double const ee = (0.03 + 90 * l * l / (l * l + 4e5) * (0.2 + 0.8 * std::pow(std::sin(phase), 2))) * damping;
    spectra.cl[0].push_back(to_cl * tt);
    spectra.cl[1].push_back(to_cl * ee);
    spectra.cl[2].push_back(to_cl * 0.3 * l * l / (l * l + 4e5) * damping);
    spectra.cl[3].push_back(to_cl * 0.5 * std::sin(2 * phase) * std::sqrt(tt * ee));
  }
  spectra.cl[4] = spectra.cl[5] = std::vector<double>(lmax + 1);
  return spectra;
}

}  // namespace thresher::jobs

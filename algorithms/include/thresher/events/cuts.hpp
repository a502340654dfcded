#pragma once

#include <limits>

namespace thresher {

/// Says which leptons the dilepton analysis keeps. Stored values are compared as doubles, strictly, so a NaN fails.
struct LeptonCuts {
  /// Keep pt > min_pt, in the units of the data.
  double min_pt = 0;
  /// Keep |eta| < max_abs_eta. Infinity leaves eta untested.
  double max_abs_eta = std::numeric_limits<double>::infinity();
  /// Keep a pair only if one charge is positive and the other negative.
  bool opposite_charge = false;
};

/// These are the standard cuts, for pt in GeV.
inline constexpr LeptonCuts electron_cuts{.min_pt = 40};
inline constexpr LeptonCuts muon_cuts{.min_pt = 20, .max_abs_eta = 2.4};

/// Bounds the relative error of a mass, and the relative difference between backends.
inline constexpr double dilepton_tolerance = 1e-14;

}  // namespace thresher

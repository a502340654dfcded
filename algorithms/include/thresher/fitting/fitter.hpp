#pragma once

// This fits one model to many curves at once, by Levenberg-Marquardt in double, from start values that it takes from
// the data. A fit has converged when its parameters are all determined, and a further step would lower chi^2 by less
// than 1e-9 of itself. Results do not depend on the thread count, and differ between backends only within that bound.

#include <thresher/core/array.hpp>
#include <thresher/core/views.hpp>
#include <thresher/fitting/options.hpp>

namespace thresher {

/// Holds the outcome for each curve.
template <class Exec>
struct Fits {
  /// These two are [curve, parameter]. If the points have no errors, those of the parameters come from the scatter
  /// about the fit. They are NaN for a fit that did not converge.
  Vector<double, Exec> parameters;
  Vector<double, Exec> errors;
  Vector<double, Exec> chi2;
  /// This is 1 or 0.
  Vector<std::uint8_t, Exec> converged;
};

/// Keeps the x of the curves on the device.
template <class Exec>
class Fitter {
 public:
  /// Waits.
  Fitter(Exec const& exec, FitOptions options);

  /// Enqueues the fits of `y`, which is [..., point] of float32, float64 or uint32. `sigma` has the points' errors in
  /// the same shape, or is empty. A point is left out if its value is not finite, or its error is not positive.
  void fit(Array const& y, Array const& sigma, Fits<Exec> const& out) const;

 private:
  Exec exec_;
  FitOptions options_;
  Vector<double, Exec> x_;
};

}  // namespace thresher

#pragma once

#include <thresher/sht/coordinates.hpp>
#include <thresher/sht/grid.hpp>
#include <thresher/sht/views.hpp>

#include <memory>

namespace thresher::sht {

/// A rotator turns a_lm as the sky turns: a_lm' = sum over m of exp(-i m' phi) d^l_m'm(theta) exp(-i m psi) a_lm. E and
/// B turn as T does. It holds a workspace of four rows of a_lm, which copies share.
template <class Exec>
class Rotator {
 public:
  /// A rotation mixes all orders, so mmax must be lmax. Throws std::runtime_error if the workspace does not fit.
  Rotator(Exec const& exec, Band band);

  /// Enqueues the rotation of each row in place, in some lmax^3 operations. The relative error is about lmax 1e-15.
  void rotate(EulerAngles const& angles, ComplexOut<Exec> alm) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace thresher::sht
